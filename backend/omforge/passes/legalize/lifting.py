"""atc runs each 1-D convolution as a 2-D one, and changes the layout before and after every one of them."""

from collections.abc import Iterable
from typing import Any

import onnx_ir as ir

from omforge.model.analysis.facts import Facts, is_float
from omforge.model.analysis.operands import int_list
from omforge.model.graphs import (
    all_graphs,
    attribute,
    given_inputs,
    in_dependency_order,
    name_of,
    optional_input,
)
from omforge.model.tensors import DiskTensor
from omforge.passes import build
from omforge.passes.common.patterns import ELEMENTWISE
from omforge.passes.editor import Editor
from omforge.passes.legalize.regions import (
    Converter,
    Form,
    Ports,
    Region,
    connected,
    conversions,
    is_editable,
    read_by,
)
from omforge.passes.rule import graph_rule
from omforge.passes.splice import replace

LIFT = "lift-conv1d"
_CONVOLUTIONS = {"Conv", "ConvTranspose"}
_WINDOWED = {*_CONVOLUTIONS, "AveragePool", "MaxPool"}
_POINTWISE = ELEMENTWISE | {"BatchNormalization", "InstanceNormalization", "PRelu"}
_LIFTABLE = _WINDOWED | _POINTWISE | {"Concat", "GlobalAveragePool", "Pad", "Slice", "Split"}
# What a window's attributes say of the new axis, which has one element.
_NEW_AXIS = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_padding": 0, "output_shape": 1}
_LIFTED_AXES = (0, 1, 3)


@graph_rule(LIFT)
def lift_conv1d(editor: Editor) -> None:
    """Lifts a run of 1-D convolutions to 2-D, with one Unsqueeze before it and one Squeeze after."""
    for graph in all_graphs(editor.graph):
        if not any(node.op_type in _CONVOLUTIONS and _ports(editor, node) for node in graph):
            continue
        members = _members(
            {node: ports for node in in_dependency_order(graph) if (ports := _ports(editor, node))}
        )
        form = _lifted_form(editor, members)
        converter, lifted = Converter(editor, form), False
        for region in connected(members):
            # The parser gives each convolution a pair of its own, so more than that would be a loss.
            by_parser = 2 * sum(node.op_type in _CONVOLUTIONS for node in region)
            if len(region) > 1 and conversions(region, form) <= by_parser:
                converter.convert(region)
                for node in region:
                    _respell(editor, node)
                lifted = True
        if lifted:
            _join_borders(editor, graph)


def _join_borders(editor: Editor, graph: ir.Graph) -> None:
    """A region may begin or end where the model had four axes anyway."""
    for node in [node for node in graph if node.op_type == "Unsqueeze" and is_editable(editor, node)]:
        if squeeze := editor.producer(node.inputs[0], "Squeeze"):
            shape = editor.facts(squeeze.inputs[0]).shape
            if shape is not None and shape == editor.facts(node.outputs[0]).shape:
                editor.root_name = name_of(node)
                replace(editor, LIFT, node, squeeze.inputs[:1])


def _ports(editor: Editor, node: ir.Node) -> Ports | None:
    if node.op_type not in _LIFTABLE or not is_editable(editor, node):
        return None
    outputs, inputs = ([editor.facts(value) for value in side] for side in (node.outputs, node.inputs))
    if not all(facts.rank == 3 and is_float(facts.dtype) for facts in outputs) or not is_float(
        inputs[0].dtype
    ):
        return None
    if any(editor.facts(value).rank is None for value in given_inputs(node)):
        return None
    if node.op_type == "Slice" and (
        inputs[1].size is None or int_list(node, "axes", 3, editor.facts) is None
    ):
        return None
    if node.op_type == "Pad" and (inputs[1].ints is None or optional_input(node, 3) is not None):
        return None
    if len(attribute(node, "output_shape", ())) > 1:
        return None
    # Operands of one axis or none broadcast as they did.
    return Ports([port for port, facts in enumerate(inputs) if (facts.rank or 0) > 1], range(len(outputs)))


def _members(liftable: Region) -> Region:
    """The convolutions, the nodes between two of them, and activations that need no other input."""

    def producers(node: ir.Node) -> list[ir.Node | None]:
        return [value.producer() for value in read_by(node, liftable[node]) if value.const_value is None]

    after: set[ir.Node] = set()
    for node in liftable:
        if node.op_type in _CONVOLUTIONS or not after.isdisjoint(producers(node)):
            after.add(node)
    before: set[ir.Node | None] = {node for node in liftable if node.op_type in _CONVOLUTIONS}
    for node in reversed(list(liftable)):
        if node in before:
            before.update(producers(node))
    members: dict[ir.Node, Ports] = {}
    at_hand: set[ir.Value] = set()
    for node, ports in liftable.items():
        read = [value for value in read_by(node, ports) if value.const_value is None]
        if node in after and (node in before or (node.op_type in _POINTWISE and at_hand.issuperset(read))):
            members[node] = ports
            at_hand.update(read, node.outputs)
    return members


def _lifted_form(editor: Editor, members: Region) -> Form:
    def enter(value: ir.Value) -> ir.Value:
        facts = editor.facts(value)
        shared = any(reader not in members for reader in value.consumers()) and facts.array is None
        if facts.tensor is None or shared:  # a large weight is not stored in both shapes
            return build.unsqueeze(editor, value, [(facts.rank or 0) - 1])
        shape = _with_new_axis(facts.tensor.shape.numpy())
        if isinstance(facts.tensor, DiskTensor):
            return editor.copy.constants.get(facts.tensor.reshaped(shape), name_of(value))
        return editor.derived(lambda weight: weight, [value], shape)

    return Form(
        LIFT,
        "2d",
        lambda facts: Facts(facts.dtype, _with_new_axis(facts.shape or ())),
        enter,
        lambda value: build.squeeze(editor, value, [2]),
        keeps_names=False,
    )


def _with_new_axis(entries: Iterable[Any], entry: int = 1) -> tuple[Any, ...]:
    *front, last = entries
    return (*front, entry, last)


def _respell(editor: Editor, node: ir.Node) -> None:
    if node.op_type in _WINDOWED:
        for name in _NEW_AXIS.keys() & node.attributes.keys():
            node.attributes[name] = ir.AttrInt64s(
                name, _with_new_axis(attribute(node, name), _NEW_AXIS[name])
            )
        if pads := attribute(node, "pads"):
            node.attributes["pads"] = ir.AttrInt64s("pads", [0, pads[0], 0, pads[1]])
    elif node.op_type in ("Concat", "Split"):
        node.attributes["axis"] = ir.AttrInt64("axis", _LIFTED_AXES[attribute(node, "axis", 0)])
    elif node.op_type == "Pad":
        pads = editor.facts(node.inputs[1]).ints or ()
        node.replace_input_with(1, editor.constant(_with_new_axis(pads[:3], 0) + _with_new_axis(pads[3:], 0)))
    elif node.op_type == "Slice":
        starts = editor.facts(node.inputs[1])
        axes = int_list(node, "axes", 3, editor.facts) or range(starts.size or 0)
        node.resize_inputs(max(len(node.inputs), 4))
        node.replace_input_with(3, editor.constant([_LIFTED_AXES[axis] for axis in axes], starts.dtype))
