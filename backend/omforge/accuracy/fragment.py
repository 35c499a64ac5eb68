"""Writes a few ONNX nodes into a model that is about to be run, at whatever opset that model has."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

CONTRIB_DOMAIN = "com.microsoft"


class Fragment:
    """`f.Add(x, y)` appends a node and returns the name of its output.

    An operand that is not a name becomes a constant: float32 from Python floats, int64 from integers.
    """

    def __init__(self, opset: int, prefix: str = "omforge") -> None:
        self._prefix = prefix
        self.opset = opset
        self._nodes: list[onnx.NodeProto] = []
        self._count = 0

    def __getattr__(self, op_type: str) -> Callable[..., str]:
        def append(*operands: Any, output: str = "", **attributes: Any) -> str:
            inputs = [item if isinstance(item, str) else self.constant(item) for item in operands]
            output = output or self.fresh_name()
            self._nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
            return output

        return append

    def fresh_name(self) -> str:
        self._count += 1
        return f"{self._prefix}::{self._count}"

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        if not isinstance(value, np.ndarray):
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        return self.Constant(value=numpy_helper.from_array(array))

    def count_to(self, limit: str, step: str | int = 1) -> str:
        """onnxruntime's own Range, which unlike ONNX's exists at every opset."""
        return self.Range(0, limit, step, domain=CONTRIB_DOMAIN)

    def mean(self, x: str, axis: int) -> str:
        return self.ReduceMean(x, [axis]) if self.opset >= 18 else self.ReduceMean(x, axes=[axis])

    def take(self) -> list[onnx.NodeProto]:
        """The nodes written since the last call."""
        nodes, self._nodes = self._nodes, []
        return nodes


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def subgraphs_of(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.type == onnx.AttributeProto.GRAPH)


def names_read_by(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and whatever its subgraphs read."""
    names = [name for name in node.input if name]
    for graph in subgraphs_of(node):
        names += [output.name for output in graph.output]
        names += [name for inner in graph.node for name in names_read_by(inner)]
    return names
