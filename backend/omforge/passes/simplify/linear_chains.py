"""Scales and biases that can travel along a run of linear operators, as they do round attention."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.operands import permutation
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs, use_count
from omforge.model.tensors import numbers_in
from omforge.passes import build
from omforge.passes.common.fp16 import within_fp16
from omforge.passes.common.patterns import both_orders, is_on_last_axis, scaling
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule

_MAX_LINKS = 8
_MOVING = (*RESHAPING, "Transpose")


class _Link(NamedTuple):
    """A node of a run, and which of its inputs the run goes on through."""

    node: ir.Node
    port: int


def _rebuilt(editor: Editor, links: list[_Link], value: ir.Value) -> ir.Value:
    """The run, which is listed from its end back, built again on `value`."""
    for node, port in reversed(links):
        value = editor.rebuild(node, [*node.inputs[:port], value, *node.inputs[port + 1 :]])[0]
    return value


def _runs(
    editor: Editor, value: ir.Value | None, links: list[_Link]
) -> Iterator[tuple[list[_Link], ir.Node]]:
    """Each product or sum that `value` is proportional to, with the run in between."""
    node = editor.sole_producer(value, *_MOVING, "MatMul", "Add")
    if node is None or len(links) > _MAX_LINKS:
        return
    if node.op_type not in _MOVING:
        yield links, node
    if node.op_type != "Add":
        for port in range(2 if node.op_type == "MatMul" else 1):
            yield from _runs(editor, node.inputs[port], [*links, _Link(node, port)])


def _scaled_constant(editor: Editor, value: ir.Value, factor: float) -> ir.Value | None:
    tensor = editor.facts(value).tensor
    if tensor is None or not tensor.size:
        return None
    array = numbers_in(tensor)
    peak = np.array(max(abs(float(array.max())), abs(float(array.min()))))
    freed = [value] if use_count(value) == 1 else []
    if not within_fp16(peak * factor, peak) or not editor.copy.constants.book(tensor.nbytes, freed):
        return None
    return editor.derived(lambda data: data * factor, [value], tuple(tensor.shape.numpy()))


def _scaled_layer(editor: Editor, node: ir.Node, factor: float) -> ir.Value | None:
    """The node's result times `factor`, if it is a product with a weight, with or without a bias."""
    if node.op_type == "MatMul":
        weight = given_inputs(node)[1]
        # One Mul less is not worth a second copy of a matrix that layers share.
        shared = use_count(weight) > 1 and editor.facts(weight).array is None
        scaled = None if shared else _scaled_constant(editor, weight, factor)
        return None if scaled is None else editor.rebuild(node, [node.inputs[0], scaled])[0]
    for port in (0, 1) if node.op_type == "Add" else ():
        product, bias = editor.sole_producer(node.inputs[port], "MatMul"), given_inputs(node)[1 - port]
        if product is not None and editor.facts(bias).tensor is not None:
            parts = _scaled_layer(editor, product, factor), _scaled_constant(editor, bias, factor)
            return None if None in parts else editor.add("Add", *(parts[::-1] if port else parts))
    return None


@rule("fold-scale", "Mul", "Div")
def fold_scale(node: ir.Node, editor: Editor) -> Outcome:
    """Folds a scalar that shrinks a product into the weights of the MatMul that made it.

    A factor above 1 stays: applied earlier, it would push the values in between towards overflow.
    """
    found = scaling(editor, node)
    if found is None or abs(found.factor) > 1:
        return None
    for links, source in _runs(editor, found.data, []):
        if (scaled := _scaled_layer(editor, source, found.factor)) is not None:
            return _rebuilt(editor, links, scaled)
    return None


@rule("merge-scales", "MatMul")
def merge_scales(node: ir.Node, editor: Editor) -> Outcome:
    """Scales one operand of a MatMul where each was scaled by a scalar."""
    left, right = (scaling(editor, editor.sole_producer(value, "Mul", "Div")) for value in node.inputs)
    if left is None or right is None:
        return None
    factor = left.factor * right.factor
    if abs(factor) > 1 or not within_fp16(np.array(factor), np.ones(1)):
        return None
    scaled = editor.add("Mul", left.data, build.scalar_like(editor, factor, left.data))
    return editor.add("MatMul", scaled, right.data)


@rule("drop-key-bias", "Softmax", "Attention")
def drop_key_bias(node: ir.Node, editor: Editor) -> Outcome:
    """Drops the bias of attention's keys: it shifts a row's scores alike, and so cancels in Softmax."""
    if node.op_type == "Attention":
        # Cached keys keep their bias, a cap is not linear, and the other outputs show the keys or the scores.
        plain = len(node.outputs) == 1 and not any(node.inputs[4:6]) and not attribute(node, "softcap")
        return _without_row_shift(editor, [_Link(node, 1)], -2, multiplied=True) if plain else None
    if not is_on_last_axis(editor, node):
        return None
    return _without_row_shift(editor, [_Link(node, 0)], -1, multiplied=False)


def _without_row_shift(editor: Editor, links: list[_Link], axis: int, multiplied: bool) -> ir.Value | None:
    """Follow Softmax's axis, counted from the end, back to a bias that is level along it."""
    value = links[-1].node.inputs[links[-1].port]
    node = editor.sole_producer(value, "Add", "Div", "MatMul", "Mul", "Reshape", "Transpose")
    shape = editor.facts(value).shape
    if node is None or shape is None or len(shape) < -axis or len(links) > _MAX_LINKS:
        return None
    if node.op_type == "Add" and multiplied:
        for data, bias in both_orders(node) if axis != -1 else ():
            if (
                editor.facts(bias).rank == 1
                and editor.facts(data).shape == shape
                and _is_finite(editor, bias)
            ):
                return _rebuilt(editor, links, data)
        return None
    for port, earlier_axis in _ways_back(editor, node, axis, multiplied):
        through_product = multiplied or node.op_type == "MatMul"
        if found := _without_row_shift(editor, [*links, _Link(node, port)], earlier_axis, through_product):
            return found
    return None


def _ways_back(editor: Editor, node: ir.Node, axis: int, multiplied: bool) -> list[tuple[int, int]]:
    before, after = editor.facts(node.inputs[0]).shape or (), editor.facts(node.outputs[0]).shape or ()
    if node.op_type == "Add":
        return [(0, axis), (1, axis)]
    if node.op_type == "MatMul":
        matrices = len(before) >= 2 and (editor.facts(node.inputs[1]).rank or 0) >= 2
        return [(1, -1)] if matrices and axis == -1 and not multiplied else []
    if node.op_type == "Transpose":
        return [(0, permutation(node, len(after))[axis] - len(after))]
    if node.op_type == "Reshape":
        leading = len(after) + axis + 1
        return [(0, leading - 1 - len(before))] if before[:leading] == after[:leading] else []
    found = scaling(editor, node)
    return [(node.inputs.index(found.data), axis)] if found else []


def _is_finite(editor: Editor, value: ir.Value) -> bool:
    return editor.facts(value).tensor is not None and all(map(math.isfinite, editor.value_range(value)))
