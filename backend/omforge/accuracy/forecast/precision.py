"""The plan's types as the emulator takes them."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat

import onnx
import onnx_ir as ir

from omforge.accuracy.emulator.program import Format, Precision, Program, Rounding
from omforge.accuracy.emulator.rounding import LARGEST
from omforge.accuracy.forecast.steps import NARROW_TYPES
from omforge.accuracy.fragment import Fragment, subgraphs_of
from omforge.chips.tables import DeviceTables
from omforge.model.graphs import all_graphs, name_of, subgraphs, walk
from omforge.passes.prepare import Prepared
from omforge.plan.numerics import FOLDED, NodeTypes, Numerics

MATRIX_OPERATORS = frozenset({"Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul", "RNN"})
_FORMATS: dict[ir.DataType | None, Format] = {
    ir.DataType.FLOAT16: Format.FLOAT16,
    ir.DataType.BFLOAT16: Format.BFLOAT16,
    ir.DataType.FLOAT: Format.FLOAT32,
}


class PrecisionWriter:
    """For one model on one chip, under any numerics."""

    def __init__(self, prepared: Prepared, program: Program, tables: DeviceTables) -> None:
        self._nodes = [step.node for step in program.steps]
        self._saturates = tables.chip.saturates
        self._clips_weights = prepared.settings.is_weight_clip is not False
        model = prepared.model
        self._hosts = {
            at: (program.steps[at].model, [*walk([node])][1:])
            for at, node in enumerate(model.graph)
            if subgraphs(node)
        }
        self._bodies = _BodyWriter(model, self._saturates, self._clips_weights) if self._hosts else None

    def precision(self, numerics: Numerics) -> Precision:
        steps = [*map(_rounding, map(numerics.nodes.get, self._nodes, repeat(FOLDED)))]
        for at, (model, inside) in self._hosts.items():
            assert self._bodies
            roundings = {node: _rounding(numerics.of(name_of(node))) for node in inside}
            steps[at] = steps[at]._replace(model=self._bodies.rounded(model, roundings))
        fed, returned = _formats(numerics.fed), _formats(numerics.returned)
        return Precision(steps, fed, returned, self._saturates, self._clips_weights)


@lru_cache(maxsize=4096)
def _rounding(types: NodeTypes) -> Rounding:
    return Rounding(tuple(map(_FORMATS.get, types.reads)), tuple(map(_FORMATS.get, types.writes)))


def with_rounded_weights(model: ir.Model, planned: Precision) -> Precision:
    """Only the matrices lose digits, and nothing can overflow: noise that every model is meant to bear."""
    fewer_digits = {Format.FLOAT16: Format.FLOAT16_DIGITS, Format.BFLOAT16: Format.BFLOAT16}

    def of_weights(node: ir.Node, rounding: Rounding) -> Rounding:
        ports = zip(node.inputs, rounding.reads if node.op_type in MATRIX_OPERATORS else (), strict=False)
        return Rounding(
            tuple(
                fewer_digits.get(to) if to and value and value.is_initializer() else None
                for value, to in ports
            )
        )

    return Precision([*map(of_weights, model.graph, planned.steps)])


def beyond_the_cube(model: ir.Model, tables: DeviceTables) -> frozenset[str]:
    """The matrix nodes of a chip whose matrix unit has no float32. Any other unit is far too slow."""
    if tables.chip.float32_cube:
        return frozenset()
    return frozenset(name_of(node) for node in walk(model.graph) if node.op_type in MATRIX_OPERATORS)


def _formats(dtypes: Mapping[str, ir.DataType]) -> dict[str, Format]:
    return {name: _FORMATS[dtype] for name, dtype in dtypes.items() if dtype in _FORMATS}


class _BodyWriter:
    """The emulator cannot step into a Loop or an If, so there the rounding is written as nodes."""

    def __init__(self, model: ir.Model, saturates: bool, clips_weights: bool) -> None:
        self._saturates, self._clips_weights = saturates, clips_weights
        graphs = all_graphs(model.graph)
        made = [value for graph in graphs for node in graph for value in node.outputs]
        given = [value for graph in graphs for value in (*graph.inputs, *graph.initializers.values())]
        self._floats = {value.name for value in (*made, *given) if value.dtype == ir.DataType.FLOAT}
        self._weights = {name for graph in graphs for name in graph.initializers}
        self._opset = model.opset_imports.get("", 18)

    def rounded(self, step: bytes, roundings: Mapping[ir.Node, Rounding]) -> bytes:
        reads = {name_of(node): rounding.reads for node, rounding in roundings.items()}
        stored = {
            name_of(value): to
            for node, rounding in roundings.items()
            for value, to in zip(node.outputs, rounding.writes, strict=False)
        }
        model, f = onnx.ModelProto.FromString(step), Fragment(self._opset, prefix="omforge::rounding")
        for body in subgraphs_of(model.graph.node[0]):
            self._write(f, body, reads, stored)
        return model.SerializeToString()

    def _write(
        self,
        f: Fragment,
        graph: onnx.GraphProto,
        reads: Mapping[str, tuple[Format | None, ...]],
        stored: Mapping[str, Format | None],
    ) -> None:
        nodes = []
        for node in graph.node:
            for body in subgraphs_of(node):
                self._write(f, body, reads, stored)
            for slot, to in enumerate(reads.get(node.name, ())[: len(node.input)]):
                if to in NARROW_TYPES and node.input[slot] in self._floats:
                    node.input[slot] = self._round(f, node.input[slot], to)
            nodes += [*f.take(), node]
            for slot, name in enumerate(node.output):
                if (to := stored.get(name)) in NARROW_TYPES and name in self._floats:
                    node.output[slot] = f.fresh_name()
                    f.Identity(self._round(f, node.output[slot], to), output=name)
            nodes += f.take()
        del graph.node[:]
        graph.node.extend(nodes)

    def _round(self, f: Fragment, name: str, to: Format) -> str:
        x = f.Where(f.IsNaN(name), 0.0, name) if self._saturates else name
        if self._saturates or (self._clips_weights and name in self._weights):
            x = f.Clip(x, -LARGEST[to], LARGEST[to])
        return f.Cast(f.Cast(x, to=NARROW_TYPES[to]), to=onnx.TensorProto.FLOAT)
