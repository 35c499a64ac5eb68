"""Assignment to a slice, which PyTorch exports as a ScatterND with an index for every element."""

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import Shape, at_most
from omforge.model.analysis.operands import TO_THE_END, permutation
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs
from omforge.model.tensors import Array
from omforge.passes import build
from omforge.passes.common.patterns import first
from omforge.passes.common.pieces import pieces_of
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule
from omforge.passes.simplify.reshapes import reshaped

_MAX_STEPS = 8
_MAX_CUT_AXES = 2


class _Ramp(NamedTuple):
    """Integers that count up from `start` along `axis`, from the end, and are level along every other."""

    start: int
    axis: int | None


class _Span(NamedTuple):
    axis: int
    start: int
    end: int


@rule("concat-in-place-of-scatter", "ScatterND")
def concat_in_place_of_scatter(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a ScatterND that assigns to a slice into Slices and a Concat, which need no table of indices."""
    data, indices, updates = given_inputs(node)
    if attribute(node, "reduction", "none") != "none":
        return None
    order = _common_order(editor, data, updates)
    # A short table costs less than the Slices would, unless Transposes go with it.
    if editor.facts(indices).array is not None and order is None:
        return None
    shape = editor.facts(data).shape
    if shape is None or (box := _box(editor, indices, shape)) is None:
        return None
    spans, patch_shape = box
    if order is not None and editor.facts(updates).shape == patch_shape:
        whole, patch = (first(turn) for value in (data, updates) if (turn := value.producer()))
        turned = [span._replace(axis=order[span.axis]) for span in spans]
        return editor.add("Transpose", _patched(editor, whole, patch, turned), perm=order)
    fitted = reshaped(editor, updates, patch_shape)
    return fitted and _patched(editor, data, fitted, spans)


def _common_order(editor: Editor, data: ir.Value, updates: ir.Value) -> tuple[int, ...] | None:
    """The dynamo exporter turns both alike, to bring the sliced axis to the front."""
    orders = [
        permutation(turn, rank)
        for value in (data, updates)
        if (turn := editor.producer(value, "Transpose")) and (rank := editor.facts(value).rank)
    ]
    return orders[0] if len(orders) == 2 and orders[0] == orders[1] else None


def _patched(editor: Editor, data: ir.Value, patch: ir.Value, spans: list[_Span]) -> ir.Value:
    if not spans:
        return patch
    (axis, start, end), *others = spans
    if others:
        patch = _patched(editor, build.slice_(editor, data, [start], [end], [axis]), patch, others)
    head = [build.slice_(editor, data, [0], [start], [axis])] if start else []
    is_last = (editor.facts(data).shape or ())[axis] == end
    tail = [] if is_last else [build.slice_(editor, data, [end], [TO_THE_END], [axis])]
    return editor.add("Concat", *head, patch, *tail, axis=axis)


def _box(editor: Editor, indices: ir.Value, shape: Shape) -> tuple[list[_Span], Shape] | None:
    """If the indices list a box of `shape` in order: the axes that it does not fill, and its own shape."""
    listed = editor.facts(indices).shape
    if not listed or 0 in listed or not (ramps := _columns(editor, indices)) or len(ramps) > len(shape):
        return None
    if [ramp.axis for ramp in ramps if ramp.axis is not None] != _long_axes((*listed[:-1], 1)):
        return None
    sizes = [1 if ramp.axis is None else listed[ramp.axis] for ramp in ramps]
    spans = []
    for axis, ((start, _), size, length) in enumerate(zip(ramps, sizes, shape, strict=False)):
        if start == 0 and size == length:
            continue
        if start < 0 and isinstance(length, int):
            start += length
        # What is left after the span must be empty in every run or in none.
        end = start + size
        if start < 0 or not isinstance(end, int) or not (end == length or at_most(end + 1, length)):
            return None
        spans.append(_Span(axis, start, end))
    return (spans, (*sizes, *shape[len(sizes) :])) if len(spans) <= _MAX_CUT_AXES else None


def _columns(editor: Editor, indices: ir.Value) -> list[_Ramp]:
    """A ramp for each place along the last axis, or none."""
    concat = editor.producer(indices, "Concat")
    side_by_side = concat is not None and attribute(concat, "axis") in (
        -1,
        (editor.facts(indices).rank or 0) - 1,
    )
    ramps: list[_Ramp | None] = []
    for part in given_inputs(concat) if concat and side_by_side else [indices]:
        known = editor.facts(part)
        if known.tensor is not None:
            array = known.tensor.numpy()
            ramps += (_ramp_in(array[..., [column]]) for column in range(array.shape[-1]))
        else:
            ramps.append(_ramp(editor, part, _MAX_STEPS) if known.shape and known.shape[-1] == 1 else None)
    return [] if None in ramps else list(filter(None, ramps))


def _ramp(editor: Editor, value: ir.Value, steps: int) -> _Ramp | None:
    known = editor.facts(value)
    if known.tensor is not None:
        return _ramp_in(known.tensor.numpy())
    node, after = editor.producer(value, "Expand", "Range", "Slice", *RESHAPING), known.shape
    if node is None or after is None or not steps:
        return None
    if node.op_type == "Range":
        start, _, step = (editor.facts(operand).ints for operand in node.inputs)
        return _Ramp(start[0], -1) if start and step == (1,) else None
    inner, before = _ramp(editor, first(node), steps - 1), editor.facts(first(node)).shape
    if inner is None or inner.axis is None:
        return inner
    if before is None:
        return None
    if node.op_type == "Expand":
        return inner if before[inner.axis] == after[inner.axis] else None
    if node.op_type == "Slice":
        offsets = [piece.start for piece in pieces_of(editor, node) if len(before) == 1]
        return _Ramp(inner.start + offsets[0], -1) if offsets and isinstance(offsets[0], int) else None
    old, new = _long_axes(before), _long_axes(after)
    if inner.axis not in old or [before[axis] for axis in old] != [after[axis] for axis in new]:
        return None
    return _Ramp(inner.start, new[old.index(inner.axis)])


def _ramp_in(array: Array) -> _Ramp | None:
    if not array.size:
        return None
    start = int(array.flat[0])
    if (array == start).all():
        return _Ramp(start, None)
    for axis in _long_axes(array.shape):
        if (np.moveaxis(array, axis, -1) == start + np.arange(array.shape[axis])).all():
            return _Ramp(start, axis)
    return None


def _long_axes(shape: Shape) -> list[int]:
    """Those of another size than 1, counted from the end."""
    return [axis for axis, size in enumerate(shape, -len(shape)) if size != 1]
