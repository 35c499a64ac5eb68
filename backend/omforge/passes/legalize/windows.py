"""Kernel shapes and SAME padding, spelled out where atc does not work them out."""

import onnx_ir as ir

from omforge.model.graphs import attribute, given_inputs
from omforge.passes import build
from omforge.passes.common.sizes import axis_size
from omforge.passes.common.windows import Window, pads_same, windows_of
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule

_OPEN_KERNEL = Declined("The shape of its weight is known only at run time.")


@rule("spell-kernel-shape", "Conv", "ConvTranspose")
def spell_kernel_shape(node: ir.Node, editor: Editor) -> Outcome:
    """Writes out a convolution's kernel_shape, from which atc takes its rank."""
    if "kernel_shape" in node.attributes:
        return None
    if windows := windows_of(node, editor):
        return editor.rebuild(node, kernel_shape=[window.size for window in windows])
    rank = editor.facts(node.inputs[0]).rank
    if node.op_type == "Conv" and rank and "strides" not in node.attributes:
        return editor.rebuild(node, strides=[1] * (rank - 2))
    return _OPEN_KERNEL


@rule("spell-same-pads", "Conv", "ConvTranspose", "AveragePool", "MaxPool")
def spell_same_pads(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces SAME padding by the amounts that it stands for."""
    if not pads_same(node) or "output_shape" in node.attributes:
        return None
    if not (windows := windows_of(node, editor)):
        return _OPEN_KERNEL
    totals = _same_totals(node, editor, windows)
    if totals is None:
        if node.op_type == "Conv" and len(windows) == 3:
            return _padded_at_run_time(node, editor, windows)
        return Declined("The amounts depend on sizes that are known only at run time.")
    if node.op_type == "Conv":
        totals = [max(total, 0) for total in totals]
    elif min(totals) < 0 or (node.op_type != "ConvTranspose" and any(w.dilation > 1 for w in windows)):
        return Declined("Runtimes disagree on what SAME means for this kernel.")
    halves = [total // 2 for total in totals], [total - total // 2 for total in totals]
    before, after = halves if attribute(node, "auto_pad") == "SAME_UPPER" else halves[::-1]
    return editor.rebuild(node, pads=before + after, auto_pad=None, ceil_mode=None)


def _same_totals(node: ir.Node, editor: Editor, windows: list[Window]) -> list[int] | None:
    if node.op_type == "ConvTranspose":
        extras = attribute(node, "output_padding", [0] * len(windows))
        return [window.span + extra - window.stride for window, extra in zip(windows, extras, strict=True)]
    shape, totals = editor.facts(node.inputs[0]).shape, []
    for axis, window in enumerate(windows, 2):
        size = 1 if window.stride == 1 else shape[axis] if shape else None
        if not isinstance(size, int):
            return None
        totals.append(window.span - 1 - (size - 1) % window.stride)
    return totals


def _padded_at_run_time(node: ir.Node, editor: Editor, windows: list[Window]) -> Outcome:
    """Each axis's amounts are looked up by the remainder of its size, so nothing is rounded on the chip."""
    data, upper = given_inputs(node)[0], attribute(node, "auto_pad") == "SAME_UPPER"
    columns = [editor.constant([[0, 0], [0, 0]])]
    for axis, window in enumerate(windows, 2):
        totals = [max(window.span - (rest or window.stride), 0) for rest in range(window.stride)]
        table = [[[total // 2], [total - total // 2]][:: 1 if upper else -1] for total in totals]
        rest = editor.add("Mod", axis_size(editor, data, axis), editor.constant(window.stride))
        columns.append(editor.add("Gather", editor.constant(table), rest))
    padded = editor.add("Pad", data, build.reshape(editor, editor.add("Concat", *columns, axis=1), [-1]))
    return editor.rebuild(node, [padded, *node.inputs[1:]], auto_pad=None)
