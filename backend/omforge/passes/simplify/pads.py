"""Let a convolution or a pool do its own padding."""

import math

import onnx_ir as ir

from omforge.model.analysis.operands import pad_amounts
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.passes.common.windows import pads_same
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule


@rule("fold-pad", "Conv", "AveragePool", "MaxPool")
def fold_pad(node: ir.Node, editor: Editor) -> Outcome:
    """Folds a constant Pad of the spatial axes into the Conv or pool after it."""
    pad = editor.producer(node.inputs[0], "Pad")
    amounts = pad_amounts(pad, editor.facts) if pad else None
    if pad is None or amounts is None or attribute(pad, "mode", "constant") != "constant":
        return None
    sides = [pair[side] for side in (0, 1) for pair in amounts[2:]]
    extra = [size for size in sides if isinstance(size, int) and size >= 0]
    if amounts[:2] != [(0, 0)] * 2 or len(extra) != len(sides) or pads_same(node):
        return None
    own = attribute(node, "pads", [0] * len(extra))
    total = [a + b for a, b in zip(own, extra, strict=True)]
    given = optional_input(pad, 2)
    fill = attribute(pad, "value", 0) if given is None else editor.facts(given).uniform
    data = given_inputs(pad)[0]
    if reason := _difference(node, editor, data, fill, total):
        return Declined(reason)
    counted = {"count_include_pad": 1} if node.op_type == "AveragePool" else {}
    return editor.rebuild(node, [data, *node.inputs[1:]], pads=total, auto_pad=None, **counted)


def _difference(node: ir.Node, editor: Editor, data: ir.Value, fill: float | None, total: list[int]) -> str:
    if node.op_type == "MaxPool":
        # MaxPool's own padding never wins, so the Pad's must not either.
        harmless = fill is not None and (fill == -math.inf or fill <= editor.value_range(data)[0])
        if not harmless or len(node.outputs) > 1 or set(attribute(node, "dilations", [1])) != {1}:
            return "MaxPool ignores its own padding, but could pick the Pad's value."
    elif fill != 0:
        return "The Pad does not fill with zeros."
    if node.op_type == "Conv":
        return ""
    if attribute(node, "ceil_mode") or any(
        p >= k for p, k in zip(total, attribute(node, "kernel_shape") * 2, strict=True)
    ):
        return "The pool would treat windows that lie in the padding differently."
    if (
        node.op_type == "AveragePool"
        and any(attribute(node, "pads", ()))
        and not attribute(node, "count_include_pad")
    ):
        return "The pool leaves its own padding out of the average, and the Pad's zeros count."
    return ""
