"""Older forms of pools, samplers and recurrent layers."""

import math

import numpy as np

from omforge.model.limits import require_modest_table
from omforge.passes.common.windows import pads_of, pads_same, windows_of
from omforge.passes.editor import is_used
from omforge.passes.opset.draft import ConversionError, Draft, Steps, Values, steps
from omforge.passes.opset.forms import cut, dtype_of, fixed_ints, fixed_size, shape_of, swap_axes


def _undilated(draft: Draft) -> None:
    if set(draft.get("dilations", ())) <= {1}:
        draft.take("dilations")


def _dilated_average(draft: Draft) -> Values | None:
    """A depthwise Conv, where every window divides by the same count."""
    _undilated(draft)
    padded = any(draft.get("pads", ())) or pads_same(draft.node)
    counts_differ = draft.get("ceil_mode") or (padded and not draft.get("count_include_pad"))
    if "dilations" not in draft.attributes or counts_differ:
        return None
    editor, kernel = draft.editor, draft.get("kernel_shape")
    channels = fixed_size(editor, draft.data, 1, "number of channels")
    require_modest_table(channels * math.prod(kernel), "An AveragePool")
    weight = editor.constant(
        np.full((channels, 1, *kernel), 1 / math.prod(kernel)), dtype_of(editor, draft.data)
    )
    window = {name: draft.get(name) for name in ("auto_pad", "dilations", "kernel_shape", "pads", "strides")}
    return [editor.add("Conv", draft.data, weight, group=channels, **window)]


def _last_window(draft: Draft) -> None:
    """From 22 on, ceil_mode adds no window that would start past the end of the input."""
    if not draft.get("ceil_mode") or pads_same(draft.node):
        return
    editor = draft.editor
    windows = windows_of(draft.node, editor) or []
    for i, window in enumerate(windows):
        if window.after + window.stride <= window.span:
            continue
        end = window.before + fixed_size(editor, draft.data, 2 + i, "size that decides on its last window")
        last_start = math.ceil((end + window.after - window.span) / window.stride) * window.stride
        if last_start < end:
            continue
        # End the axis with the window before, so that there is nothing to round.
        overhang = last_start - window.stride + window.span - end
        if window.after:
            windows[i] = window._replace(after=max(overhang, 0))
            draft.set("pads", tuple(pads_of(windows)))
        if overhang < 0:
            if any(map(is_used, draft.node.outputs[1:])):
                raise ConversionError("It gives indices, and its last window starts past the input.")
            draft.inputs[0] = cut(editor, draft.data, 2 + i, 0, overhang)


def _roi_align(draft: Draft) -> None:
    if draft.take("coordinate_transformation_mode", "half_pixel") == "half_pixel":
        raise ConversionError("It uses half_pixel, and older opsets widen every box to a whole pixel.")


def _grid_sample(draft: Draft) -> None:
    if len(shape_of(draft.editor, draft.data)) != 4:
        raise ConversionError("It samples something other than a 2-D image.")
    if draft.get("mode") in ("linear", "cubic"):
        draft.set("mode", f"bi{draft.get('mode')}")


def _dft_axis(draft: Draft) -> None:
    [axis] = fixed_ints(draft.editor, draft.input(2), "axis") or [-2]
    draft.set("axis", axis % len(shape_of(draft.editor, draft.data)))
    draft.set_input(2, None)


def sequence_first(draft: Draft) -> None:
    """A recurrent layer with layout=1 has the batch first, in its data and in its states."""
    if not draft.take("layout"):
        return
    editor = draft.editor
    for index in (0, 5, 6):
        if (value := draft.input(index)) is not None:
            draft.inputs[index] = swap_axes(editor, value, 0, 1)
    draft.then_all(
        lambda values: [
            editor.add("Transpose", value, perm=[1, 0, 2] if index else [2, 0, 1, 3])
            for index, value in enumerate(values)
        ]
    )


LAYER_STEPS: Steps = {
    **steps(14, "GRU LSTM RNN", sequence_first),
    ("RoiAlign", 16): _roi_align,
    ("LpPool", 18): _undilated,
    ("AveragePool", 19): _dilated_average,
    ("DFT", 20): _dft_axis,
    ("GridSample", 20): _grid_sample,
    **steps(22, "AveragePool MaxPool", _last_window),
}
