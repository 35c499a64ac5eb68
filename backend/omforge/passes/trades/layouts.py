"""Operators that are slow along some axis, or that were wrapped in Transposes to reach another."""

from functools import partial

import onnx_ir as ir

from omforge.model.analysis.dims import low
from omforge.model.analysis.operands import TO_THE_END, pad_amounts, permutation
from omforge.model.graphs import attribute, given_inputs
from omforge.passes import build
from omforge.passes.common.channels import batch_norm_affine, constant_floats
from omforge.passes.common.fp16 import within_fp16
from omforge.passes.common.patterns import is_on_last_axis
from omforge.passes.common.sizes import along
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined
from omforge.passes.trades.offer import Offer, trade_rule

_SOFTMAXES = ("LogSoftmax", "Softmax")
_ANY_AXIS_SINCE = 13
_FLATTENS = Declined("Before opset 13, a Softmax takes in every axis from its own on.")
_SHORT_AXIS = 16
_MOST_REPEATS = 16


def _wrapped(editor: Editor, last: ir.Node, *operators: str) -> tuple[ir.Node, ir.Value, list[int]] | None:
    """For Transpose, one of `operators`, Transpose back: the middle node, the data, and the first order."""
    middle = editor.sole_producer(last.inputs[0], *operators)
    first = editor.producer(middle.inputs[0], "Transpose") if middle else None
    rank = editor.facts(last.inputs[0]).rank
    if middle is None or first is None or not rank:
        return None
    order = list(permutation(first, rank))
    is_undone = [order[axis] for axis in permutation(last, rank)] == list(range(rank))
    return (middle, given_inputs(first)[0], order) if is_undone else None


@trade_rule("softmax-in-place", "Transpose")
def softmax_in_place(node: ir.Node, editor: Editor) -> Offer:
    """Drops the Transposes round a Softmax, which then runs along the axis where the data lies."""
    if (found := _wrapped(editor, node, *_SOFTMAXES)) is None:
        return None
    softmax, data, order = found
    if editor.opset < _ANY_AXIS_SINCE:
        return _FLATTENS
    return editor.rebuild(softmax, [data], axis=order[attribute(softmax, "axis", -1)])[0]


@trade_rule("softmax-off-last-axis", *_SOFTMAXES)
def softmax_off_last_axis(node: ir.Node, editor: Editor) -> Offer:
    """Moves a Softmax over a short last axis to the axis before it, between two Transposes."""
    shape = editor.facts(node.inputs[0]).shape or ()
    rank = len(shape)
    if rank < 2 or not isinstance(shape[-1], int) or shape[-1] >= _SHORT_AXIS:
        return None
    if editor.opset < _ANY_AXIS_SINCE:
        return _FLATTENS
    if not is_on_last_axis(editor, node):
        return None
    swap = [*range(rank - 2), rank - 1, rank - 2]
    moved = editor.rebuild(node, [editor.add("Transpose", node.inputs[0], perm=swap)], axis=rank - 2)[0]
    return editor.add("Transpose", moved, perm=swap)


@trade_rule("batch-norm-in-place", "Transpose")
def batch_norm_in_place(node: ir.Node, editor: Editor) -> Offer:
    """Turns Transpose, BatchNormalization, Transpose into a Mul and an Add."""
    if (found := _wrapped(editor, node, "BatchNormalization")) is None:
        return None
    norm, data, order = found
    if (affine := batch_norm_affine(editor, norm)) is None:
        return None
    (scale, shift), (gain, bias) = affine, (constant_floats(editor, value) for value in norm.inputs[1:3])
    if not (within_fp16(scale, gain) and within_fp16(shift, bias)):
        return Declined("The scale or the shift would leave the range of float16.")
    shape, dtype = along(order[1], len(order), len(scale)), editor.facts(data).dtype
    scaled = editor.add("Mul", data, editor.constant(scale.reshape(shape), dtype))
    return editor.add("Add", scaled, editor.constant(shift.reshape(shape), dtype))


@trade_rule("pad-as-slices", "Pad")
def pad_as_slices(node: ir.Node, editor: Editor) -> Offer:
    """Turns a Pad that reflects or repeats the edge into a Concat of Slices along each padded axis."""
    mode, result = attribute(node, "mode", "constant"), given_inputs(node)[0]
    if mode not in ("edge", "reflect") or (amounts := pad_amounts(node, editor.facts)) is None:
        return None
    for axis, (size, (before, after)) in enumerate(
        zip(editor.facts(result).shape or (), amounts, strict=True)
    ):
        if not (isinstance(before, int) and isinstance(after, int)) or min(before, after) < 0:
            return None
        if not (widest := max(before, after)):
            continue
        cut = partial(build.slice_, editor, result, axes=[axis])
        if mode == "edge" and widest <= _MOST_REPEATS:
            front = [cut([0], [1])] * before if before else []
            back = [cut([-1], [TO_THE_END])] * after if after else []
        elif mode == "reflect" and widest < low(size):
            front = [cut([before], [0], steps=[-1])] if before else []
            back = [cut([-2], [-2 - after], steps=[-1])] if after else []
        else:
            return None
        result = editor.add("Concat", *front, result, *back, axis=axis)
    return result if editor.built else None
