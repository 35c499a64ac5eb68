"""Convolutions whose kernel or input is too long for the chip to tile well, as in audio models.

No figure is published for what that costs, so the plan sees no gain in these and the user has to ask.
"""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import high
from omforge.model.analysis.operands import TO_THE_END
from omforge.model.graphs import attribute, given_inputs, optional_input, use_count
from omforge.passes import build
from omforge.passes.common.windows import pads_same
from omforge.passes.editor import Editor
from omforge.passes.trades.offer import Offer, trade_rule
from omforge.passes.trades.products import SHARED_WEIGHT

_LONGEST_KERNEL = 255
_MOST_PARTS = 32
_WIDE = 4096


def _fixed_filter(editor: Editor, node: ir.Node) -> tuple[int, ...] | None:
    known = editor.facts(node.inputs[1])
    is_plain = known.tensor is not None and not pads_same(node)
    return known.static_shape if is_plain else None


@trade_rule("split-long-kernel", "Conv", opt_in=True)
def split_long_kernel(node: ir.Node, editor: Editor) -> Offer:
    """Turns a convolution with a very long kernel into a sum of shorter ones on shifted slices."""
    shape = _fixed_filter(editor, node)
    if shape is None or not _LONGEST_KERNEL < (length := max(shape[2:])) <= _LONGEST_KERNEL * _MOST_PARTS:
        return None
    data, weight = given_inputs(node)[:2]
    if use_count(weight) > 1:
        return SHARED_WEIGHT
    spatial, axis = len(shape) - 2, shape.index(length, 2)
    dilation = attribute(node, "dilations", [1] * spatial)[axis - 2]
    pads = list(attribute(node, "pads", [0] * 2 * spatial))
    if pads[axis - 2] or pads[axis - 2 + spatial]:
        amounts = [0] * 2 * len(shape)
        amounts[axis], amounts[axis + len(shape)] = pads[axis - 2 :: spatial]
        data = editor.add("Pad", data, editor.constant(amounts))
        pads[axis - 2 :: spatial] = 0, 0
    parts: list[ir.Value] = []
    for taps in np.array_split(np.arange(length), -(-length // _LONGEST_KERNEL)):
        start, later = int(taps[0]), length - 1 - int(taps[-1])
        window = build.slice_(editor, data, [start * dilation], [-later * dilation or TO_THE_END], [axis])
        part_shape = (*shape[:axis], len(taps), *shape[axis + 1 :])
        part = editor.derived(partial(np.take, indices=taps, axis=axis), [weight], part_shape)
        inputs = [window, part, None if start else optional_input(node, 2)]
        parts += editor.rebuild(node, inputs, kernel_shape=part_shape[2:], pads=pads, auto_pad=None)
    return reduce(partial(editor.add, "Add"), parts)


@trade_rule("transpose-wide-conv", "Conv", opt_in=True)
def transpose_wide_conv(node: ir.Node, editor: Editor) -> Offer:
    """Swaps height and width round a convolution on a very wide input, as the chip tiles by rows."""
    sizes = editor.facts(node.inputs[0]).shape or ()
    if len(sizes) != 4 or not high(sizes[2]) < _WIDE <= high(sizes[3]):
        return None
    if (shape := _fixed_filter(editor, node)) is None:
        return None
    data, weight = given_inputs(node)[:2]
    if use_count(weight) > 1:
        return SHARED_WEIGHT
    swap = (0, 1, 3, 2)
    filters = editor.derived(lambda array: array.transpose(swap), [weight], (*shape[:2], shape[3], shape[2]))
    windows = {
        name: _swapped(attribute(node, name))
        for name in ("dilations", "kernel_shape", "pads", "strides")
        if name in node.attributes
    }
    inputs = [editor.add("Transpose", data, perm=swap), filters, optional_input(node, 2)]
    return editor.add("Transpose", editor.rebuild(node, inputs, **windows)[0], perm=swap)


def _swapped(pairs: Sequence[int]) -> list[int]:
    return [pairs[index ^ 1] for index in range(len(pairs))]
