"""Stands fixed noise in for random operators, so that two models, and two runs of one, draw the same numbers.

The noise is a table that is repeated to whatever shape the run asks for, so it serves shapes that depend on
the data, and nodes inside subgraphs.
"""

import zlib
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from omforge.accuracy.fragment import Fragment, attributes_of
from omforge.model.analysis.operators import RANDOM

# A prime, so that the table never lines up with an axis.
TABLE_LENGTH = 8191
RANDOM_OPERATORS = RANDOM | {"Dropout"}


def is_random(node: onnx.NodeProto) -> bool:
    if node.op_type == "Dropout":
        return len(node.input) == 3 and bool(node.input[2])
    return node.op_type in RANDOM_OPERATORS


def fixed_draw(f: Fragment, node: onnx.NodeProto, key: str, dtype: int) -> list[str]:
    """The node's outputs. Nodes with the same `key` get the same noise."""
    attributes = attributes_of(node)
    rng = np.random.default_rng(zlib.crc32(key.encode()))
    if node.op_type == "Dropout":
        x, ratio, training = node.input
        noise = _repeat(f, rng.random(TABLE_LENGTH), f.Shape(x))
        dropped = f.And(training, f.Less(noise, f.Cast(ratio or 0.5, to=onnx.TensorProto.FLOAT)))
        return [f.Where(dropped, f.Sub(x, x), x), f.Not(dropped)]
    if node.op_type == "Multinomial":
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        logits = f.Reshape(f.Cast(node.input[0], to=onnx.TensorProto.FLOAT), [0, 1, -1])
        shape = f.Mul(f.Shape(logits), [1, attributes.get("sample_size", 1), 1])
        drawn = f.ArgMax(f.Add(logits, _repeat(f, rng.gumbel(size=TABLE_LENGTH), shape)), axis=2, keepdims=0)
        return [f.Cast(drawn, to=attributes.get("dtype", onnx.TensorProto.INT32))]
    if "Normal" in node.op_type:
        table = rng.normal(attributes.get("mean", 0.0), abs(attributes.get("scale", 1.0)), TABLE_LENGTH)
    else:
        low, high = attributes.get("low", 0.0), attributes.get("high", 1.0)
        table = low + (high - low) * rng.random(TABLE_LENGTH)
    drawn = _repeat(
        f,
        table,
        f.Shape(node.input[0]) if node.input else f.constant(np.array(attributes["shape"], np.int64)),
    )
    if node.op_type == "Bernoulli":
        drawn = f.Less(drawn, f.Cast(node.input[0], to=onnx.TensorProto.FLOAT))
    return [f.Cast(drawn, to=attributes.get("dtype", dtype if node.input else onnx.TensorProto.FLOAT))]


def _repeat(f: Fragment, table: NDArray[Any], shape: str) -> str:
    return spread_table(f, f.constant(table.astype(np.float32)), shape)


def spread_table(f: Fragment, table: str, shape: str, start: int = 0) -> str:
    """A table of TABLE_LENGTH numbers, read round and round from `start` until it fills the shape."""
    position = f.Add(f.count_to(f.ReduceProd(f.Concat(shape, [1], axis=0), keepdims=0)), start)
    wrapped = f.Sub(position, f.Mul(f.Div(position, TABLE_LENGTH), TABLE_LENGTH))
    return f.Reshape(f.Gather(table, wrapped), shape)
