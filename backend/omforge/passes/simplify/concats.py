"""Concat against its neighbours: other Concats, and the Slices and Splits that undo it."""

from itertools import groupby

import onnx_ir as ir

from omforge.model.analysis.dims import Dim
from omforge.model.analysis.operands import slice_cuts
from omforge.model.graphs import attribute, given_inputs
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule
from omforge.passes.simplify.reshapes import reshaped

_MAX_PARTS = 64  # flattening a long chain again at every link would take quadratic time


def _axis(editor: Editor, node: ir.Node) -> int:
    rank = editor.facts(node.inputs[0]).rank or editor.facts(node.outputs[0]).rank
    axis: int = attribute(node, "axis", 0)
    return axis % rank if rank else axis


def _joined(editor: Editor, parts: list[ir.Value], axis: int) -> ir.Value:
    return parts[0] if len(parts) == 1 else editor.add("Concat", *parts, axis=axis)


@rule("merge-concats", "Concat")
def merge_concats(node: ir.Node, editor: Editor) -> Outcome:
    """Flattens nested Concats on one axis, and leaves out empty parts."""
    axis, parts = _axis(editor, node), []
    for value in given_inputs(node):
        inner, shape = editor.sole_producer(value, "Concat"), editor.facts(value).shape
        if inner is not None and _axis(editor, inner) == axis and len(inner.inputs) < _MAX_PARTS:
            parts += given_inputs(inner)
        elif not shape or shape[axis] != 0:
            parts.append(value)
    return _joined(editor, parts, axis) if parts and tuple(parts) != node.inputs else None


@rule("rejoin-pieces", "Concat")
def rejoin_pieces(node: ir.Node, editor: Editor) -> Outcome:
    """Uses the whole tensor where Concat puts its Slices or Split pieces back together in order."""
    axis, parts = _axis(editor, node), []
    pieces = [(value, *_piece_of(editor, value, axis)) for value in given_inputs(node)]
    for whole, group in groupby(pieces, key=lambda piece: piece[1]):
        run = list(group)
        end: Dim | None = 0
        for _, _, start, size in run:
            end = start + size if start == end else None
        complete = whole is not None and end == (editor.facts(whole).shape or ())[axis]
        parts += [whole] if whole is not None and complete else [piece[0] for piece in run]
    return _joined(editor, parts, axis) if tuple(parts) != node.inputs else None


def _piece_of(editor: Editor, value: ir.Value, axis: int) -> tuple[ir.Value | None, Dim, Dim]:
    """The tensor that `value` was cut from along `axis`, with its start and length there."""
    node = editor.producer(value, "Slice", "Split")
    shape = editor.facts(node.inputs[0]).shape if node else None
    if node is None or not shape:
        return None, 0, 0
    if node.op_type == "Split":
        sizes = [part[axis] for output in node.outputs if (part := editor.facts(output).shape)]
        if _axis(editor, node) != axis or len(sizes) != len(node.outputs):
            return None, 0, 0
        return node.inputs[0], sum(sizes[: value.index()]), sizes[value.index() or 0]
    cuts = slice_cuts(node, editor.facts) or {}
    span = cuts[axis].resolved(shape[axis]) if list(cuts) == [axis] and cuts[axis].step == 1 else None
    return (node.inputs[0], *span) if span else (None, 0, 0)


@rule("pick-from-concat", "Slice", "Split", "Gather")
def pick_from_concat(node: ir.Node, editor: Editor) -> Outcome:
    """Uses a Concat's own parts where a Slice, Split or Gather takes exactly those out again."""
    concat = editor.producer(node.inputs[0], "Concat")
    if concat is None or len(concat.inputs) > _MAX_PARTS:
        return None
    axis, parts = _axis(editor, concat), given_inputs(concat)
    starts: list[Dim] = [0]
    for part in parts:
        if not (shape := editor.facts(part).shape):
            return None
        starts.append(starts[-1] + shape[axis])
    if node.op_type == "Gather":
        return _gathered(node, editor, parts, starts) if _axis(editor, node) == axis else None
    results = []
    for output in node.outputs:
        whole, start, size = _piece_of(editor, output, axis)
        if whole is None or size == 0 or start not in starts or start + size not in starts:
            return None
        results.append(parts[starts.index(start) : starts.index(start + size)])
    if not all(results) or (len(results) > 1 and any(len(found) > 1 for found in results)):
        return None
    return [_joined(editor, found, axis) for found in results]


def _gathered(node: ir.Node, editor: Editor, parts: list[ir.Value], starts: list[Dim]) -> ir.Value | None:
    indices = editor.facts(node.inputs[1]).ints
    if indices is None or len(indices) != 1:
        return None
    index = indices[0] + starts[-1] if indices[0] < 0 else indices[0]
    for part, start, end in zip(parts, starts, starts[1:], strict=False):
        if start == index and end == index + 1:
            return reshaped(editor, part, editor.facts(node.outputs[0]).shape)
    return None
