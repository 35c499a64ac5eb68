"""Runs of arithmetic with constants."""

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import is_float, is_integer
from omforge.model.graphs import optional_input
from omforge.model.tensors import Array
from omforge.passes.common.fp16 import FP16_MIN_NORMAL, within_fp16
from omforge.passes.common.patterns import both_orders
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule

# Adding and taking away a large number is how models round on purpose, and it would not survive regrouping.
_MAX_REGROUPED_SHIFT = 256
_FP16_RESOLUTION = 2.0**-10


def _with_constant(editor: Editor, node: ir.Node) -> tuple[ir.Value, Array] | None:
    for value, other in both_orders(node):
        if (array := editor.facts(other).array) is not None and array.dtype.kind in "iuf":
            return value, array
    return None


def _shifts_combine(first: Array, second: Array) -> bool:
    """In (x - 1) + epsilon, the epsilon counts where x is 1, and would be lost in a sum with the -1."""
    peaks = [np.abs(shift).max(initial=0) for shift in (first, second)]
    return bool(max(peaks) <= _MAX_REGROUPED_SHIFT and not 0 < peaks[1] < peaks[0] * _FP16_RESOLUTION)


@rule("merge-constant-operands", "Add", "Mul")
def merge_constant_operands(node: ir.Node, editor: Editor) -> Outcome:
    """Turns (x + a) + b into x + (a + b), and (x * a) * b into x * (a * b), for constants a and b."""
    outer = _with_constant(editor, node)
    producer = editor.sole_producer(outer[0], node.op_type) if outer else None
    inner = _with_constant(editor, producer) if producer else None
    if outer is None or inner is None:
        return None
    (data, first), (_, second) = inner, outer
    if np.broadcast(first, second).size > max(first.size, second.size):
        return None
    with np.errstate(all="ignore"):
        merged = np.asarray(first + second if node.op_type == "Add" else first * second)
    if not is_integer(editor.facts(data).dtype):
        if node.op_type == "Add":
            safe = _shifts_combine(first, second)
        else:
            safe = (
                within_fp16(merged)
                and not ((np.abs(merged) < FP16_MIN_NORMAL) & (first != 0) & (second != 0)).any()
            )
        if not safe:
            return Declined("The constants are too large or too small to be combined safely in fp16.")
    return editor.add(node.op_type, data, editor.constant(merged))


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
