"""Concat against its neighbours: other Concats, and the Slices and Splits that undo it."""

from itertools import accumulate, groupby, pairwise

import onnx_ir as ir

from omforge.model.analysis.dims import Dim, at_most
from omforge.model.graphs import attribute, given_inputs, use_count
from omforge.passes import build
from omforge.passes.common.patterns import first
from omforge.passes.common.pieces import CUTTING, Piece, pieces_of
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule
from omforge.passes.simplify.reshapes import reshaped

_MAX_PARTS = 64  # flattening a long chain again at every link would take quadratic time
_MAX_READERS = 8  # each looks at all the others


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
    cutters = dict.fromkeys(editor.producer(value, "Slice", "Split") for value in node.inputs)
    pieces = {
        p.value: p for cutter in filter(None, cutters) for p in pieces_of(editor, cutter) if p.axis == axis
    }
    for whole, group in groupby(given_inputs(node), lambda v: first(pieces[v].node) if v in pieces else None):
        run = list(group)
        if whole is not None:
            ends = [0, *(pieces[value].end for value in run)]
            if ends == [*(pieces[value].start for value in run), (editor.facts(whole).shape or ())[axis]]:
                run = [whole]
        parts += run
    return _joined(editor, parts, axis) if tuple(parts) != node.inputs else None


@rule("pick-from-concat", *CUTTING)
def pick_from_concat(node: ir.Node, editor: Editor) -> Outcome:
    """Uses a Concat's own parts where a Slice, Split or Gather takes those, or places in one, out again."""
    concat = editor.producer(node.inputs[0], "Concat")
    if concat is None or (borders := _borders(editor, concat)) is None:
        return None
    pieces, axis, parts = pieces_of(editor, node), _axis(editor, concat), given_inputs(concat)
    if not pieces or pieces[0].axis != axis:
        return None
    runs = [_whole_parts(parts, borders, piece) for piece in pieces]
    if not all(runs):
        return _from_one_part(editor, concat, borders, pieces[0]) if node.op_type == "Slice" else None
    if node.op_type == "Gather":
        shape = editor.facts(node.outputs[0]).shape
        return reshaped(editor, runs[0][0], shape) if len(runs[0]) == 1 else None
    if len(runs) > 1 and any(len(run) > 1 for run in runs):
        return None
    return [_joined(editor, run, axis) for run in runs]


def _borders(editor: Editor, concat: ir.Node) -> list[Dim] | None:
    """Where each part starts, and the last ends."""
    if len(concat.inputs) > _MAX_PARTS:
        return None
    axis = _axis(editor, concat)
    sizes = [shape[axis] for part in concat.inputs if (shape := editor.facts(part).shape)]
    return list(accumulate(sizes, initial=0)) if len(sizes) == len(concat.inputs) else None


def _whole_parts(parts: list[ir.Value], borders: list[Dim], piece: Piece) -> list[ir.Value]:
    is_aligned = piece.start in borders and piece.end in borders
    return parts[borders.index(piece.start) : borders.index(piece.end)] if is_aligned else []


def _from_one_part(editor: Editor, concat: ir.Node, borders: list[Dim], piece: Piece) -> ir.Value | None:
    """Only where all the Concat's readers can do the same, so that it goes."""
    joined = concat.outputs[0]
    if joined.is_graph_output() or use_count(joined) > _MAX_READERS:
        return None
    for reader in joined.consumers():
        others = pieces_of(editor, reader) if reader.op_type == "Slice" and first(reader) is joined else []
        if not others or others[0].axis != piece.axis or _place_in_part(borders, others[0]) is None:
            return None
    if (place := _place_in_part(borders, piece)) is None:
        return None
    part, start, end = place
    return build.slice_(editor, given_inputs(concat)[part], [start], [end], [piece.axis])


def _place_in_part(borders: list[Dim], piece: Piece) -> tuple[int, int, int] | None:
    """The part that holds all of the piece, and the piece's start and end in it."""
    for part, (front, back) in enumerate(pairwise(borders)):
        start, end = piece.start - front, piece.end - front
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end and at_most(piece.end, back):
            return part, start, end
    return None
