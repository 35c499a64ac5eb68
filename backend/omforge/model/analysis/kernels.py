"""NumPy versions of the operators that constants and shape arithmetic usually pass through."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import Facts
from omforge.model.analysis.operands import Lookup, pad_amounts, permutation, slice_cuts
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.model.tensors import Array

Kernel = Callable[..., Any]
_STRIP_ROWS, _PADDING = 64, 16
_EXACT_IN_FP32 = 2**24


def find_kernel(node: ir.Node, facts: Lookup, output: Facts) -> Kernel | None:
    """A function of the node's given inputs. Those that only move elements also work on formulas."""
    shape, op_type = output.static_shape, node.op_type
    if node.domain or len(node.outputs) != 1 or shape is None or output.dtype is None:
        return None
    if op_type in RESHAPING or op_type == "Identity":
        return lambda x, *_: x.reshape(shape)
    if op_type == "Slice":
        return _slice(node, facts)
    if op_type in ("Cast", "CastLike"):
        return _cast(output.dtype)
    if op_type == "Pad":
        return _pad(node, facts)
    if op_type == "Range":
        return _range(node, facts, shape)
    if op_type in _WITH_PARAMETERS:
        return partial(_WITH_PARAMETERS[op_type], node, shape)
    return _PLAIN.get(op_type)


def transposed(array: Array, order: tuple[int, ...]) -> Array:
    if order != (1, 0):
        return array.transpose(order)
    # A strip at a time stays in the cache, which makes a large matrix several times quicker.
    # Its copy has padded rows, as those of a round length would all compete for the same cache lines.
    rows, columns = array.shape
    result = np.empty((columns, rows), array.dtype)
    padded = np.empty((min(rows, _STRIP_ROWS), columns + _PADDING), array.dtype)
    for row in range(0, rows, _STRIP_ROWS):
        strip = padded[: rows - row, :columns]
        strip[:] = array[row : row + _STRIP_ROWS]
        result[:, row : row + _STRIP_ROWS] = strip.T
    return result


def _slice(node: ir.Node, facts: Lookup) -> Kernel | None:
    cuts, data = slice_cuts(node, facts), node.inputs[0]
    shape = None if data is None else facts(data).static_shape
    if cuts is None or shape is None:
        return None
    index = [slice(None)] * len(shape)
    for axis, cut in cuts.items():
        first, count = cut.resolved(shape[axis]) or (None, None)
        if not (isinstance(first, int) and isinstance(count, int)):
            return None
        stop = first + count * cut.step
        index[axis] = slice(first, stop if stop >= 0 else None, cut.step)
    return lambda x, *_: x[tuple(index)]


def _pad(node: ir.Node, facts: Lookup) -> Kernel | None:
    if attribute(node, "mode", "constant") != "constant" or len(node.inputs) > 3:
        return None
    widths = np.array(pad_amounts(node, facts) or ())
    if not widths.size or widths.min() < 0:
        return None
    if (given := optional_input(node, 2)) is not None and facts(given).size != 1:
        return None
    default = np.array(attribute(node, "value", 0))
    return lambda x, _=None, fill=default: np.pad(x, widths, constant_values=fill.ravel()[0])


def _range(node: ir.Node, facts: Lookup, shape: tuple[int, ...]) -> Kernel | None:
    """For whole numbers only: runtimes add up a fraction's steps, and so round their own way."""
    ends = [facts(value).uniform for value in given_inputs(node)]
    if not all(end is not None and abs(end) < _EXACT_IN_FP32 and end == int(end) for end in ends):
        return None
    return lambda start, _, step: start.ravel()[0] + step.ravel()[0] * np.arange(shape[0])


def _cast(dtype: ir.DataType) -> Kernel | None:
    def convert(x: Array, *_: Array) -> Array:
        return x.astype(dtype.numpy())

    # Strings and the 8- and 4-bit floats have rules of their own.
    return convert if dtype.numpy().kind in "iubf" and not dtype.name.startswith("FLOAT8") else None


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind not in "iu":
        return a / b
    return (a - np.fmod(a, b)) // b  # towards zero


def _filled(node: ir.Node, shape: tuple[int, ...], _: Array) -> Array:
    fill = attribute(node, "value")
    return np.full(shape, 0 if fill is None else fill.numpy().ravel()[0])


def _expanded(node: ir.Node, shape: tuple[int, ...], x: Array, _: Array) -> Array:
    return np.broadcast_to(x, shape)


def _permuted(node: ir.Node, shape: tuple[int, ...], x: Array) -> Array:
    return transposed(x, permutation(node, x.ndim))


def _gathered(node: ir.Node, shape: tuple[int, ...], x: Array, at: Array) -> Any:
    return np.take(x, at.astype(np.int64), attribute(node, "axis", 0))


def _sizes(node: ir.Node, shape: tuple[int, ...], x: Array) -> Any:
    return x.shape[attribute(node, "start") : attribute(node, "end")]


_WITH_PARAMETERS: dict[str, Kernel] = {
    "Concat": lambda node, shape, *parts: np.concatenate(parts, attribute(node, "axis")),
    "ConstantOfShape": _filled,
    "Expand": _expanded,
    "Gather": _gathered,
    "Shape": _sizes,
    "Transpose": _permuted,
}
_PLAIN: dict[str, Kernel] = {
    "Abs": np.abs,
    "Add": np.add,
    "And": np.logical_and,
    "Ceil": np.ceil,
    "Cos": np.cos,
    "Div": _divide,
    "Equal": np.equal,
    "Exp": np.exp,
    "Floor": np.floor,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": lambda *parts: reduce(np.maximum, parts),
    "Min": lambda *parts: reduce(np.minimum, parts),
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Reciprocal": lambda x: 1 / x,
    "Sin": np.sin,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tile": lambda x, repeats: np.tile(x, repeats.astype(np.int64)),
    "Where": lambda condition, a, b: np.where(condition.astype(bool), a, b),
}
