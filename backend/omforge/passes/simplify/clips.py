"""Relu, Clip, Min and Max with constant limits."""

import math

import onnx_ir as ir

from omforge.model.analysis.facts import Bounds, is_float
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.passes import build
from omforge.passes.common.patterns import both_orders
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule

_CLIPPING = ("Clip", "Max", "Min", "Relu")


def _limits(editor: Editor, node: ir.Node) -> tuple[ir.Value, Bounds] | None:
    """What the node clips, and to what."""
    inputs = given_inputs(node)
    if node.op_type == "Relu":
        return inputs[0], (0, math.inf)
    if node.op_type == "Clip":
        least, most = (
            attribute(node, name, default)
            if (given := optional_input(node, index)) is None
            else editor.facts(given).uniform
            for index, name, default in ((1, "min", -math.inf), (2, "max", math.inf))
        )
        return (
            (inputs[0], (least, most)) if least is not None and most is not None and least <= most else None
        )
    for data, limit in both_orders(node):
        number = editor.facts(limit).uniform
        if number is not None and editor.facts(limit).shape == () and not math.isnan(number):
            return data, (number, math.inf) if node.op_type == "Max" else (-math.inf, number)
    return None


@rule("drop-idle-clip", *_CLIPPING, "Abs")
def drop_idle_clip(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a Relu, Clip, Min, Max or Abs whose input is proved to lie within its limits."""
    found = (given_inputs(node)[0], (0, math.inf)) if node.op_type == "Abs" else _limits(editor, node)
    if found is None or editor.facts(found[0]).dtype is None:
        return None
    (data, (floor, ceiling)), (least, most) = found, editor.value_range(found[0])
    # Clip's default limits are the largest finite numbers, so even it alone does something to an infinity.
    finite = node.op_type != "Clip" or math.isfinite(most - least)
    return data if finite and floor <= least and most <= ceiling else None


@rule("merge-clips", *_CLIPPING)
def merge_clips(node: ir.Node, editor: Editor) -> Outcome:
    """Turns two of Relu, Clip, Min and Max with constant limits into one Clip."""
    outer = _limits(editor, node)
    producer = editor.sole_producer(outer[0], *_CLIPPING) if outer else None
    inner = _limits(editor, producer) if producer else None
    if outer is None or inner is None:
        return None
    (data, first), (_, then) = inner, outer
    least, most = (min(max(limit, then[0]), then[1]) for limit in first)
    dtype = editor.facts(data).dtype
    if not (is_float(dtype) and math.isfinite(most - least)) or (
        dtype == ir.DataType.DOUBLE and editor.opset < 12
    ):
        return None
    if editor.opset < 11:
        return editor.add("Clip", data, min=float(least), max=float(most))
    return editor.add("Clip", data, *(build.scalar_like(editor, limit, data) for limit in (least, most)))
