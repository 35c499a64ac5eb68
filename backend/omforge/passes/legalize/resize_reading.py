"""What a Resize asks for, and whether the chip would sample the same way."""

from dataclasses import replace

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import at_most
from omforge.model.graphs import attribute, optional_input
from omforge.passes.editor import Editor
from omforge.passes.legalize.sampling import CROP, DEFAULT_CUBIC, Stretch

_ROI, _SCALES, SIZES = 1, 2, 3
# The three ways in which the chip picks a neighbour. It takes every other transform for the first.
CHIP_ROUNDING = {
    "asymmetric": "floor",
    "half_pixel": "round_prefer_ceil",
    "align_corners": "round_prefer_ceil",
}
_PROBE_SIZE = 3  # under a whole scale, the pattern of neighbours repeats from one element to the next


def sampling_fault(node: ir.Node, editor: Editor) -> tuple[str, bool]:
    """What atc would get wrong, if anything, and whether that is certain."""
    if len(node.inputs) <= _SCALES:
        return "", False
    if not is_nearest(node):
        return _unread_attribute(node, editor)
    if transform_of(node) == CROP:
        return "the roi of a nearest Resize", True
    if not is_image(node, editor):
        return "all axes but the last two of four", editor.facts(node.inputs[0]).rank is not None
    agrees = chip_agrees(node, editor, chip_transform(node))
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
    if transform_of(node) == CROP and attribute(node, "extrapolation_value") and roi is not None:
        least, most = editor.value_range(roi)
        if least < 0 or most > 1:
            return "extrapolation_value", editor.facts(roi).tensor is not None
    return "", False


def chip_agrees(node: ir.Node, editor: Editor, transform: str) -> bool | None:
    """Whether the chip, told this transform, picks the node's neighbours. None if that depends on the run."""
    if transform_of(node) == CROP:
        return False
    own = transform_of(node), rounding_of(node)
    chip = transform, CHIP_ROUNDING[transform]
    stretches = stretches_of(node, editor, probing="align_corners" not in (own[0], transform))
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


def stretches_of(node: ir.Node, editor: Editor, probing: bool = False) -> dict[int, Stretch] | None:
    """The axes that may change. With `probing`, an open size under a whole scale gets a stand-in."""
    before, after = (editor.facts(value).shape for value in (node.inputs[0], node.outputs[0]))
    scales, roi = (editor.facts(_operand(node, editor, port)).array for port in (_SCALES, _ROI))
    sizes, cropped = _operand(node, editor, SIZES), transform_of(node) == CROP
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
    if not keeps_aspect(node, editor):
        return {axis: s for axis, s in found.items() if s != Stretch(s.before, s.before, 1)}
    if (wanted := editor.facts(sizes).ints) is None or len(found) != len(axes):
        return None
    pick = min if attribute(node, "keep_aspect_ratio_policy") == "not_larger" else max
    common = pick(size / stretch.before for size, stretch in zip(wanted, found.values(), strict=True))
    return {axis: replace(stretch, scale=common) for axis, stretch in found.items()}


def _operand(node: ir.Node, editor: Editor, port: int) -> ir.Value | None:
    """Before opset 13, an empty tensor stands for an input that is left out."""
    value = optional_input(node, port)
    return None if editor.facts(value).size == 0 else value


def resized_axes(node: ir.Node, editor: Editor) -> set[int]:
    """The axes that are known to change."""
    if (scales := editor.facts(_operand(node, editor, _SCALES)).array) is not None:
        return set(np.flatnonzero(scales != 1).tolist())
    before, after = (editor.facts(value).shape or () for value in (node.inputs[0], node.outputs[0]))
    changes = (new - old for old, new in zip(before, after, strict=False))
    return {axis for axis, change in enumerate(changes) if at_most(1, change) or at_most(change, -1)}


def is_image(node: ir.Node, editor: Editor) -> bool:
    rank = editor.facts(node.inputs[0]).rank
    return rank == 4 and ("axes" in node.attributes or resized_axes(node, editor) <= {2, 3})


def is_nearest(node: ir.Node) -> bool:
    return attribute(node, "mode") in (None, "nearest")


def transform_of(node: ir.Node) -> str:
    return str(attribute(node, "coordinate_transformation_mode", "half_pixel"))


def rounding_of(node: ir.Node) -> str:
    return str(attribute(node, "nearest_mode", "round_prefer_floor"))


def chip_transform(node: ir.Node) -> str:
    transform = transform_of(node).removeprefix("pytorch_")
    return transform if transform in CHIP_ROUNDING else "asymmetric"


def has_policy(node: ir.Node) -> bool:
    return attribute(node, "keep_aspect_ratio_policy") not in (None, "stretch")


def keeps_aspect(node: ir.Node, editor: Editor) -> bool:
    return has_policy(node) and _operand(node, editor, SIZES) is not None
