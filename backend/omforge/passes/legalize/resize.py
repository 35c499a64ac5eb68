"""atc reads only a Resize's mode and coordinate transform, so the rest must go without saying."""

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.graphs import attribute, given_inputs
from omforge.passes import build
from omforge.passes.common.sizes import UNKNOWN_RANK, along, axis_size, count_up
from omforge.passes.common.substitutes import resize_inputs_for_every_axis
from omforge.passes.editor import Editor
from omforge.passes.legalize.resize_reading import (
    CHIP_ROUNDING,
    SIZES,
    chip_agrees,
    chip_transform,
    has_policy,
    is_image,
    is_nearest,
    keeps_aspect,
    resized_axes,
    rounding_of,
    sampling_fault,
    stretches_of,
    transform_of,
)
from omforge.passes.legalize.sampling import CROP, DEFAULT_CUBIC, Stretch
from omforge.passes.rule import Declined, Outcome, rule

_OPEN = Declined("Its sizes or scales are known only at run time.")


@rule("spell-resize-axes", "Resize")
def spell_resize_axes(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a Resize sizes or scales for every axis, in place of axes and keep_aspect_ratio_policy."""
    rank, axes = editor.facts(node.inputs[0]).rank, attribute(node, "axes")
    if keeps_aspect(node, editor):
        if (stretches := stretches_of(node, editor)) is None:
            return _OPEN
        if any(stretch.is_rounded for stretch in stretches.values()):
            return _sampled(node, editor, stretches)
        sizes = editor.constant([stretch.after for stretch in stretches.values()])
        inputs = [*node.inputs[:SIZES], sizes]
        return editor.rebuild(node, inputs, keep_aspect_ratio_policy=None)
    if axes is None:
        return editor.rebuild(node, keep_aspect_ratio_policy=None) if has_policy(node) else None
    if rank is None:
        return UNKNOWN_RANK
    inputs = resize_inputs_for_every_axis(editor, node.inputs, axes, rank)
    return editor.rebuild(node, inputs, axes=None, keep_aspect_ratio_policy=None)


@rule("mend-resize-sampling", "Resize")
def mend_resize_sampling(node: ir.Node, editor: Editor) -> Outcome:
    """Respells a Resize that atc would sample differently, or replaces it by Gathers."""
    if "axes" in node.attributes or has_policy(node) or not any(sampling_fault(node, editor)):
        return None
    data, stretches = given_inputs(node)[0], stretches_of(node, editor)
    if is_nearest(node) and editor.facts(data).rank == 3 and resized_axes(node, editor) <= {2}:
        image = build.unsqueeze(editor, data, [2])
        inputs = resize_inputs_for_every_axis(editor, [image, *node.inputs[1:]], [0, 1, 3], 4)
        return build.squeeze(editor, editor.rebuild(node, inputs)[0], [2])
    # Under a rounded scale ONNX and the chip read one spelling differently, so no other would suit both.
    if (
        is_nearest(node)
        and is_image(node, editor)
        and not any(s.is_rounded for s in (stretches or {}).values())
    ):
        for transform, rounding in CHIP_ROUNDING.items():
            if chip_agrees(node, editor, transform):
                return editor.rebuild(node, coordinate_transformation_mode=transform, nearest_mode=rounding)
    return _repeated(node, editor) if stretches is None else _sampled(node, editor, stretches)


@rule("resize-nearest", "Resize", lossy=True)
def resize_nearest(node: ir.Node, editor: Editor) -> Outcome:
    """Turns linear and cubic Resize into nearest, which is faster and coarser."""
    if is_nearest(node) or transform_of(node) == CROP:
        return None
    transform = chip_transform(node)
    unread = dict.fromkeys(("antialias", "cubic_coeff_a", "exclude_outside"))
    return editor.rebuild(
        node,
        mode="nearest",
        coordinate_transformation_mode=transform,
        nearest_mode=CHIP_ROUNDING[transform],
        **unread,
    )


def _sampled(node: ir.Node, editor: Editor, stretches: dict[int, Stretch]) -> Outcome:
    data, transform = given_inputs(node)[0], transform_of(node)
    dtype, rank = editor.facts(data).dtype, editor.facts(data).rank or 0
    if not is_nearest(node) and not is_float(dtype):
        return Declined("It interpolates integers, which each runtime rounds in its own way.")
    for axis, stretch in stretches.items():
        if is_nearest(node):
            picked = stretch.nearest(transform, rounding_of(node))
            data = editor.add("Gather", data, editor.constant(picked), axis=axis)
            continue
        cubic = (
            attribute(node, "cubic_coeff_a", DEFAULT_CUBIC) if attribute(node, "mode") == "cubic" else None
        )
        flags = (bool(attribute(node, name)) for name in ("antialias", "exclude_outside"))
        indices, weights = stretch.taps(transform, cubic, *flags)
        taps = editor.add("Gather", data, editor.constant(indices), axis=axis)
        factors = editor.constant(weights.reshape(along(axis, rank + 1, *weights.shape)), dtype)
        data = build.reduce(editor, "ReduceSum", editor.add("Mul", taps, factors), [axis + 1], keepdims=0)
    for axis, stretch in stretches.items() if transform == CROP else ():
        places = stretch.coordinates(CROP).reshape(along(axis, rank, -1))
        if (outside := (places < 0) | (places > stretch.before - 1)).any():
            fill = build.scalar_like(editor, attribute(node, "extrapolation_value", 0), data)
            data = editor.add("Where", editor.constant(outside), fill, data)
    return data


def _repeated(node: ir.Node, editor: Editor) -> Outcome:
    """At open sizes, for the usual nearest Resize, which only repeats each element."""
    data, transform = given_inputs(node)[0], transform_of(node)
    stretches = stretches_of(node, editor, probing=True)
    if stretches is None or not is_nearest(node) or transform in (CROP, "align_corners"):
        return _OPEN
    for axis, stretch in stretches.items():
        picked = stretch.nearest(transform, rounding_of(node))
        if stretch.scale % 1 or not np.array_equal(picked, np.arange(stretch.after) // stretch.scale):
            return _OPEN
        times = editor.constant(int(stretch.scale))
        steps = count_up(editor, editor.add("Mul", axis_size(editor, given_inputs(node)[0], axis), times))
        data = editor.add("Gather", data, editor.add("Div", steps, times), axis=axis)
    return data
