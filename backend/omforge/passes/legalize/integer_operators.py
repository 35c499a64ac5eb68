"""Operators that compute on quantised tensors, as float ones between DequantizeLinear and QuantizeLinear."""

import numpy as np
import onnx_ir as ir

from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.model.tensors import Array
from omforge.passes import build
from omforge.passes.common.patterns import both_orders
from omforge.passes.editor import Editor
from omforge.passes.legalize.quantised import (
    DEQUANTISE_OP,
    MICROSOFT,
    QUANTISE_OP,
    dequantised,
    quantised,
)
from omforge.passes.rule import Declined, Outcome, rule
from omforge.settings.rules.model import DEQUANTISE

# How many (tensor, scale, zero point) triples come before the result's scale and zero point.
_OPERANDS = {
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), 2),
    **dict.fromkeys(
        (
            "QLinearAveragePool",
            "QLinearGlobalAveragePool",
            "QLinearLeakyRelu",
            "QLinearSigmoid",
            "QLinearSoftmax",
        ),
        1,
    ),
}


def _of_microsoft(*operators: str) -> list[str]:
    return [f"{MICROSOFT}::{operator}" for operator in operators]


def _ports(node: ir.Node, count: int) -> list[ir.Value | None]:
    return [optional_input(node, port) for port in range(count)]


@rule(DEQUANTISE, "QLinearConv", "QLinearMatMul", *_of_microsoft("QGemm"), lossy=True)
def expand_product(node: ir.Node, editor: Editor) -> Outcome:
    ports = _ports(node, 9)
    bias, result = (ports[6], ports[7:9]) if node.op_type == "QGemm" else (ports[8], ports[6:8])
    by_rows = node.op_type == "QLinearConv" or attribute(node, "transB")
    if node.op_type == "QLinearMatMul" and any((editor.facts(ports[i]).rank or 0) > 1 for i in (1, 4)):
        return Declined("It has a scale for each matrix of a batch.")
    inputs = [dequantised(editor, ports[:3], -2), dequantised(editor, ports[3:6], 0 if by_rows else -1)]
    if bias is not None:
        scale = editor.add("Mul", ports[1], ports[4])
        if (alpha := attribute(node, "alpha", 1.0)) != 1:
            scale = editor.add("Mul", scale, build.scalar_like(editor, alpha, scale))
        inputs.append(dequantised(editor, [bias, scale], -1))
    twin = node.op_type.removeprefix("QLinear").removeprefix("Q")
    product = editor.add_node(twin, inputs, node.attributes).outputs[0]
    return product if result[0] is None else quantised(editor, [product, *result])


@rule(DEQUANTISE, *_of_microsoft(*_OPERANDS, "QLinearConcat"), lossy=True)
def expand_qlinear(node: ir.Node, editor: Editor) -> Outcome:
    attributes = dict(node.attributes)
    for name in ("channels_last", "opset"):
        attributes.pop(name, None)
    if attribute(node, "channels_last"):
        return Declined("It was optimised for onnxruntime's own channels-last layout.")
    if node.op_type == "QLinearConcat":
        result, operands = list(node.inputs[:2]), list(node.inputs[2:])
    else:
        *operands, scale, zero = _ports(node, 3 * _OPERANDS[node.op_type] + 2)
        result = [scale, zero]
    inputs = [dequantised(editor, operands[start : start + 3]) for start in range(0, len(operands), 3)]
    if node.op_type == "QLinearSoftmax":
        # Softmax means the same at every opset only on the last axis.
        rank, axis = editor.facts(operands[0]).rank or 0, attribute(node, "axis", -1)
        if axis not in (-1, rank - 1) and (attribute(node, "opset", 13) < 13) != (editor.opset < 13):
            return Declined("Its axis means something else at this opset.")
        attributes["axis"] = ir.AttrInt64("axis", axis)
    twin = editor.add_node(node.op_type.removeprefix("QLinear"), inputs, attributes).outputs[0]
    result[1] = result[1] or build.scalar_like(editor, 0, operands[0])
    return quantised(editor, [twin, *result])


@rule(DEQUANTISE, *_of_microsoft(QUANTISE_OP, DEQUANTISE_OP), lossy=True)
def use_onnx_twin(node: ir.Node, editor: Editor) -> Outcome:
    if node.op_type == DEQUANTISE_OP:
        return dequantised(editor, node.inputs, attribute(node, "axis"))
    return quantised(editor, node.inputs, attribute(node, "axis"))


@rule(DEQUANTISE, "Mul", lossy=True)
def expand_dynamic_product(node: ir.Node, editor: Editor) -> Outcome:
    """Mul(Cast(MatMulInteger(DynamicQuantizeLinear(x), w)), scale of x * scale of w) -> MatMul(x, w)."""
    for sums, scales in both_orders(node):
        cast, scaling = editor.producer(sums, "Cast"), editor.producer(scales, "Mul")
        product = editor.producer(cast.inputs[0], "MatMulInteger", "ConvInteger") if cast else None
        source = editor.producer(product.inputs[0], "DynamicQuantizeLinear") if product else None
        if product is None or source is None or scaling is None or source.outputs[1] not in scaling.inputs:
            continue
        _, weight, zero, weight_zero = _ports(product, 4)
        scale = scaling.inputs[scaling.inputs[0] is source.outputs[1]]
        known, is_matrix = editor.facts(scale), product.op_type == "MatMulInteger"
        if zero is not source.outputs[2] or not (known.size == 1 or (is_matrix and known.rank == 1)):
            continue
        inputs = [source.inputs[0], dequantised(editor, [weight, scale, weight_zero], -1 if is_matrix else 0)]
        return editor.add_node("MatMul" if is_matrix else "Conv", inputs, product.attributes).outputs
    return None


@rule(DEQUANTISE, *_of_microsoft("DynamicQuantizeMatMul", "MatMulIntegerToFloat"), lossy=True)
def expand_fused_dynamic_product(node: ir.Node, editor: Editor) -> Outcome:
    if node.op_type == "DynamicQuantizeMatMul":
        data, weight, scale, zero, bias = _ports(node, 5)
    else:
        integers, weight, data_scale, scale, data_zero, zero, bias = _ports(node, 7)
        source = editor.producer(integers, "DynamicQuantizeLinear")
        undone = source is not None and tuple(source.outputs) == (integers, data_scale, data_zero)
        data = (
            source.inputs[0]
            if source and undone
            else dequantised(editor, [integers, data_scale, data_zero], -2)
        )
    product = editor.add("MatMul", data, dequantised(editor, [weight, scale, zero], -1))
    return product if bias is None else editor.add("Add", product, bias)


@rule(DEQUANTISE, *_of_microsoft("MatMulNBits"), lossy=True)
def expand_packed_product(node: ir.Node, editor: Editor) -> Outcome:
    data, _, _, zero, groups, bias = _ports(node, 6)
    weight, scale = given_inputs(node)[1:3]
    rows, columns, block = (attribute(node, name) for name in ("K", "N", "block_size"))
    bits, sources = attribute(node, "bits", 4), [scale, weight, *filter(None, [zero])]
    if groups is not None or 8 % bits or any(value.const_value is None for value in sources):
        return Declined(
            "Its weight is reordered, is not constant, or has a width that does not divide a byte."
        )

    def unpacked(packed: Array) -> Array:
        shifts = np.arange(0, 8, bits, dtype=np.uint8)
        return np.asarray((packed.reshape(columns, -1, 1) >> shifts) & (2**bits - 1)).reshape(columns, -1)

    def compute(scale: Array, weight: Array, zero: Array | None = None) -> Array:
        scale = scale.reshape(columns, -1, 1).astype(np.float32)
        if zero is None:
            zero = np.full(scale.shape, 2 ** (bits - 1))
        elif zero.dtype == np.uint8:
            zero = unpacked(zero)[:, : scale.shape[1]]
        steps = unpacked(weight).reshape(columns, -1, block) - zero.reshape(scale.shape).astype(np.float32)
        return np.asarray(steps * scale).reshape(columns, -1)[:, :rows].T

    product = editor.add("MatMul", data, editor.derived(compute, sources, (rows, columns)))
    return product if bias is None else editor.add("Add", product, bias)


EXPANSIONS = (
    expand_product,
    expand_qlinear,
    use_onnx_twin,
    expand_dynamic_product,
    expand_fused_dynamic_product,
    expand_packed_product,
)
