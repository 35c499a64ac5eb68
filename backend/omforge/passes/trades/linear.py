"""A product with a weight, whether it is written as Gemm or as MatMul and Add."""

from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.graphs import attribute, given_inputs, optional_input, use_count
from omforge.passes.common.patterns import both_orders
from omforge.passes.editor import Editor


class Linear(NamedTuple):
    """data @ weight + bias. The weight is stored as [width, depth] if `transposed`."""

    data: ir.Value
    weight: ir.Value
    transposed: bool
    depth: int
    width: int
    bias: ir.Value | None = None

    def columns(self, editor: Editor, start: int, stop: int) -> "Linear":
        """The part of the layer that makes these columns, with its weight as MatMul reads it."""
        transposed, weight, bias, width = self.transposed, self.weight, self.bias, stop - start
        if transposed or width != self.width:
            weight = editor.derived(
                lambda array: (array.T if transposed else array)[:, start:stop], [weight], (self.depth, width)
            )
        if bias is not None and editor.facts(bias).shape != (width,):
            bias = editor.derived(lambda array: array.ravel()[start:stop], [bias], (width,))
        return Linear(self.data, weight, False, self.depth, width, bias)

    def applied_to(self, editor: Editor, data: ir.Value) -> ir.Value:
        layer = self.columns(editor, 0, self.width)
        if layer.bias is not None and editor.facts(data).rank == 2:
            return editor.add("Gemm", data, layer.weight, layer.bias)
        product = editor.add("MatMul", data, layer.weight)
        return product if layer.bias is None else editor.add("Add", product, layer.bias)

    def is_shared(self) -> bool:
        """Whether another form of the weight would be stored beside this one."""
        return use_count(self.weight) > 1


def linear_of(editor: Editor, node: ir.Node | None) -> Linear | None:
    """The layer that ends at this node."""
    if node is None or node.op_type not in ("Add", "Gemm", "MatMul"):
        return None
    if node.op_type == "Add":
        for product, bias in both_orders(node):
            if (layer := linear_of(editor, editor.sole_producer(product, "MatMul"))) is not None:
                return _with_bias(editor, layer, bias)
        return None
    data, weight = given_inputs(node)[:2]
    known = editor.facts(weight)
    if known.tensor is None or known.rank != 2 or not known.size or not is_float(known.dtype):
        return None
    if attribute(node, "transA") or attribute(node, "alpha", 1) != 1 or attribute(node, "beta", 1) != 1:
        return None
    transposed = bool(attribute(node, "transB"))
    depth, width = known.tensor.shape.numpy()[:: -1 if transposed else 1]
    layer, given = Linear(data, weight, transposed, depth, width), optional_input(node, 2)
    return layer if given is None else _with_bias(editor, layer, given)


def _with_bias(editor: Editor, layer: Linear, bias: ir.Value) -> Linear | None:
    known = editor.facts(bias)
    is_row = known.shape and known.shape[-1] == known.size == layer.width
    adds_axes = (known.rank or 0) > (editor.facts(layer.data).rank or 0)
    return layer._replace(bias=bias) if known.tensor is not None and is_row and not adds_axes else None
