"""What a node needs to mean the same in the next version of its operator."""

import numpy as np
import onnx_ir as ir

from omforge.passes import build
from omforge.passes.common.sizes import shaped_like
from omforge.passes.editor import is_used
from omforge.passes.opset.draft import ConversionError, Draft, Step, Steps, steps
from omforge.passes.opset.forms import dtype_of, shape_of, with_number
from omforge.passes.opset.history import LATE_REDUCTIONS, SOFTMAXES


def _to_inputs(*names: str, dtype: ir.DataType = ir.DataType.INT64) -> Step:
    def step(draft: Draft) -> None:
        for index, name in enumerate(names, 1):
            if (value := draft.take(name)) is not None:
                draft.set_input(index, draft.editor.constant(np.atleast_1d(value), dtype))

    return step


def _scalar_to_input(draft: Draft, name: str, index: int) -> None:
    if (number := draft.take(name)) is not None:
        with np.errstate(over="ignore"):  # a bound beyond float16 is infinite
            draft.set_input(index, draft.editor.constant(number, dtype_of(draft.editor, draft.data)))


def _clip(draft: Draft) -> None:
    _scalar_to_input(draft, "min", 1)
    _scalar_to_input(draft, "max", 2)


def _pad(draft: Draft) -> None:
    _to_inputs("pads")(draft)
    _scalar_to_input(draft, "value", 2)


def _softmax(draft: Draft) -> None:
    """Before 13 it works on all axes from `axis` on, as one."""
    editor, data, axis = draft.editor, draft.data, draft.get("axis", 1)
    shape = editor.facts(data).shape
    long_axes = [i for i in range(axis % len(shape), len(shape)) if shape[i] != 1] if shape else None
    if axis == -1:
        return
    if long_axes is not None and len(long_axes) <= 1:
        draft.set("axis", long_axes[0] if long_axes else axis)
        return
    draft.inputs[0] = editor.add("Flatten", data, axis=axis)
    draft.set("axis", 1)
    draft.then(lambda flat: shaped_like(editor, flat, data))


def _batch_norm_per_element(draft: Draft) -> None:
    if draft.take("spatial", 1):
        return
    _batch_norm_inference(draft)
    editor, data = draft.editor, draft.data
    parameters = [build.reshape(editor, value, [-1]) for value in draft.inputs[1:] if value is not None]
    draft.inputs = [editor.add("Flatten", data, axis=1), *parameters]
    draft.then(lambda flat: shaped_like(editor, flat, data))


def _batch_norm_inference(draft: Draft) -> None:
    if any(value.name for value in draft.node.outputs[1:]):
        raise ConversionError("It is in training mode.")
    draft.outputs = 1


def _dropout_mask(draft: Draft) -> None:
    """The mask used to have the type of the data."""
    editor = draft.editor
    if any(map(is_used, draft.node.outputs[1:])):
        dtype = dtype_of(editor, draft.data)
        draft.then_all(lambda values: [values[0], build.cast(editor, values[1], dtype)])
    else:
        draft.outputs = 1


def _dropout_ratio(draft: Draft) -> None:
    draft.take("ratio")  # it has no effect outside training


def _upsample(draft: Draft) -> None:
    draft.op_type = "Resize"
    if draft.get("mode") == "bilinear":
        draft.set("mode", "linear")


def _resize_coordinates(draft: Draft) -> None:
    """Version 10 names no rounding. Runtimes round down on an axis that grows, and up on one that shrinks."""
    editor, scales = draft.editor, draft.inputs[1]
    assert scales is not None
    no_region = editor.constant([], ir.DataType.FLOAT)
    draft.set("coordinate_transformation_mode", "asymmetric")
    if draft.get("mode", "nearest") == "nearest":
        least, most = editor.value_range(scales)
        grows = least >= 1 or draft.node.op_type == "Upsample"
        if not grows and most > 1:
            shrinking = (draft.data, no_region, with_number(editor, "Min", scales, 1))
            draft.inputs[0] = editor.add("Resize", *shrinking, **draft.attributes, nearest_mode="ceil")
            scales, grows = with_number(editor, "Max", scales, 1), True
        draft.set("nearest_mode", "floor" if grows else "ceil")
    draft.inputs[1:] = [no_region, scales]


def _resize_optional_inputs(draft: Draft) -> None:
    if draft.get("coordinate_transformation_mode") == "tf_half_pixel_for_nn":
        raise ConversionError("The mode tf_half_pixel_for_nn was removed in opset 13.")
    if draft.input(3) is not None and draft.editor.facts(draft.input(2)).size == 0:
        draft.set_input(2, None)


def _scatter(draft: Draft) -> None:
    draft.op_type = "ScatterElements"


def _split_count(draft: Draft) -> None:
    if draft.input(1) is None:
        draft.set("num_outputs", draft.outputs)


def _roi_align(draft: Draft) -> None:
    draft.set("coordinate_transformation_mode", "output_half_pixel")


def _grid_sample(draft: Draft) -> None:
    draft.set("mode", draft.get("mode", "bilinear").removeprefix("bi"))


def _dft_axis(draft: Draft) -> None:
    draft.set_input(2, draft.editor.constant(draft.take("axis", 1) % len(shape_of(draft.editor, draft.data))))


UPWARD: Steps = {
    ("BatchNormalization", 9): _batch_norm_per_element,
    ("Upsample", 9): _to_inputs("scales", dtype=ir.DataType.FLOAT),
    ("Dropout", 10): _dropout_mask,
    ("Slice", 10): _to_inputs("starts", "ends", "axes"),
    ("TopK", 10): _to_inputs("k"),
    ("Upsample", 10): _upsample,
    ("Clip", 11): _clip,
    ("Pad", 11): _pad,
    ("Resize", 11): _resize_coordinates,
    ("Scatter", 11): _scatter,
    ("Dropout", 12): _dropout_ratio,
    **steps(13, SOFTMAXES, _softmax),
    **steps(13, "ReduceSum Squeeze Unsqueeze", _to_inputs("axes")),
    ("Resize", 13): _resize_optional_inputs,
    ("Split", 13): _to_inputs("split"),
    ("BatchNormalization", 14): _batch_norm_inference,
    ("RoiAlign", 16): _roi_align,
    **steps(18, LATE_REDUCTIONS, _to_inputs("axes")),
    ("Split", 18): _split_count,
    ("DFT", 20): _dft_axis,
    ("GridSample", 20): _grid_sample,
}
