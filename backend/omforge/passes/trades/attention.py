"""Other spellings of the parts of attention: its projections, scale, keys and guard against NaN."""

import onnx_ir as ir

from omforge.model.analysis.dims import low, product
from omforge.model.analysis.operands import permutation
from omforge.model.graphs import given_inputs, use_count
from omforge.passes import build
from omforge.passes.common.patterns import scaling
from omforge.passes.common.pieces import CUTTING, Piece
from omforge.passes.editor import Editor
from omforge.passes.simplify.reshapes import constant_target
from omforge.passes.trades.linear import linear_of
from omforge.passes.trades.offer import Offer, trade_rule
from omforge.passes.trades.pieces import builders, tiling
from omforge.passes.trades.products import SHARED_WEIGHT

_MOST_BRANCHES = 4
# A smaller factor would push an operand's small elements out of float16's normal range.
_LEAST_SCALE = 1 / 32


@trade_rule("product-per-branch", *CUTTING)
def product_per_branch(node: ir.Node, editor: Editor) -> Offer:
    """Gives queries, keys and values a MatMul each, in place of one whose result is cut apart."""
    whole = value = given_inputs(node)[0]
    if transpose := editor.producer(value, "Transpose"):
        value = given_inputs(transpose)[0]
    shape, inner = editor.facts(value).shape, [] if transpose is None else [value]
    if reshape := editor.producer(value, "Reshape"):
        value = given_inputs(reshape)[0]
        inner.append(value)
    layer = linear_of(editor, editor.producer(value, "Add", "Gemm", "MatMul"))
    if layer is None or not shape or not (pieces := tiling(editor, node)) or len(pieces) > _MOST_BRANCHES:
        return None
    is_private = set(whole.consumers()) == {piece.node for piece in pieces} and not whole.is_graph_output()
    order = list(permutation(transpose, len(shape)) if transpose else range(len(shape)))
    axis = order[pieces[0].axis]
    stride = product(shape[axis + 1 :])
    if not is_private or any(use_count(each) > 1 or each.is_graph_output() for each in inner):
        return None
    # The axis that is cut must be the outermost of those that the layer's columns were parted into.
    if not isinstance(stride, int) or shape[axis] * stride != layer.width:
        return None
    target = constant_target(editor.facts(value).shape, shape)
    if target is None:
        return None
    if layer.is_shared():
        return SHARED_WEIGHT

    def branch(piece: Piece) -> ir.Value:
        part = layer.columns(editor, low(piece.start) * stride, low(piece.end) * stride)
        result = part.applied_to(editor, layer.data)
        if reshape:
            result = build.reshape(editor, result, [*target[:axis], low(piece.size), *target[axis + 1 :]])
        return editor.add("Transpose", result, perm=order) if transpose else result

    return builders(editor, pieces, branch)


@trade_rule("scale-before-product", "Div", "Mul")
def scale_before_product(node: ir.Node, editor: Editor) -> Offer:
    """Scales attention's queries in place of its scores, of which there are more."""
    found = scaling(editor, node)
    matmul = editor.sole_producer(found.data, "MatMul") if found else None
    if found is None or matmul is None or (editor.facts(found.number).rank or 0) > 1:
        return None
    # A factor above 1 would push the queries towards overflow.
    if not _LEAST_SCALE <= abs(found.factor) < 1:
        return None
    query, key = given_inputs(matmul)
    return editor.rebuild(matmul, [editor.add(node.op_type, query, found.number), key])[0]


@trade_rule("split-key-transpose", "MatMul")
def split_key_transpose(node: ir.Node, editor: Editor) -> Offer:
    """Transposes attention's keys in two steps, of which the MatMul can take on the second."""
    transpose = editor.sole_producer(node.inputs[1], "Transpose")
    rank = editor.facts(node.inputs[1]).rank
    if transpose is None or rank is None or rank < 3:
        return None
    *front, rows, columns = permutation(transpose, rank)
    if rows != rank - 1 or [*front, columns] == list(range(rank - 1)):
        return None
    heads = editor.add("Transpose", transpose.inputs[0], perm=[*front, columns, rows])
    key = editor.add("Transpose", heads, perm=[*range(rank - 2), rank - 1, rank - 2])
    return editor.rebuild(node, [node.inputs[0], key])[0]


@trade_rule("nan-guard-as-equal", "Where")
def nan_guard_as_equal(node: ir.Node, editor: Editor) -> Offer:
    """Finds the NaN of a wholly masked row with Equal(x, x), in place of an IsNaN after the Softmax.

    Only there: how the chip compares a NaN that the application has supplied is not known.
    """
    test = editor.sole_producer(node.inputs[0], "IsNaN")
    if test is None or editor.producer(weights := test.inputs[0], "Softmax") is None:
        return None
    return editor.rebuild(node, [editor.add("Equal", weights, weights), node.inputs[2], node.inputs[1]])[0]
