"""Which numbers are too large for float16, and which of those a later node makes harmless."""

from collections.abc import Mapping

import onnx_ir as ir

from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import name_of
from omforge.plan.numerics import Numerics

# Where one of these reads a huge number and gives none, it would have done the same with any other.
_LIMITING = {
    *("Clip", "Elu", "Erf", "Exp", "HardSigmoid", "Relu", "Sigmoid", "Sign", "Softmax", "Softplus", "Tanh"),
    *("Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "ReduceMax", "ReduceMin", "Where"),
    *("Atan", "Gather", "IsInf", "IsNaN", "Shape", "Size", "Slice"),
}
_HANDING_ON = {
    *("Abs", "Add", "Cast", "Concat", "Div", "Expand", "Identity", "Mul", "Neg", "Sub", "Tile", "Transpose"),
    *RESHAPING,
    *_LIMITING,
}


class Ranges:
    """`peaks` are the largest magnitudes in the exact run, and those past `size` are large."""

    def __init__(self, graph: ir.Graph, peaks: Mapping[str, float], size: float) -> None:
        self._graph = graph
        self._large = {name for name, peak in peaks.items() if peak > size}
        self._undoing: set[ir.Node] = set()
        for node in reversed(graph) if self._large else ():
            limits = node.op_type in _LIMITING and self._large.isdisjoint(map(name_of, node.outputs))
            if limits or (node.op_type in _HANDING_ON and all(map(self._is_undone, node.outputs))):
                self._undoing.add(node)

    def matters(self, value: ir.Value) -> bool:
        """It is large, and not merely on its way to a node that limits it."""
        return value.name in self._large and value.dtype != ir.DataType.FLOAT16 and not self._is_undone(value)

    def nodes_in_float16(self, numerics: Numerics) -> list[str]:
        """Those that are planned to read or write as float16 a tensor that matters."""
        found = []
        for node in self._graph if self._large else ():
            if node not in self._undoing and (types := numerics.of(name := name_of(node))).compute:
                ports = zip((*node.inputs, *node.outputs), types.reads + types.writes, strict=True)
                if any(
                    value and dtype == ir.DataType.FLOAT16 and self.matters(value) for value, dtype in ports
                ):
                    found.append(name)
        return found

    def _is_undone(self, value: ir.Value) -> bool:
        return not value.is_graph_output() and self._undoing.issuperset(value.consumers())
