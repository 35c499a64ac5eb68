"""Exact rescaling: a node's result is halved some times over, and whatever reads it makes up for that.

A power of two changes no digit, so the outputs stay the same. Wherever a weight is at hand, it takes the
factor, and no node is added.
"""

from collections.abc import Mapping

import numpy as np
import onnx_ir as ir

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import UniqueNames, all_graphs, attribute, given_inputs, name_of, use_count, walk
from omforge.model.record import Rewrite, RewriteRecord
from omforge.model.tensors import ComputedTensor
from omforge.passes.unknown_names import unknown_name

RESCALE = "rescale"
# Halving every float that these read halves the result.
PROPORTIONAL = RESHAPING | {
    *("Abs", "Add", "AveragePool", "Clip", "Concat", "Expand", "Gather", "GlobalAveragePool", "Max", "Min"),
    *("GlobalMaxPool", "Identity", "LeakyRelu", "MaxPool", "Neg", "Pad", "ReduceL2", "ReduceMax"),
    *("ReduceMean", "ReduceMin", "ReduceSum", "Relu", "Slice", "Sub", "Sum", "Transpose", "Where"),
}
PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "Mul"}
_NORMS = {"InstanceNormalization", "LayerNormalization"}


def can_rescale(node: ir.Node) -> bool:
    if node.domain or len(node.outputs) != 1 or node.outputs[0].dtype != ir.DataType.FLOAT:
        return False
    if any(value.dtype is None for value in given_inputs(node)):  # it may be a float that must be halved too
        return False
    if any(reader.graph is not node.graph for reader in node.outputs[0].consumers()):
        return False
    return node.op_type in PROPORTIONAL | PRODUCTS | {"Div", "Reciprocal", "Sqrt"} or is_square(node)


def rescale(model: ir.Model, halvings: Mapping[str, int], record: RewriteRecord) -> None:
    if not halvings:
        return
    nodes = {name_of(node): node for node in model.graph}
    for name, count in halvings.items():
        if name not in nodes:
            raise SettingsError(unknown_name(RESCALE, "node", name, sorted(nodes)))
        if not can_rescale(nodes[name]) or (count % 2 and nodes[name].op_type == "Pow"):
            summary = f"The result of '{name}' cannot be halved {count} times exactly."
            fix = "Clear the option, and take the entries that the forecast offers."
            raise SettingsError(Diagnostic(code="rescale.inexact", summary=summary, fix=fix, option=RESCALE))
    rescaler = _Rescaler(model.graph, record)
    for name, node in nodes.items():
        rescaler.visit(node, halvings.get(name, 0))
    for name, weight in list(model.graph.initializers.items()):
        if not use_count(weight) and not weight.is_graph_output():
            del model.graph.initializers[name]


def factors_in(record: RewriteRecord) -> frozenset[str]:
    """The Muls that rescaling added. They do no source node's work, so a pin has to name them itself."""
    return frozenset(name for rule, _, added in record.rewrites if rule == RESCALE for name in added[1:])


def is_square(node: ir.Node) -> bool:
    if node.op_type == "Mul":
        return node.inputs[0] is node.inputs[1]
    exponent = node.inputs[1] if node.op_type == "Pow" else None
    tensor = None if exponent is None else exponent.const_value
    return tensor is not None and tensor.size == 1 and tensor.numpy().item() == 2


def _operand_halvings(node: ir.Node, wanted: int, held: list[int]) -> dict[int, int]:
    """How often each operand must be halved for the result to be so `wanted` times. Any other is whole."""
    constant = [value is not None and value.const_value is not None for value in node.inputs]
    if node.op_type in _NORMS and len(node.outputs) == 1:
        return {0: held[0]}
    if not can_rescale(node):
        return {}
    if node.op_type in PROPORTIONAL:
        return dict.fromkeys(range(len(held)), wanted)
    if node.op_type == "Div":
        return {0: held[0], 1: held[0] - wanted} if constant[1] else {0: wanted + held[1], 1: held[1]}
    if node.op_type == "Reciprocal":
        return {0: -wanted}
    if node.op_type in PRODUCTS:
        # A weight takes the factor for nothing. Else the operand that has been halved less has more room.
        missing = wanted - held[0] - held[1]
        share = 0 if held[0] > held[1] else missing if held[0] < held[1] else missing // 2
        first = held[0] + (0 if constant[1] else missing if constant[0] else share)
        return {0: first, 1: wanted - first, 2: wanted}
    return {0: 2 * wanted if node.op_type == "Sqrt" else wanted // 2}


class _Rescaler:
    def __init__(self, graph: ir.Graph, record: RewriteRecord) -> None:
        self._graph, self._record = graph, record
        self._held: dict[ir.Value | None, int] = {}
        self._made: dict[tuple[ir.Value, int], ir.Value] = {}
        given = [
            value for inner in all_graphs(graph) for value in (*inner.inputs, *inner.initializers.values())
        ]
        nodes = list(walk(graph))
        named: list[ir.Node | ir.Value] = [*given, *nodes, *(v for node in nodes for v in node.outputs)]
        self._names = UniqueNames([*map(name_of, named), *record.source_nodes])

    def visit(self, node: ir.Node, wanted: int) -> None:
        held = [self._held.get(value, 0) for value in node.inputs]
        if not wanted and not any(held):
            return
        needed, added = _operand_halvings(node, wanted, held), [node]
        for slot, value in enumerate(node.inputs):
            if value is not None and value.dtype == ir.DataType.FLOAT:
                node.replace_input_with(slot, self._doubled(value, held[slot] - needed.get(slot, 0), added))
        self._graph.insert_before(node, added[1:])
        if node.op_type in _NORMS and needed:
            epsilon = attribute(node, "epsilon", 1e-5) / 4.0 ** needed[0]
            node.attributes["epsilon"] = ir.AttrFloat32("epsilon", epsilon)
        if wanted:
            self._mark(node, wanted, added)
        self._note(node)
        for factor in added[1:]:
            self._note(given_inputs(factor)[0].producer() or node, factor)

    def _note(self, origin: ir.Node, *added: ir.Node) -> None:
        self._record.add(Rewrite(RESCALE, (name_of(origin),), tuple(map(name_of, (origin, *added)))))

    def _mark(self, node: ir.Node, halvings: int, added: list[ir.Node]) -> None:
        """A tensor with other values gets another name, and an output of the model its values back."""
        result = node.outputs[0]
        name = name_of(result)
        result.name = self._names.claim(f"{name}_rescaled")
        self._held[result] = halvings
        if result.is_graph_output():
            whole = self._doubled(result, halvings, added)
            self._graph.insert_after(node, added[-1])
            whole.name = name
            for at, output in enumerate(self._graph.outputs):
                if output is result:
                    self._graph.outputs[at] = whole

    def _doubled(self, value: ir.Value, times: int, added: list[ir.Node]) -> ir.Value:
        if times and (value, times) not in self._made:
            factor = np.float32(2.0**times)
            if (tensor := value.const_value) is not None:
                product = ComputedTensor(
                    lambda: tensor.numpy() * factor, tensor.dtype, tuple(tensor.shape.numpy()), [tensor]
                )
                self._made[value, times] = self._weight(f"{value.name}_rescaled", product)
            else:
                result = ir.Value(
                    name=self._names.claim(f"{value.name}_by"), type=value.type, shape=value.shape
                )
                operands = value, self._weight("rescale_factor", ir.Tensor(np.array(factor)))
                name = self._names.claim(f"{added[0].name}_rescale")
                added.append(
                    ir.Node("", "Mul", operands, outputs=[result], name=name, version=added[0].version)
                )
                self._made[value, times] = result
        return self._made.get((value, times), value)

    def _weight(self, name: str, tensor: ir.TensorProtocol) -> ir.Value:
        shape, dtype = ir.Shape(tensor.shape.numpy()), ir.TensorType(tensor.dtype)
        weight = ir.Value(name=self._names.claim(name), type=dtype, shape=shape, const_value=tensor)
        self._graph.register_initializer(weight)
        return weight
