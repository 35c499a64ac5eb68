"""atc reads only a Resize's mode and coordinate transform, so the rest must go without saying."""

from dataclasses import replace

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import at_most
from omforge.model.analysis.facts import is_float
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.legalize.plain_forms import UNKNOWN_RANK
from omforge.passes.legalize.sampling import CROP, DEFAULT_CUBIC, Stretch
from omforge.passes.legalize.sizes import along, axis_size, count_up
from omforge.passes.rule import Declined, Outcome, rule

_ROI, _SCALES, _SIZES = 1, 2, 3
# The three ways in which the chip picks a neighbour. It takes every other transform for the first.
_CHIP_ROUNDING = {
    "asymmetric": "floor",
    "half_pixel": "round_prefer_ceil",
    "align_corners": "round_prefer_ceil",
}
_PROBE_SIZE = 3  # under a whole scale, the pattern of neighbours repeats from one element to the next
_OPEN = Declined("Its sizes or scales are known only at run time.")


@rule("spell-resize-axes", "Resize")
def spell_resize_axes(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a Resize sizes or scales for every axis, in place of axes and keep_aspect_ratio_policy."""
    rank, axes = editor.facts(node.inputs[0]).rank, attribute(node, "axes")
    if _keeps_aspect(node, editor):
        if (stretches := _stretches(node, editor)) is None:
            return _OPEN
        if any(stretch.is_rounded for stretch in stretches.values()):
            return _sampled(node, editor, stretches)
        sizes = editor.constant([stretch.after for stretch in stretches.values()])
        inputs = [*node.inputs[:_SIZES], sizes]
        return editor.rebuild(node, inputs, keep_aspect_ratio_policy=None)
    if axes is None:
        return editor.rebuild(node, keep_aspect_ratio_policy=None) if _has_policy(node) else None
    if rank is None:
        return UNKNOWN_RANK
    inputs = _spread(node, editor, given_inputs(node)[0], [axis % rank for axis in axes], rank)
    return editor.rebuild(node, inputs, axes=None, keep_aspect_ratio_policy=None)


@rule("mend-resize-sampling", "Resize")
def mend_resize_sampling(node: ir.Node, editor: Editor) -> Outcome:
    """Respells a Resize that atc would sample differently, or replaces it by Gathers."""
    if "axes" in node.attributes or _has_policy(node) or not any(sampling_fault(node, editor)):
        return None
    data, stretches = given_inputs(node)[0], _stretches(node, editor)
    if _is_nearest(node) and editor.facts(data).rank == 3 and _resized_axes(node, editor) <= {2}:
        inputs = _spread(node, editor, build.unsqueeze(editor, data, [2]), [0, 1, 3], 4)
        return build.squeeze(editor, editor.rebuild(node, inputs)[0], [2])
    # Under a rounded scale ONNX and the chip read one spelling differently, so no other would suit both.
    if (
        _is_nearest(node)
        and _is_image(node, editor)
        and not any(s.is_rounded for s in (stretches or {}).values())
    ):
        for transform, rounding in _CHIP_ROUNDING.items():
            if _chip_agrees(node, editor, transform):
                return editor.rebuild(node, coordinate_transformation_mode=transform, nearest_mode=rounding)
    return _repeated(node, editor) if stretches is None else _sampled(node, editor, stretches)


@rule("resize-nearest", "Resize", lossy=True)
def resize_nearest(node: ir.Node, editor: Editor) -> Outcome:
    """Turns linear and cubic Resize into nearest, which is faster and coarser."""
    if _is_nearest(node) or _transform(node) == CROP:
        return None
    transform = _chip_transform(node)
    unread = dict.fromkeys(("antialias", "cubic_coeff_a", "exclude_outside"))
    return editor.rebuild(
        node,
        mode="nearest",
        coordinate_transformation_mode=transform,
        nearest_mode=_CHIP_ROUNDING[transform],
        **unread,
    )


def sampling_fault(node: ir.Node, editor: Editor) -> tuple[str, bool]:
    """What atc would get wrong, if anything, and whether that is certain."""
    if len(node.inputs) <= _SCALES:
        return "", False
    if not _is_nearest(node):
        return _unread_attribute(node, editor)
    if _transform(node) == CROP:
        return "the roi of a nearest Resize", True
    if not _is_image(node, editor):
        return "all axes but the last two of four", editor.facts(node.inputs[0]).rank is not None
    agrees = _chip_agrees(node, editor, _chip_transform(node))
    return ("" if agrees else "the way of rounding to a neighbour"), agrees is False


def _unread_attribute(node: ir.Node, editor: Editor) -> tuple[str, bool]:
    cubic = attribute(node, "mode") == "cubic"
    if attribute(node, "antialias"):
        before, after = (editor.facts(value).shape for value in (node.inputs[0], node.outputs[0]))
        if not (before and after and all(map(at_most, before, after))):
            return "antialias", bool(before and after and any(map(at_most, (a + 1 for a in after), before)))
    if cubic and attribute(node, "cubic_coeff_a", DEFAULT_CUBIC) != DEFAULT_CUBIC:
        return "cubic_coeff_a", True
    if cubic and attribute(node, "exclude_outside"):
        return "exclude_outside", True
    roi = _operand(node, editor, _ROI)
    if _transform(node) == CROP and attribute(node, "extrapolation_value") and roi is not None:
        least, most = editor.value_range(roi)
        if least < 0 or most > 1:
            return "extrapolation_value", editor.facts(roi).tensor is not None
    return "", False


def _chip_agrees(node: ir.Node, editor: Editor, transform: str) -> bool | None:
    """Whether the chip, told this transform, picks the node's neighbours. None if that depends on the run."""
    if _transform(node) == CROP:
        return False
    own = _transform(node), _rounding(node)
    chip = transform, _CHIP_ROUNDING[transform]
    stretches = _stretches(node, editor, probing="align_corners" not in (own[0], transform))
    if stretches is None:
        # The chip is given sizes, so it cannot know that a fractional scale was rounded.
        scales = editor.facts(_operand(node, editor, _SCALES)).array
        rounded = scales is not None and transform != "align_corners" and bool((scales % 1).any())
        return True if own == chip and not rounded else None
    return all(
        np.array_equal(
            stretch.nearest(*own), replace(stretch, scale=stretch.after / stretch.before).nearest(*chip)
        )
        for stretch in stretches.values()
    )


def _stretches(node: ir.Node, editor: Editor, probing: bool = False) -> dict[int, Stretch] | None:
    """The axes that may change. With `probing`, an open size under a whole scale gets a stand-in."""
    before, after = (editor.facts(value).shape for value in (node.inputs[0], node.outputs[0]))
    scales, roi = (editor.facts(_operand(node, editor, port)).array for port in (_SCALES, _ROI))
    sizes, cropped = _operand(node, editor, _SIZES), _transform(node) == CROP
    if not before or not after or (sizes is None and scales is None) or (cropped and roi is None):
        return None
    axes = [axis % len(before) for axis in attribute(node, "axes", range(len(before)))]
    found = {}
    for place, axis in enumerate(axes):
        old, new, scale = before[axis], after[axis], None if scales is None else float(scales[place])
        box = (float(roi[place]), float(roi[place + len(axes)])) if cropped and roi is not None else (0, 1)
        if isinstance(old, int) and isinstance(new, int) and old and new:
            found[axis] = Stretch(old, new, scale or new / old, box)
            continue
        factor = scale or next((whole for whole in range(1, 17) if old * whole == new), 0.5)
        if factor % 1 or box != (0, 1) or (factor != 1 and not probing):
            return None
        if factor != 1:
            found[axis] = Stretch(_PROBE_SIZE, _PROBE_SIZE * int(factor), factor)
    if not _keeps_aspect(node, editor):
        return {axis: s for axis, s in found.items() if s != Stretch(s.before, s.before, 1)}
    if (wanted := editor.facts(sizes).ints) is None or len(found) != len(axes):
        return None
    pick = min if attribute(node, "keep_aspect_ratio_policy") == "not_larger" else max
    common = pick(size / stretch.before for size, stretch in zip(wanted, found.values(), strict=True))
    return {axis: replace(stretch, scale=common) for axis, stretch in found.items()}


def _sampled(node: ir.Node, editor: Editor, stretches: dict[int, Stretch]) -> Outcome:
    data, transform = given_inputs(node)[0], _transform(node)
    dtype, rank = editor.facts(data).dtype, editor.facts(data).rank or 0
    if not _is_nearest(node) and not is_float(dtype):
        return Declined("It interpolates integers, which each runtime rounds in its own way.")
    for axis, stretch in stretches.items():
        if _is_nearest(node):
            picked = stretch.nearest(transform, _rounding(node))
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
    data, transform = given_inputs(node)[0], _transform(node)
    stretches = _stretches(node, editor, probing=True)
    if stretches is None or not _is_nearest(node) or transform in (CROP, "align_corners"):
        return _OPEN
    for axis, stretch in stretches.items():
        picked = stretch.nearest(transform, _rounding(node))
        if stretch.scale % 1 or not np.array_equal(picked, np.arange(stretch.after) // stretch.scale):
            return _OPEN
        times = editor.constant(int(stretch.scale))
        steps = count_up(editor, editor.add("Mul", axis_size(editor, given_inputs(node)[0], axis), times))
        data = editor.add("Gather", data, editor.add("Div", steps, times), axis=axis)
    return data


def _spread(
    node: ir.Node, editor: Editor, data: ir.Value, axes: list[int], rank: int
) -> list[ir.Value | None]:
    """The node's inputs for `data`: their entries go to `axes`, and the other axes are left as they are."""
    count = len(axes)

    def entries(offset: int, others: list[int]) -> list[int]:
        return [offset + axes.index(axis) if axis in axes else others[axis] for axis in range(rank)]

    inputs = [data, *node.inputs[1:]]
    for port in (_ROI, _SCALES, _SIZES):
        if (given := _operand(node, editor, port)) is None:
            continue
        if port == _SIZES:
            rest, order = editor.add("Shape", data), entries(0, list(range(count, count + rank)))
        elif port == _SCALES:
            rest, order = editor.constant([1], ir.DataType.FLOAT), entries(0, [count] * rank)
        else:
            rest = editor.constant([0, 1], editor.facts(given).dtype)
            order = entries(0, [2 * count] * rank) + entries(count, [2 * count + 1] * rank)
        inputs[port] = editor.add("Gather", editor.add("Concat", given, rest, axis=0), editor.constant(order))
    return inputs


def _operand(node: ir.Node, editor: Editor, port: int) -> ir.Value | None:
    """Before opset 13, an empty tensor stands for an input that is left out."""
    value = optional_input(node, port)
    return None if editor.facts(value).size == 0 else value


def _resized_axes(node: ir.Node, editor: Editor) -> set[int]:
    """The axes that are known to change."""
    if (scales := editor.facts(_operand(node, editor, _SCALES)).array) is not None:
        return set(np.flatnonzero(scales != 1).tolist())
    before, after = (editor.facts(value).shape or () for value in (node.inputs[0], node.outputs[0]))
    changes = (new - old for old, new in zip(before, after, strict=False))
    return {axis for axis, change in enumerate(changes) if at_most(1, change) or at_most(change, -1)}


def _is_image(node: ir.Node, editor: Editor) -> bool:
    rank = editor.facts(node.inputs[0]).rank
    return rank == 4 and ("axes" in node.attributes or _resized_axes(node, editor) <= {2, 3})


def _is_nearest(node: ir.Node) -> bool:
    return attribute(node, "mode") in (None, "nearest")


def _transform(node: ir.Node) -> str:
    return str(attribute(node, "coordinate_transformation_mode", "half_pixel"))


def _rounding(node: ir.Node) -> str:
    return str(attribute(node, "nearest_mode", "round_prefer_floor"))


def _chip_transform(node: ir.Node) -> str:
    transform = _transform(node).removeprefix("pytorch_")
    return transform if transform in _CHIP_ROUNDING else "asymmetric"


def _has_policy(node: ir.Node) -> bool:
    return attribute(node, "keep_aspect_ratio_policy") not in (None, "stretch")


def _keeps_aspect(node: ir.Node, editor: Editor) -> bool:
    return _has_policy(node) and _operand(node, editor, _SIZES) is not None
