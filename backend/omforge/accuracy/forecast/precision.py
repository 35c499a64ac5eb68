"""The plan's types as the emulator takes them."""

from collections.abc import Mapping
from dataclasses import replace

import onnx
import onnx_ir as ir

from omforge.accuracy.emulator.program import Format, Precision, Program
from omforge.accuracy.emulator.rounding import LARGEST
from omforge.accuracy.forecast.steps import NARROW_TYPES
from omforge.accuracy.fragment import Fragment, subgraphs_of
from omforge.chips.tables import DeviceTables
from omforge.memory import collector_paused
from omforge.model.graphs import all_graphs, name_of, subgraphs, walk
from omforge.plan.numerics import Numerics

MATRIX_OPERATORS = frozenset({"Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul", "RNN"})
_FORMATS: dict[ir.DataType | None, Format] = {
    ir.DataType.FLOAT16: Format.FLOAT16,
    ir.DataType.BFLOAT16: Format.BFLOAT16,
    ir.DataType.FLOAT: Format.FLOAT32,
}


@collector_paused()
def planned_precision(model: ir.Model, program: Program, numerics: Numerics) -> Precision:
    precision = Precision(
        reads={node: tuple(map(_FORMATS.get, dtypes)) for node, dtypes in numerics.reads.items()},
        stored=_formats(numerics.stored),
        returned=_formats(numerics.returned),
        saturates=numerics.saturates,
        clips_weights=numerics.clips_weights,
    )
    hosts = [step for step, node in zip(program.steps, model.graph, strict=True) if subgraphs(node)]
    if not hosts:
        return precision
    writer = _BodyWriter(model, precision)
    return replace(precision, bodies={step.node: writer.rounded(step.model) for step in hosts})


def with_rounded_weights(model: ir.Model, planned: Precision) -> Precision:
    """Only the matrices lose digits, and nothing can overflow: noise that every model is meant to bear."""
    fewer_digits = {Format.FLOAT16: Format.FLOAT16_DIGITS, Format.BFLOAT16: Format.BFLOAT16}
    return Precision(
        {
            name_of(node): tuple(
                fewer_digits.get(to) if to and value is not None and value.is_initializer() else None
                for value, to in zip(node.inputs, planned.reads.get(name_of(node), ()), strict=False)
            )
            for node in model.graph
            if node.op_type in MATRIX_OPERATORS
        }
    )


def beyond_the_cube(model: ir.Model, tables: DeviceTables) -> frozenset[str]:
    """The matrix nodes of a chip whose matrix unit has no float32. Any other unit is far too slow."""
    if tables.chip.float32_cube:
        return frozenset()
    return frozenset(name_of(node) for node in walk(model.graph) if node.op_type in MATRIX_OPERATORS)


def _formats(dtypes: Mapping[str, ir.DataType]) -> dict[str, Format]:
    return {name: _FORMATS[dtype] for name, dtype in dtypes.items() if dtype in _FORMATS}


class _BodyWriter:
    """The emulator cannot step into a Loop or an If, so there the rounding is written as nodes."""

    def __init__(self, model: ir.Model, precision: Precision) -> None:
        self._precision = precision
        graphs = all_graphs(model.graph)
        made = [value for graph in graphs for node in graph for value in node.outputs]
        given = [value for graph in graphs for value in (*graph.inputs, *graph.initializers.values())]
        self._floats = {value.name for value in (*made, *given) if value.dtype == ir.DataType.FLOAT}
        self._weights = {name for graph in graphs for name in graph.initializers}
        self._f = Fragment(model.opset_imports.get("", 18), prefix="omforge::rounding")

    def rounded(self, step: bytes) -> bytes:
        model = onnx.ModelProto.FromString(step)
        for body in subgraphs_of(model.graph.node[0]):
            self._write(body)
        return model.SerializeToString()

    def _write(self, graph: onnx.GraphProto) -> None:
        nodes = []
        for node in graph.node:
            for body in subgraphs_of(node):
                self._write(body)
            for slot, to in enumerate(self._precision.reads.get(node.name, ())[: len(node.input)]):
                if to in NARROW_TYPES and node.input[slot] in self._floats:
                    node.input[slot] = self._round(node.input[slot], to)
            nodes += [*self._f.take(), node]
            for slot, name in enumerate(node.output):
                if (to := self._precision.stored.get(name)) in NARROW_TYPES and name in self._floats:
                    node.output[slot] = self._f.fresh_name()
                    self._f.Identity(self._round(node.output[slot], to), output=name)
            nodes += self._f.take()
        del graph.node[:]
        graph.node.extend(nodes)

    def _round(self, name: str, to: Format) -> str:
        f, precision = self._f, self._precision
        x = f.Where(f.IsNaN(name), 0.0, name) if precision.saturates else name
        if precision.saturates or (precision.clips_weights and name in self._weights):
            x = f.Clip(x, -LARGEST[to], LARGEST[to])
        return f.Cast(f.Cast(x, to=NARROW_TYPES[to]), to=onnx.TensorProto.FLOAT)
