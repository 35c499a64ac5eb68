"""Transposes that cancel, combine, or fit into the node after them."""

from collections.abc import Sequence

import onnx_ir as ir

from omforge.model.analysis.dims import Shape, product
from omforge.model.analysis.operands import permutation
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs, use_count
from omforge.passes.common.patterns import ELEMENTWISE
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule
from omforge.passes.simplify.reshapes import reshaped


def _order(editor: Editor, node: ir.Node) -> tuple[int, ...] | None:
    rank = len(attribute(node, "perm", ())) or editor.facts(node.inputs[0]).rank
    return None if rank is None else permutation(node, rank)


def _transposed(editor: Editor, value: ir.Value, first: tuple[int, ...], then: tuple[int, ...]) -> ir.Value:
    order = [first[axis] for axis in then]
    return value if order == sorted(order) else editor.add("Transpose", value, perm=order)


@rule("merge-transposes", "Transpose")
def merge_transposes(node: ir.Node, editor: Editor) -> Outcome:
    """Turns two Transposes into one, or none."""
    inner = editor.producer(node.inputs[0], "Transpose")
    if inner is None or not (first := _order(editor, inner)) or not (then := _order(editor, node)):
        return None
    return _transposed(editor, given_inputs(inner)[0], first, then)


@rule("merge-transposes-across", "Transpose")
def merge_transposes_across(node: ir.Node, editor: Editor) -> Outcome:
    """Combines two Transposes that only an element-wise operator keeps apart."""
    middle = editor.sole_producer(node.inputs[0], *ELEMENTWISE)
    if middle is None or not (then := _order(editor, node)):
        return None
    tensors = [value for value in given_inputs(middle) if editor.facts(value).shape != ()]
    inner = {value: editor.sole_producer(value, "Transpose") for value in tensors}
    orders = {None if found is None else _order(editor, found) for found in inner.values()}
    if len(orders) != 1 or not (first := orders.pop()) or len(first) != len(then):
        return None
    inputs = [found.inputs[0] if value and (found := inner.get(value)) else value for value in middle.inputs]
    return _transposed(editor, editor.rebuild(middle, inputs)[0], first, then)


@rule("transpose-into-gemm", "Gemm")
def transpose_into_gemm(node: ir.Node, editor: Editor) -> Outcome:
    """Lets Gemm transpose its own operands."""
    for index, flag in enumerate(("transA", "transB")):
        inner = editor.producer(node.inputs[index], "Transpose")
        if inner is not None and _order(editor, inner) == (1, 0):
            inputs = [*node.inputs[:index], inner.inputs[0], *node.inputs[index + 1 :]]
            return editor.rebuild(node, inputs, **{flag: int(not attribute(node, flag))})
    return None


@rule("transpose-in-place-of-reshapes", "Reshape")
def transpose_in_place_of_reshapes(node: ir.Node, editor: Editor) -> Outcome:
    """Turns Reshape, Transpose, Reshape into a Transpose where the Reshapes only join axes and part them."""
    middle = editor.sole_producer(node.inputs[0], "Transpose")
    first = editor.producer(middle.inputs[0], *RESHAPING) if middle else None
    if middle is None or first is None:
        return None
    data = given_inputs(first)[0]
    shape, joined = editor.facts(data).shape, editor.facts(first.outputs[0]).shape
    if not shape or not joined or (groups := _joined_axes(shape, joined)) is None:
        return None
    order = [axis for group in permutation(middle, len(joined)) for axis in groups[group]]
    if tuple(shape[axis] for axis in order) != editor.facts(node.outputs[0]).shape:
        return None
    return editor.add("Transpose", data, perm=order)


@rule("reshape-before-transpose", *RESHAPING)
def reshape_before_transpose(node: ir.Node, editor: Editor) -> Outcome:
    """Moves a Reshape that only parts axes above a Transpose, so that Reshapes or Transposes can combine."""
    middle, result = editor.sole_producer(node.inputs[0], "Transpose"), node.outputs[0]
    if middle is None:
        return None
    data = given_inputs(middle)[0]
    if earlier := editor.sole_producer(data, *RESHAPING):
        data = given_inputs(earlier)[0]
    elif not _is_only_transposed(editor, result):
        return None
    shape, joined = editor.facts(result).shape, editor.facts(node.inputs[0]).shape
    if not shape or not joined or (groups := _joined_axes(shape, joined)) is None:
        return None
    stored = [axis for place in _inverse(permutation(middle, len(joined))) for axis in groups[place]]
    # An axis of 1 may go anywhere, and staying put gives the orders that people write, such as 0, 2, 3, 1.
    long_axes = (axis for axis in stored if shape[axis] != 1)
    axes = [axis if size == 1 else next(long_axes) for axis, size in enumerate(shape)]
    parted = reshaped(editor, data, tuple(shape[axis] for axis in axes))
    return parted and editor.add("Transpose", parted, perm=_inverse(axes))


def _is_only_transposed(editor: Editor, value: ir.Value) -> bool:
    if value.is_graph_output() or use_count(value) != 1:
        return False
    return any(editor.producer(output, "Transpose") for output in value.consumers()[0].outputs)


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _joined_axes(shape: Shape, joined: Shape) -> list[range] | None:
    """For each axis of `joined`, the run of axes of `shape` that it is made of. A 1 may be made of none."""
    groups, start = [], 0
    for size in joined:
        ends = (*range(start + 1, len(shape) + 1), start)
        if (end := next((end for end in ends if product(shape[start:end]) == size), None)) is None:
            return None
        groups.append(range(start, end))
        start = end
    groups[-1] = range(groups[-1].start, len(shape))
    return groups if all(size == 1 for size in shape[start:]) else None
