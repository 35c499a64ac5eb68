"""Fold a constant scale and shift for each channel into the layer before it."""

from collections.abc import Callable

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.graphs import attribute, given_inputs, optional_input, use_count
from omforge.model.tensors import Array
from omforge.passes.common.channels import (
    Affine,
    batch_norm_affine,
    by_channel,
    constant_floats,
    is_inference_norm,
)
from omforge.passes.common.fp16 import within_fp16
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule

_AFFINE = ("Add", "BatchNormalization", "Div", "Mul", "Sub")
_OUT_OF_RANGE = Declined("The folded weights would leave the range of fp16, in which the chip holds them.")


def _match(node: ir.Node, editor: Editor, *layers: str) -> tuple[ir.Node, Affine] | None:
    is_norm = node.op_type == "BatchNormalization"
    for side in (0,) if is_norm or node.op_type == "Div" else (0, 1):
        layer, facts = editor.sole_producer(node.inputs[side], *layers), editor.facts(node.inputs[side])
        if layer is None or not is_float(facts.dtype) or facts.shape is None or len(facts.shape) < 2:
            continue
        if not isinstance(channels := facts.shape[1], int):
            continue
        with np.errstate(all="ignore"):
            found = (
                batch_norm_affine(editor, node)
                if is_norm
                else _of_arithmetic(node, editor, side, len(facts.shape))
            )
        if found is not None and {found.scale.size, found.shift.size} <= {1, channels}:
            return layer, Affine(*(np.broadcast_to(part.ravel(), channels) for part in found))
    return None


def _of_arithmetic(node: ir.Node, editor: Editor, side: int, rank: int) -> Affine | None:
    if (constant := by_channel(editor, node.inputs[1 - side], rank)) is None:
        return None
    one = np.ones(1)
    match node.op_type:
        case "Add":
            return Affine(one, constant)
        case "Sub":
            return Affine(one, -constant) if side == 0 else Affine(-one, constant)
    return Affine(constant if node.op_type == "Mul" else 1 / constant, np.zeros(1))


def _bias(editor: Editor, layer: ir.Node) -> Array | None:
    given = optional_input(layer, 2)
    return np.zeros(1) if given is None else constant_floats(editor, given)


def _fold(
    editor: Editor, layer: ir.Node, affine: Affine, bias: Array, spread: Callable[[Array], Array]
) -> list[ir.Value | None] | Declined:
    """The layer's first three inputs. `spread` lays one number for each channel out against the weight."""
    data, weight = given_inputs(layer)[:2]
    facts = editor.facts(weight)
    assert facts.tensor is not None
    with np.errstate(all="ignore"):
        shift = bias * affine.scale + affine.shift
    if not (within_fp16(shift) and np.isfinite(affine.scale).all()):
        return _OUT_OF_RANGE
    if not (affine.scale == 1).all():
        factors = spread(affine.scale)
        others = tuple(axis for axis, size in enumerate(factors.shape) if size == 1)
        peaks = np.abs(facts.tensor.numpy()).max(others, keepdims=True, initial=0).astype(np.float64)
        if not within_fp16(peaks * factors, peaks):
            return _OUT_OF_RANGE
        if not editor.copy.constants.book(facts.tensor.nbytes, [weight] if use_count(weight) == 1 else []):
            return Declined("Other nodes share the weight, so folding would store it twice.")
        factors = factors.astype(np.float64 if facts.dtype == ir.DataType.DOUBLE else np.float32)
        weight = editor.derived(lambda array: array * factors, [weight], tuple(facts.tensor.shape.numpy()))
    needs_bias = shift.any() or len(layer.inputs) > 2
    return [data, weight, editor.constant(shift, facts.dtype) if needs_bias else None]


@rule("fold-into-conv", *_AFFINE)
def fold_into_conv(node: ir.Node, editor: Editor) -> Outcome:
    """Folds BatchNormalization, or a constant Add, Sub, Mul or Div by channel, into Conv or ConvTranspose."""
    if (found := _match(node, editor, "Conv", "ConvTranspose")) is None:
        return None
    conv, affine = found
    shape = editor.facts(conv.inputs[1]).static_shape
    bias = _bias(editor, conv)
    if shape is None or bias is None or editor.facts(conv.inputs[1]).tensor is None:
        return None
    groups, window = attribute(conv, "group", 1), (1,) * (len(shape) - 2)

    def spread(scale: Array) -> Array:
        if conv.op_type == "Conv":
            return scale.reshape(-1, 1, *window)
        # ConvTranspose's weight is [inputs, outputs of one group], with the groups along the first axis.
        return np.repeat(scale.reshape(groups, -1), shape[0] // groups, axis=0).reshape(*shape[:2], *window)

    inputs = _fold(editor, conv, affine, bias, spread)
    return inputs if isinstance(inputs, Declined) else editor.rebuild(conv, inputs)


@rule("fold-into-gemm", *_AFFINE)
def fold_into_gemm(node: ir.Node, editor: Editor) -> Outcome:
    """Folds BatchNormalization, or a constant Add, Sub, Mul or Div by column, into Gemm or a 2-D MatMul."""
    if (found := _match(node, editor, "Gemm", "MatMul")) is None:
        return None
    layer, affine = found
    data, weight = map(editor.facts, layer.inputs[:2])
    if data.rank != 2 or weight.rank != 2 or weight.tensor is None:
        return None
    bias = _bias(editor, layer)
    if bias is None or (bias.ndim == 2 and len(bias) != 1):
        return None
    by_row = attribute(layer, "transB", 0)
    bias = bias.ravel() * attribute(layer, "beta", 1.0)
    inputs = _fold(editor, layer, affine, bias, lambda scale: scale[:, None] if by_row else scale[None, :])
    if isinstance(inputs, Declined):
        return inputs
    if layer.op_type == "MatMul" and inputs[2] is None:
        return editor.add("MatMul", *inputs)
    return editor.add("Gemm", *inputs, **{**layer.attributes, "beta": None})


@rule("fold-into-norm", *_AFFINE)
def fold_into_norm(node: ir.Node, editor: Editor) -> Outcome:
    """Folds a constant Add, Sub, Mul or Div by channel into the Batch- or InstanceNormalization before it."""
    if (found := _match(node, editor, "BatchNormalization", "InstanceNormalization")) is None:
        return None
    norm, affine = found
    beta = constant_floats(editor, norm.inputs[2])
    if beta is None or editor.facts(norm.inputs[1]).tensor is None or not is_inference_norm(norm):
        return None
    inputs = _fold(editor, norm, affine, beta, lambda scale: scale)
    return inputs if isinstance(inputs, Declined) else editor.rebuild(norm, [*inputs, *norm.inputs[3:]])
