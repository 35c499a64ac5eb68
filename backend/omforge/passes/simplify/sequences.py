"""Sequences whose members are known, which exporters use for split, unbind and stack."""

import onnx_ir as ir

from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule

_MAX_MEMBERS = 1024


def _members(editor: Editor, value: ir.Value | None) -> list[ir.Value] | None:
    node = editor.producer(value, "SequenceConstruct", "SequenceEmpty")
    return None if node is None else given_inputs(node)


@rule("split-in-place-of-sequence", "SplitToSequence")
def split_in_place_of_sequence(node: ir.Node, editor: Editor) -> Outcome:
    """Turns SplitToSequence into Split where the pieces are known."""
    data, given = given_inputs(node)[0], optional_input(node, 1)
    shape, axis = editor.facts(data).shape, attribute(node, "axis", 0)
    sizes = (1,) if given is None else editor.facts(given).ints
    if not shape or not sizes:
        return None
    if given is None or editor.facts(given).shape == ():
        if not isinstance(length := shape[axis], int) or not 0 < length <= sizes[0] * _MAX_MEMBERS:
            return None
        sizes = tuple(min(sizes[0], length - start) for start in range(0, length, sizes[0]))
    pieces = build.split(editor, data, sizes, axis)
    if given is None and not attribute(node, "keepdims", 1):
        pieces = [build.squeeze(editor, piece, [axis % len(shape)]) for piece in pieces]
    return editor.add("SequenceConstruct", *pieces)


@rule("resolve-sequence", "SequenceAt", "SequenceInsert", "SequenceLength", "ConcatFromSequence")
def resolve_sequence(node: ir.Node, editor: Editor) -> Outcome:
    """Works on the tensors themselves where a sequence's members are known."""
    members = _members(editor, node.inputs[0])
    if members is None:
        return None
    if node.op_type == "SequenceLength":
        return editor.constant(len(members))
    if node.op_type == "ConcatFromSequence":
        axis = attribute(node, "axis")
        if attribute(node, "new_axis"):
            members = [build.unsqueeze(editor, member, [axis]) for member in members]
        return editor.add("Concat", *members, axis=axis) if members else None
    given = optional_input(node, 1 if node.op_type == "SequenceAt" else 2)
    position = (len(members),) if given is None else editor.facts(given).ints
    if not position or abs(position[0]) > len(members):
        return None
    if node.op_type == "SequenceAt":
        return members[position[0]] if position[0] < len(members) else None
    members.insert(position[0], given_inputs(node)[1])
    return editor.add("SequenceConstruct", *members) if len(members) <= _MAX_MEMBERS else None
