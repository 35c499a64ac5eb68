"""One layer, three spellings: a 1x1 convolution, a product of two matrices, or a batch of products."""

import onnx_ir as ir

from omforge.model.analysis.dims import product
from omforge.model.analysis.operands import int_list
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import given_inputs
from omforge.passes import build
from omforge.passes.common.patterns import ELEMENTWISE
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined
from omforge.passes.simplify.reshapes import reshaped
from omforge.passes.trades.linear import Linear, linear_of
from omforge.passes.trades.offer import Offer, trade_rule

SHARED_WEIGHT = Declined("Another node reads the weight too, so it would be stored twice.")
_MOST_GATE_NODES = 16


@trade_rule("gemm-as-conv", *RESHAPING)
def gemm_as_conv(node: ir.Node, editor: Editor) -> Offer:
    """Turns the Gemms of a squeeze-and-excite gate into 1x1 convolutions, which keep the image's layout."""
    rows = given_inputs(node)[0]
    shape = editor.facts(rows).shape
    if shape is None or len(shape) != 2 or editor.facts(node.outputs[0]).shape != (*shape, 1, 1):
        return None
    gate = _Gate(editor)
    maps = gate.as_maps(rows)
    if maps is None or not gate.layers:
        return None
    return SHARED_WEIGHT if gate.shares_weights else maps


class _Gate:
    """Builds a run of nodes on [N, C] again on [N, C, 1, 1], back to where the image was pooled."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._maps: dict[ir.Value, ir.Value | None] = {}
        self.layers = 0
        self.shares_weights = False

    def as_maps(self, rows: ir.Value) -> ir.Value | None:
        if rows not in self._maps:
            self._maps[rows] = None
            if len(self._maps) <= _MOST_GATE_NODES and self._editor.facts(rows).rank == 2:
                self._maps[rows] = self._rebuilt(rows)
        return self._maps[rows]

    def _rebuilt(self, rows: ir.Value) -> ir.Value | None:
        editor = self._editor
        node = editor.producer(rows, *RESHAPING, *ELEMENTWISE, "Gemm", "MatMul", "ReduceMax", "ReduceMean")
        if node is None:
            return None
        data = given_inputs(node)[0]
        if node.op_type in RESHAPING:
            return data if editor.facts(data).shape == (*(editor.facts(rows).shape or ()), 1, 1) else None
        if node.op_type.startswith("Reduce"):
            axes = {axis % 4 for axis in int_list(node, "axes", 1, editor.facts) or ()}
            pools = editor.facts(data).rank == 4 and axes == {2, 3}
            return editor.rebuild(node, keepdims=1)[0] if pools else None
        if (layer := linear_of(editor, node)) is not None:
            return self._convolution(layer)
        if node.op_type not in ELEMENTWISE:
            return None
        tensors = [value for value in given_inputs(node) if editor.facts(value).shape not in ((), (1,))]
        maps = {value: self.as_maps(value) for value in tensors}
        if None in maps.values():
            return None
        return editor.rebuild(node, [value and maps.get(value, value) for value in node.inputs])[0]

    def _convolution(self, layer: Linear) -> ir.Value | None:
        editor, transposed = self._editor, layer.transposed
        if (data := self.as_maps(layer.data)) is None:
            return None
        self.layers += 1
        self.shares_weights |= layer.is_shared()
        shape = (layer.width, layer.depth, 1, 1)
        weight = editor.derived(lambda array: array if transposed else array.T, [layer.weight], shape)
        bias = layer.bias and editor.derived(lambda array: array, [layer.bias], (layer.width,))
        return editor.add("Conv", data, weight, bias, kernel_shape=[1, 1])


@trade_rule("product-as-batch", "Reshape")
def product_as_batch(node: ir.Node, editor: Editor) -> Offer:
    """Turns Reshape, Gemm, Reshape into one MatMul on the tensor as it was."""
    layer = linear_of(editor, editor.sole_producer(node.inputs[0], "Gemm", "MatMul"))
    flattening = editor.producer(layer.data, *RESHAPING) if layer else None
    if layer is None or flattening is None or editor.facts(layer.data).rank != 2:
        return None
    data = given_inputs(flattening)[0]
    shape = editor.facts(data).shape or ()
    if len(shape) < 3 or shape[-1] != layer.depth:
        return None
    if layer.transposed and layer.is_shared():
        return SHARED_WEIGHT
    return reshaped(editor, layer.applied_to(editor, data), editor.facts(node.outputs[0]).shape)


@trade_rule("product-as-matrix", "Add", "MatMul")
def product_as_matrix(node: ir.Node, editor: Editor) -> Offer:
    """Flattens a batch of products with one weight into a single Gemm, between two Reshapes."""
    result = node.outputs[0]
    shape = editor.facts(result).shape or ()
    if len(shape) < 3 or product(shape[:-2]) == 1 or (layer := linear_of(editor, node)) is None:
        return None
    if node.op_type == "MatMul" and any(_adds_bias(editor, reader) for reader in result.consumers()):
        return None
    rows = layer.applied_to(editor, build.reshape(editor, layer.data, [-1, layer.depth]))
    return reshaped(editor, rows, shape)


def _adds_bias(editor: Editor, node: ir.Node) -> bool:
    return node.op_type == "Add" and node.name not in editor.pinned and linear_of(editor, node) is not None
