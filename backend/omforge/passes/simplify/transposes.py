"""Transposes that cancel, combine, or fit into the node after them."""

import onnx_ir as ir

from omforge.model.analysis.operands import permutation
from omforge.model.analysis.operators import BROADCASTING, UNARY
from omforge.model.graphs import attribute, given_inputs
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule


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
    middle = editor.sole_producer(node.inputs[0], *UNARY, *BROADCASTING, "Clip")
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
