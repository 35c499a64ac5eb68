"""Older forms of the operators that cut, pad, reshape and reduce."""

from itertools import pairwise

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import floor_divide, high, low
from omforge.model.analysis.operands import TO_THE_END
from omforge.passes import build
from omforge.passes.common.sizes import axis_size
from omforge.passes.common.substitutes import (
    for_every_axis,
    mirrored_index,
    resize_inputs_for_every_axis,
    reversed_axis,
)
from omforge.passes.opset.draft import ConversionError, Draft, Steps, Values, steps
from omforge.passes.opset.forms import cut, dtype_of, fixed_ints, fixed_size, shape_of, swap_axes, with_number
from omforge.passes.opset.history import LATE_REDUCTIONS, SOFTMAXES


def _axes_to_attribute(draft: Draft) -> None:
    given = draft.input(1)
    if draft.editor.facts(given).size != 0 and (axes := fixed_ints(draft.editor, given, "axes")):
        draft.set("axes", axes)
    del draft.inputs[1:]


def _reduction(draft: Draft) -> None:
    _axes_to_attribute(draft)
    if draft.take("noop_with_empty_axes") and "axes" not in draft.attributes:
        # Reducing a new axis of 1 keeps the rest of the operator, such as the square in ReduceSumSquare.
        draft.inputs[0] = build.unsqueeze(draft.editor, draft.data, [0])
        draft.attributes.update(axes=[0], keepdims=0)


def _softmax(draft: Draft) -> None:
    """Before 13 it works on all axes from `axis` on, so the axis must come last."""
    editor, axis = draft.editor, draft.get("axis", -1)
    if axis != -1:
        shape = shape_of(editor, draft.data)
        if any(size != 1 for size in shape[axis % len(shape) + 1 :]):
            draft.inputs[0] = swap_axes(editor, draft.data, axis, -1)
            draft.then(lambda result: swap_axes(editor, result, axis, -1))
            draft.set("axis", len(shape) - 1)
            return
    draft.set("axis", axis)


def _last_index(draft: Draft) -> None:
    if not draft.take("select_last_index"):
        return
    editor, data, axis = draft.editor, draft.data, draft.get("axis", 0)
    draft.inputs[0] = reversed_axis(editor, data, axis)
    draft.then(lambda index: mirrored_index(editor, index, data, axis))


def _split_count(draft: Draft) -> None:
    """From 18 on the last piece may be shorter."""
    editor, count, axis = draft.editor, draft.take("num_outputs"), draft.get("axis", 0)
    if count is None:
        return
    size = shape_of(editor, draft.data)[axis]
    if floor_divide(size, count) * count == size:
        return
    total = build.reshape(editor, axis_size(editor, draft.data, axis), [1])
    piece = with_number(editor, "Div", with_number(editor, "Add", total, count - 1), count)
    rest = editor.add("Sub", total, with_number(editor, "Mul", piece, count - 1))
    draft.set_input(1, editor.add("Concat", *[piece] * (count - 1), rest, axis=0))


def _split_sizes(draft: Draft) -> Values | None:
    editor, sizes = draft.editor, draft.input(1)
    del draft.inputs[1:]
    if sizes is None:
        return None
    if (fixed := editor.facts(sizes).ints) is not None:
        draft.set("split", fixed)
        return None
    bounds, axes = [editor.constant([0])], editor.constant([draft.get("axis", 0)])
    for index in range(draft.outputs):
        bounds.append(editor.add("Add", bounds[-1], cut(editor, sizes, 0, index, index + 1)))
    return [editor.add("Slice", draft.data, start, end, axes) for start, end in pairwise(bounds)]


def _reshape(draft: Draft) -> Values | None:
    """Without allowzero, a 0 in the target copies the input's size."""
    if not draft.take("allowzero"):
        return None
    editor, result = draft.editor, draft.editor.facts(draft.node.outputs[0])
    shape, target = editor.facts(draft.data).shape, editor.facts(draft.input(1)).dims
    if shape is not None and all(low(size) > 0 for size in shape):
        return None
    if target is not None and all(
        low(size) > 0 or high(size) < 0 or (size,) == (shape or ())[axis : axis + 1]
        for axis, size in enumerate(target)
    ):
        return None
    if result.size == 0 and result.static_shape:
        return [editor.constant(np.zeros(result.static_shape), dtype_of(editor, draft.data))]
    raise ConversionError("It has allowzero set, and a size in its target may be 0.")


def _shape_range(draft: Draft) -> None:
    start, end = draft.take("start", 0), draft.take("end", TO_THE_END)
    if (start, end) != (0, TO_THE_END):
        draft.then(lambda shape: cut(draft.editor, shape, 0, start, end))


def _pad_axes(draft: Draft) -> None:
    editor, pads = draft.editor, draft.input(1)
    if pads is not None and (axes := fixed_ints(editor, draft.input(3), "axes")):
        rank = len(shape_of(editor, draft.data))
        zeros = editor.constant([0] * 2 * rank)
        draft.inputs[1] = for_every_axis(editor, pads, axes, zeros, rank)
    draft.set_input(3, None)


def _pad_wrap(draft: Draft) -> Values | None:
    if draft.get("mode") != "wrap":
        return None
    _pad_axes(draft)
    editor, value = draft.editor, draft.data
    pads, shape = fixed_ints(editor, draft.input(1), "pads"), shape_of(editor, value)
    if min(pads, default=0) < 0:
        raise ConversionError("It both wraps and crops.")
    for axis, (before, after) in enumerate(zip(pads, pads[len(shape) :], strict=False)):
        if max(before, after) > low(shape[axis]):
            size = axis_size(editor, value, axis)
            bounds = editor.constant(-before), with_number(editor, "Add", size, after), editor.constant(1)
            indices = editor.add("Mod", editor.add("Range", *bounds), size)
            value = editor.add("Gather", value, indices, axis=axis)
        elif before or after:
            head = [cut(editor, value, axis, -before, TO_THE_END)] if before else []
            tail = [cut(editor, value, axis, 0, after)] if after else []
            value = editor.add("Concat", *head, value, *tail, axis=axis)
    return [value]


def _resize_required_inputs(draft: Draft) -> None:
    for index in (1, 2):
        if draft.input(index) is None:
            draft.set_input(index, draft.editor.constant([], ir.DataType.FLOAT))


def _resize_axes(draft: Draft) -> None:
    editor = draft.editor
    if draft.get("mode", "nearest") == "nearest":
        draft.take("antialias")
    if draft.input(3) is None:
        draft.take("keep_aspect_ratio_policy")
    if axes := draft.take("axes"):
        rank = len(shape_of(editor, draft.data))
        draft.inputs = resize_inputs_for_every_axis(editor, draft.inputs, axes, rank)


def _resize_symmetric(draft: Draft) -> None:
    """It is half_pixel, moved by what is lost when a scaled length is rounded down."""
    if draft.get("coordinate_transformation_mode") != "half_pixel_symmetric":
        return
    editor = draft.editor
    if draft.input(3) is None:
        scales = editor.facts(draft.input(2)).array
        if scales is not None and scales.ndim != 1:
            raise ConversionError("Its scales are not a list.")
        whole = scales is not None and all(
            scale.is_integer() or (scale * fixed_size(editor, draft.data, axis, "length")).is_integer()
            for axis, scale in zip(draft.get("axes") or range(scales.size), scales.tolist(), strict=True)
        )
    else:
        whole = draft.get("keep_aspect_ratio_policy", "stretch") == "stretch"
    if not whole:
        raise ConversionError("It uses half_pixel_symmetric, and a scaled length may not be a whole number.")
    draft.set("coordinate_transformation_mode", "half_pixel")


def _fill(draft: Draft) -> Values | None:
    tensor, editor = draft.get("value"), draft.editor
    if tensor is None or tensor.dtype != ir.DataType.BFLOAT16:
        return None
    return [editor.add("Expand", editor.constant(tensor.numpy().reshape(()), tensor.dtype), draft.data)]


LAYOUT_STEPS: Steps = {
    **steps(12, "ArgMax ArgMin", _last_index),
    **steps(13, SOFTMAXES, _softmax),
    **steps(13, "Squeeze Unsqueeze", _axes_to_attribute),
    ("ReduceSum", 13): _reduction,
    ("Resize", 13): _resize_required_inputs,
    ("Split", 13): _split_sizes,
    ("Reshape", 14): _reshape,
    ("Shape", 15): _shape_range,
    **steps(18, LATE_REDUCTIONS, _reduction),
    ("Pad", 18): _pad_axes,
    ("Resize", 18): _resize_axes,
    ("Split", 18): _split_count,
    ("Pad", 19): _pad_wrap,
    ("Resize", 19): _resize_symmetric,
    ("ConstantOfShape", 20): _fill,
}
