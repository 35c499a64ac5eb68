"""Chains of Slice."""

import onnx_ir as ir

from omforge.model.analysis import dims
from omforge.model.analysis.operands import TO_THE_END, Cut, slice_cuts
from omforge.model.graphs import given_inputs
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule


def constant_cuts(editor: Editor, node: ir.Node) -> dict[int, tuple[int, int, int]] | None:
    """Start, end and step for each axis, if constants can say them."""
    cuts, shape = slice_cuts(node, editor.facts), editor.facts(node.inputs[0]).shape
    if cuts is None or shape is None:
        return None
    numbers = {}
    for axis, cut in cuts.items():
        start, end = _as_number(cut.start, shape[axis]), _as_number(cut.end, shape[axis])
        if start is None or end is None or (cut.step < 0 and end == TO_THE_END):
            return None
        numbers[axis] = (start, end, cut.step)
    return numbers


def _as_number(position: dims.Dim, size: dims.Dim) -> int | None:
    if isinstance(position, int):
        return position
    if dims.at_most(size, position):
        return TO_THE_END
    from_end = position - size
    return from_end if isinstance(from_end, int) and position.low >= 0 else None


def sliced(editor: Editor, value: ir.Value, cuts: dict[int, tuple[int, int, int]]) -> ir.Value:
    axes = sorted(cuts)
    starts, ends, steps = zip(*(cuts[axis] for axis in axes), strict=True)
    return build.slice_(editor, value, starts, ends, axes, steps)


@rule("constant-slice-bounds", "Slice")
def constant_slice_bounds(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a Slice constant bounds where the computed ones only count back from the end of the axis."""
    if all(editor.facts(value).tensor is not None for value in given_inputs(node)[1:]):
        return None
    cuts = constant_cuts(editor, node)
    return sliced(editor, given_inputs(node)[0], cuts) if cuts else None


@rule("merge-slices", "Slice")
def merge_slices(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a Slice of a Slice into one."""
    inner = editor.producer(node.inputs[0], "Slice")
    if (
        inner is None
        or not (first := constant_cuts(editor, inner))
        or not (then := constant_cuts(editor, node))
    ):
        return None
    data = given_inputs(inner)[0]
    merged = first | then
    for axis in first.keys() & then.keys():
        both = _composed(Cut(*first[axis]), Cut(*then[axis]), (editor.facts(data).shape or ())[axis])
        if both is None:
            return None
        merged[axis] = both
    return sliced(editor, data, merged)


def _composed(first: Cut, then: Cut, size: dims.Dim) -> tuple[int, int, int] | None:
    outer = first.resolved(size)
    inner = then.resolved(outer[1]) if outer else None
    if outer is None or inner is None:
        return None
    start, step = outer[0] + inner[0] * first.step, first.step * then.step
    end = start + inner[1] * step
    if not (isinstance(start, int) and isinstance(end, int)) or start == end or abs(step) > dims.MAX_SIZE:
        return None
    return start, end if end >= 0 else -TO_THE_END, step
