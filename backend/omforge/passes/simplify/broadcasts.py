"""Expand nodes whose work broadcasting does anyway."""

import onnx_ir as ir

from omforge.model.analysis.dims import broadcast_shapes
from omforge.model.analysis.operators import BROADCASTING
from omforge.model.graphs import attribute, given_inputs
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule
from omforge.passes.simplify.no_ops import filled_with

# Before opset 8 these wanted equal shapes, and onnxruntime still does for some types.
_VARIADIC = frozenset({"Max", "Mean", "Min", "Sum"})


@rule("drop-expand-before-broadcast", *(BROADCASTING - _VARIADIC))
def drop_expand_before_broadcast(node: ir.Node, editor: Editor) -> Outcome:
    """Drops an Expand or ConstantOfShape before an element-wise operator that broadcasts alike."""
    inputs = given_inputs(node)
    for index, value in enumerate(inputs):
        if (narrow := _before_spreading(editor, value)) is None:
            continue
        candidate = [*inputs[:index], narrow, *inputs[index + 1 :]]
        shapes = [shape for other in candidate if (shape := editor.facts(other).shape) is not None]
        if len(shapes) == len(inputs) and broadcast_shapes(*shapes) == editor.facts(node.outputs[0]).shape:
            return editor.rebuild(node, candidate)
    return None


def _before_spreading(editor: Editor, value: ir.Value) -> ir.Value | None:
    spread = editor.producer(value, "Expand", "ConstantOfShape", "And")
    if spread is None:
        return None
    if spread.op_type == "Expand":
        return spread.inputs[0]
    if spread.op_type == "And":  # masks are widened by an And with all true
        left, right = given_inputs(spread)
        return right if filled_with(editor, left) == 1 else left if filled_with(editor, right) == 1 else None
    fill = attribute(spread, "value")
    return editor.constant(0 if fill is None else fill.numpy().reshape(()), editor.facts(value).dtype)


@rule("merge-expands", "Expand")
def merge_expands(node: ir.Node, editor: Editor) -> Outcome:
    """Turns Expand(Expand x) into one Expand where the second target says it all."""
    inner = editor.producer(node.inputs[0], "Expand")
    shape, target = editor.facts(inner.inputs[0] if inner else None).shape, editor.facts(node.inputs[1]).dims
    if inner is None or shape is None or target is None:
        return None
    if broadcast_shapes(shape, target) != editor.facts(node.outputs[0]).shape:
        return None
    return editor.add("Expand", inner.inputs[0], node.inputs[1])
