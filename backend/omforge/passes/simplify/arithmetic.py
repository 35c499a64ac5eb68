"""Runs of arithmetic with constants."""

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.graphs import optional_input, use_count
from omforge.model.tensors import Array
from omforge.passes.common.fp16 import FP16_MIN_NORMAL, within_fp16
from omforge.passes.common.patterns import both_orders, valid_orders
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule

# Adding and taking away a large number is how models round on purpose, and it would not survive regrouping.
_MAX_REGROUPED_SHIFT = 256
_FP16_RESOLUTION = 2.0**-10


def _with_constant(editor: Editor, node: ir.Node | None) -> tuple[ir.Value, ir.Value] | None:
    for value, other in valid_orders(node) if node else ():
        if (tensor := editor.facts(other).tensor) is not None and tensor.dtype.numpy().kind in "iuf":
            return value, other
    return None


def _term(editor: Editor, node: ir.Node, constant: ir.Value) -> Array:
    tensor = editor.facts(constant).tensor
    assert tensor is not None
    return np.negative(tensor.numpy()) if node.op_type == "Sub" else tensor.numpy()


def _shifts_combine(first: Array, second: Array) -> bool:
    """In (x - 1) + epsilon, the epsilon counts where x is 1, and would be lost in a sum with the -1."""
    peaks = [np.abs(shift).max(initial=0) for shift in (first, second)]
    if not np.max(peaks) <= _MAX_REGROUPED_SHIFT or 0 < peaks[1] < peaks[0] * _FP16_RESOLUTION:
        return False
    # One number of a long bias may well be a thousandth of the other's by chance, but hardly a millionth.
    return not ((second != 0) & (abs(second) < abs(first) * _FP16_RESOLUTION**2)).any()


def _scales_combine(first: Array, second: Array) -> bool:
    merged = np.asarray(first * second)
    return within_fp16(merged) and not ((abs(merged) < FP16_MIN_NORMAL) & (first != 0) & (second != 0)).any()


@rule("merge-constant-operands", "Add", "Mul", "Sub")
def merge_constant_operands(node: ir.Node, editor: Editor) -> Outcome:
    """Turns (x + a) - b into x + (a - b), and (x * a) * b into x * (a * b), for constants a and b."""
    is_sum, outer = node.op_type != "Mul", _with_constant(editor, node)
    producer = editor.sole_producer(outer[0], *(("Add", "Sub") if is_sum else ("Mul",))) if outer else None
    if outer is None or producer is None or (inner := _with_constant(editor, producer)) is None:
        return None
    data, constants = inner[0], (inner[1], outer[1])
    first, second = _term(editor, producer, inner[1]), _term(editor, node, outer[1])
    wraps = first.dtype.kind == "u" and "Sub" in (node.op_type, producer.op_type)
    if wraps or np.broadcast(first, second).size > max(first.size, second.size):
        return None
    with np.errstate(all="ignore"):
        if first.dtype.kind == "f" and not (_shifts_combine if is_sum else _scales_combine)(first, second):
            return Declined("The constants are too large or too small to be combined safely in fp16.")
        merged = np.asarray(first + second if is_sum else first * second)
    if not editor.copy.constants.book(merged.nbytes, [value for value in constants if use_count(value) == 1]):
        return None
    return editor.add("Add" if is_sum else "Mul", data, editor.constant(merged))


@rule("add-into-gemm", "Add")
def add_into_gemm(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a 2-D MatMul and the Add of a bias row into Gemm, also where the operands are not constant."""
    for product, bias in both_orders(node):
        layer, result = editor.sole_producer(product, "MatMul", "Gemm"), editor.facts(product)
        if layer is None or optional_input(layer, 2) or not is_float(result.dtype) or not result.shape:
            continue
        is_row = editor.facts(bias).shape in (result.shape[-1:], (1, result.shape[-1]))
        if is_row and all(editor.facts(value).rank == 2 for value in layer.inputs):
            return editor.add("Gemm", *layer.inputs, bias, **{**layer.attributes, "beta": None})
    return None


@rule("drop-zero-bias", "Conv", "ConvTranspose", "Gemm")
def drop_zero_bias(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a bias that is all zeros."""
    optional = node.op_type != "Gemm" or (node.version or 0) >= 11
    if optional and editor.facts(optional_input(node, 2)).uniform == 0:
        return editor.rebuild(node, node.inputs[:2])
    return None
