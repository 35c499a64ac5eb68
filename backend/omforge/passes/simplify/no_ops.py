"""Nodes that hand their input on unchanged."""

import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.analysis.operands import int_list, pad_amounts, slice_cuts
from omforge.model.analysis.operators import RESHAPING, has_effects
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.passes.common.patterns import valid_orders
from omforge.passes.editor import Editor, is_used
from omforge.passes.rule import Outcome, rule
from omforge.passes.simplify.reshapes import only_reshapes

# Given an output shaped like the input, these can have done nothing.
_SHAPE_IS_ALL = RESHAPING | {
    *("Concat", "Expand", "GlobalAveragePool", "GlobalMaxPool", "ReduceMax", "ReduceMean", "ReduceMin"),
    *("ReduceProd", "ReduceSum", "Split", "Tile"),
}
_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "And": 1, "Or": 0, "Xor": 0}
# The outputs after these many are optional, and leaving them out does not change the others.
_REQUIRED_OUTPUTS = {
    "Dropout": 1,
    "LayerNormalization": 1,
    "MaxPool": 1,
    "Unique": 1,
    "GRU": 1,
    "LSTM": 1,
    "RNN": 1,
}
_STATES = slice(5, 7)  # initial_h and initial_c


def keeps_shape(editor: Editor, value: ir.Value | None, node: ir.Node) -> bool:
    shape = editor.facts(value).shape
    return shape is not None and shape == editor.facts(node.outputs[0]).shape


@rule("drop-identity", "Identity", "Dropout", "Sum", "Mean", "Max", "Min", "Concat")
def drop_identity(node: ir.Node, editor: Editor) -> Outcome:
    """Drops Identity, a Dropout that is not training, and Sum, Mean, Max, Min or Concat of one tensor."""
    if node.op_type == "Dropout":
        inert = not has_effects(node, editor.facts) and not any(map(is_used, node.outputs[1:]))
        return node.inputs[0] if inert else None
    return node.inputs[0] if len(node.inputs) == 1 else None


@rule("drop-shape-no-op", *_SHAPE_IS_ALL)
def drop_shape_no_op(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a Reshape, Expand, Tile, Split, reduction or the like that leaves the shape as it was."""
    unchanged = len(node.outputs) == 1 and keeps_shape(editor, node.inputs[0], node)
    return node.inputs[0] if unchanged else None


@rule(
    "drop-layout-no-op", "Slice", "Pad", "Transpose", "Gather", "Resize", "Upsample", "MaxPool", "AveragePool"
)
def drop_layout_no_op(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a Slice or Gather of everything, a Pad of nothing, a Resize or pool by 1, an idle Transpose."""
    data = node.inputs[0]
    if len(node.outputs) != 1 or not keeps_shape(editor, data, node):
        return None
    return data if _leaves_in_place(node, editor, editor.facts(data).shape or ()) else None


def _leaves_in_place(node: ir.Node, editor: Editor, shape: tuple[object, ...]) -> bool:
    match node.op_type:
        case "Slice":
            cuts = slice_cuts(node, editor.facts)
            return cuts is not None and all(cut.step == 1 or shape[axis] == 1 for axis, cut in cuts.items())
        case "Pad":
            return pad_amounts(node, editor.facts) == [(0, 0)] * len(shape)
        case "Transpose" | "Gather":
            return only_reshapes(editor, node)
        case "Resize" | "Upsample":
            return _resizes_by_one(node, editor)
    window = (*attribute(node, "kernel_shape", [0]), *attribute(node, "strides", ()))
    return set(window) == {1} and not any(attribute(node, "pads", ()))


def _resizes_by_one(node: ir.Node, editor: Editor) -> bool:
    """A scale of 1.1 can round down to the same size and still move the samples."""
    if attribute(node, "coordinate_transformation_mode", "").startswith("tf_"):
        return False
    if int_list(node, "sizes", 3, editor.facts) != ():
        return attribute(node, "keep_aspect_ratio_policy") in (None, "stretch")
    if "scales" in node.attributes:
        return set(attribute(node, "scales")) == {1}
    return editor.facts(optional_input(node, min(2, len(node.inputs) - 1))).uniform == 1


@rule("drop-neutral-operand", *_NEUTRAL)
def drop_neutral_operand(node: ir.Node, editor: Editor) -> Outcome:
    """Drops x+0, x-0, x*1, x/1, x and true, x or false. Pow(x, 1) stays: people insert it on purpose."""
    for value, other in valid_orders(node):
        if filled_with(editor, other) == _NEUTRAL[node.op_type] and (
            editor.facts(other).shape == () or keeps_shape(editor, value, node)
        ):
            return value
    return None


def filled_with(editor: Editor, value: ir.Value) -> float | None:
    """The one number in a constant, or in a tensor that is only spread out from one."""
    facts = editor.facts(value)
    if facts.array is not None:
        return facts.uniform
    if facts.tensor is None and is_float(facts.dtype):
        piece = editor.producer(value, "Slice", "Split", "Gather")
        node = editor.producer(piece.inputs[0] if piece else value, "ConstantOfShape", "Expand")
        if node is None or (node.op_type == "Expand" and editor.facts(node.inputs[0]).uniform is None):
            return None  # a float's range does not rule out NaN
    if facts.dtype in (None, ir.DataType.STRING):
        return None
    least, most = editor.value_range(value)
    return least if least == most else None


@rule("drop-decided-where", "Where")
def drop_decided_where(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a Where that always picks one side or repeats another's test, and the Not of Where(Not c)."""
    condition, if_true, if_false = given_inputs(node)
    answer = 1 if if_true is if_false else filled_with(editor, condition)
    if answer is not None and keeps_shape(editor, picked := if_true if answer else if_false, node):
        return picked
    if negation := editor.sole_producer(condition, "Not"):
        return editor.add("Where", negation.inputs[0], if_false, if_true)
    for port in (1, 2):
        if (inner := editor.producer(node.inputs[port], "Where")) and inner.inputs[0] is condition:
            (direct,) = editor.rebuild(
                node, [*node.inputs[:port], inner.inputs[port], *node.inputs[port + 1 :]]
            )
            return direct if keeps_shape(editor, direct, node) else None
    return None


@rule("drop-double-negation", "Neg", "Not")
def drop_double_negation(node: ir.Node, editor: Editor) -> Outcome:
    """Drops Neg(Neg x) and Not(Not x)."""
    inner = editor.producer(node.inputs[0], node.op_type)
    return inner.inputs[0] if inner else None


@rule("drop-unused-outputs", *_REQUIRED_OUTPUTS)
def drop_unused_outputs(node: ir.Node, editor: Editor) -> Outcome:
    """Drops optional outputs that nothing reads, such as MaxPool's indices."""
    used = [index + 1 for index, value in enumerate(node.outputs) if is_used(value)]
    count = max([_REQUIRED_OUTPUTS[node.op_type], *used])
    if count >= len(node.outputs) or has_effects(node, editor.facts):
        return None
    return editor.add_node(
        node.op_type, node.inputs, node.attributes, outputs=count, version=node.version
    ).outputs


@rule("drop-zero-state", "GRU", "LSTM", "RNN")
def drop_zero_state(node: ir.Node, editor: Editor) -> Outcome:
    """Drops initial states that are all zeros, which is what a recurrent layer starts from anyway."""
    states = [value for value in node.inputs[_STATES] if value is not None]
    if not states or any(node.inputs[_STATES.stop :]) or any(filled_with(editor, v) != 0 for v in states):
        return None
    return editor.rebuild(node, node.inputs[: _STATES.start])
