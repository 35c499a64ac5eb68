"""Reshapes: constant targets in place of shape arithmetic, and one node in place of a chain."""

import onnx_ir as ir

from omforge.model.analysis import dims
from omforge.model.analysis.dims import Shape
from omforge.model.analysis.operands import int_list, permutation
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs
from omforge.passes import build
from omforge.passes.common.patterns import ELEMENTWISE
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule


def constant_target(source: Shape | None, result: Shape | None) -> list[int] | None:
    """A Reshape target that is right for every run: 0 copies an axis, and one -1 takes what is left."""
    if result is None or 0 in result:
        return None
    source = source or ()
    target = [
        size if isinstance(size, int) else 0 if source[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(result)
    ]
    if -1 not in target:
        return target
    # What is left cannot be worked out from a tensor that another axis makes empty.
    others = [size for size, entry in zip(result, target, strict=True) if entry != -1]
    return target if target.count(-1) == 1 and all(dims.low(size) > 0 for size in others) else None


def reshaped(editor: Editor, value: ir.Value, result: Shape | None) -> ir.Value | None:
    """`value` with this shape, in at most one node."""
    source = editor.facts(value).shape
    if result is not None and source == result:
        return value
    if (target := constant_target(source, result)) is not None:
        return build.reshape(editor, value, target)
    if source is None or result is None:
        return None
    if (axes := _extra_ones(result, source)) is not None:
        return build.unsqueeze(editor, value, axes)
    if (axes := _extra_ones(source, result)) is not None:
        return build.squeeze(editor, value, axes)
    return None


def _extra_ones(longer: Shape, shorter: Shape) -> list[int] | None:
    axes, rest = [], list(shorter)
    for axis, size in enumerate(longer):
        if rest[:1] == [size]:
            del rest[0]
        elif size == 1:
            axes.append(axis)
        else:
            return None
    return None if rest else axes


def only_reshapes(editor: Editor, node: ir.Node) -> bool:
    """Also true of operators that, with these shapes, move no element."""
    if node.op_type in RESHAPING:
        return True
    before, after = editor.facts(node.inputs[0]).shape, editor.facts(node.outputs[0]).shape
    if before is None or after is None:
        return False
    if node.op_type == "Transpose":
        moved = [axis for axis in permutation(node, len(before)) if before[axis] != 1]
        return moved == sorted(moved)
    if node.op_type == "Gather":
        size, indices = before[attribute(node, "axis", 0)], editor.facts(node.inputs[1]).ints or ()
        return 0 < len(indices) == size and all(at in (n, n - len(indices)) for n, at in enumerate(indices))
    return [size for size in before if size != 1] == [size for size in after if size != 1]


_MAY_ONLY_RESHAPE = (*RESHAPING, "Expand", "Gather", "Transpose")
_MAX_REGION = 16


@rule("merge-reshapes", *_MAY_ONLY_RESHAPE)
def merge_reshapes(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a chain of Reshape, Flatten, Squeeze and Unsqueeze into one node, or none."""
    inner = editor.producer(node.inputs[0], *_MAY_ONLY_RESHAPE)
    if inner is None or not (only_reshapes(editor, node) and only_reshapes(editor, inner)):
        return None
    data = given_inputs(inner)[0]
    if (merged := reshaped(editor, data, editor.facts(node.outputs[0]).shape)) is not None:
        return merged
    target = editor.facts(node.inputs[1]).dims if node.op_type == "Reshape" else None
    # A 0 in the target copies an axis of the inner result, which is about to go.
    if target is not None and all(size == -1 or dims.low(size) > 0 for size in target):
        return editor.rebuild(node, [data, node.inputs[1]])
    return None


@rule("cancel-reshapes-across", "Reshape")
def cancel_reshapes_across(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a Reshape and its undoing round element-wise operators, such as an activation between Gemms."""
    region: set[ir.Node] = set()
    entries, pending = set(), [given_inputs(node)[0]]
    while pending and len(region) <= _MAX_REGION:
        value = pending.pop()
        if (inner := editor.producer(value, *ELEMENTWISE)) is None:
            entries.add(value)
        elif inner not in region:
            region.add(inner)
            pending += (operand for operand in given_inputs(inner) if editor.facts(operand).shape != ())
    if pending or not region or len(entries) != 1:
        return None
    entry, shape = entries.pop(), editor.facts(node.outputs[0]).shape
    first = editor.producer(entry, *RESHAPING)
    if first is None or shape is None or editor.facts(first.inputs[0]).shape != shape:
        return None
    inside = [inner.outputs[0] for inner in region]
    if any(value.is_graph_output() or not {*value.consumers()} <= {node, *region} for value in inside):
        return None
    return _recomputed(editor, given_inputs(node)[0], region, {entry: given_inputs(first)[0]})


def _recomputed(
    editor: Editor, value: ir.Value, region: set[ir.Node], done: dict[ir.Value, ir.Value]
) -> ir.Value:
    node = value.producer()
    if value not in done and node is not None and node in region:
        inputs = [operand and _recomputed(editor, operand, region, done) for operand in node.inputs]
        done[value] = editor.rebuild(node, inputs)[0]
    return done.get(value, value)


@rule("constant-reshape-target", "Reshape")
def constant_reshape_target(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a Reshape a constant target, with 0 and -1 for open sizes, in place of a computed one."""
    if int_list(node, "shape", 1, editor.facts) is not None and not attribute(node, "allowzero"):
        return None
    return reshaped(editor, given_inputs(node)[0], editor.facts(node.outputs[0]).shape)


@rule("constant-expand-target", "Expand")
def constant_expand_target(node: ir.Node, editor: Editor) -> Outcome:
    """Gives an Expand a constant target where every size that it really changes is known."""
    data, target = given_inputs(node)
    before, after = editor.facts(data).shape, editor.facts(node.outputs[0]).shape
    if before is None or after is None or editor.facts(target).tensor is not None:
        return None
    padded = (1,) * (len(after) - len(before)) + before
    sizes = [1 if old == new else new for old, new in zip(padded, after, strict=True)]
    numbers = [size for size in sizes if isinstance(size, int)]
    return editor.add("Expand", data, editor.constant(numbers)) if numbers == sizes else None
