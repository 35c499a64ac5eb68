"""What onnxruntime's transformer optimiser makes of an encoder, as ONNX's own newer operators.

Those are converted or expanded in their turn.
"""

from collections.abc import Sequence

import onnx_ir as ir

from omforge.model.graphs import attribute, optional_input
from omforge.passes import build
from omforge.passes.common.sizes import along, axis_size, count_up, positions
from omforge.passes.editor import Editor
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import (
    dtype_of,
    fixed_size,
    operands,
    plus,
    positive_attribute,
    shape_of,
    with_number,
)
from omforge.passes.opset.norms import LAYER_NORM_SINCE
from omforge.passes.rule import Outcome

_ATTENTION_SINCE = 23


@expansion("expand-embed-layer-norm", "com.microsoft::EmbedLayerNormalization")
def expand_embed_layer_norm(node: ir.Node, editor: Editor) -> Outcome:
    """Writes EmbedLayerNormalization as Gathers, their sum and a normalisation."""
    [ids] = operands(node, 1)
    segments, words, places, segment_table, gamma, beta, mask, given_places = (
        optional_input(node, port) for port in range(1, 9)
    )
    if None in (words, places, gamma) or len(shape_of(editor, ids)) != 2:
        raise ConversionError("It lacks a table that it needs, or its ids are not a matrix.")
    placed = editor.add("Gather", places, given_places or positions(editor, ids, 1))
    total = editor.add("Add", editor.add("Gather", words, ids), placed)
    total = plus(editor, total, segments and editor.add("Gather", segment_table, segments))
    attributes = {"axis": -1, "epsilon": attribute(node, "epsilon", 1e-12)}
    version = max(editor.opset, LAYER_NORM_SINCE)
    norm = editor.add_node("LayerNormalization", [total, gamma, beta], attributes, version=version)
    lengths = None
    if mask is not None:
        kept = build.cast(editor, with_number(editor, "Equal", mask, 1), ir.DataType.INT32)
        lengths = build.reduce(editor, "ReduceSum", kept, [1], keepdims=0)
    return [norm.outputs[0], lengths, total][: len(node.outputs)]


@expansion("expand-fused-attention", "com.microsoft::Attention", "com.microsoft::MultiHeadAttention")
def expand_fused_attention(node: ir.Node, editor: Editor) -> Outcome:
    """Writes onnxruntime's Attention and MultiHeadAttention as their projections and ONNX's Attention."""
    query, key, value = (_projected if node.op_type == "Attention" else _biased)(node, editor)
    if any(len(shape_of(editor, tensor)) != 3 for tensor in (query, key, value)):
        raise ConversionError("Its keys and values are already parted into heads.")
    causal = attribute(node, "unidirectional", 0)
    if causal and shape_of(editor, query)[1] != shape_of(editor, key)[1]:
        raise ConversionError("It is causal, and may have more new keys than queries, or fewer.")
    bias, *past = (optional_input(node, port) for port in (5, 6, 7))
    if (mask := optional_input(node, 3 if node.op_type == "Attention" else 4)) is not None:
        bias = plus(editor, _padding_bias(node, editor, mask, key, past[0]), bias)
    heads = positive_attribute(node, "num_heads")
    attributes = {
        "is_causal": causal,
        "kv_num_heads": heads,
        "q_num_heads": heads,
        "scale": attribute(node, "scale") or None,
    }
    count = 1 if node.op_type == "Attention" or len(node.outputs) == 1 else 3
    inputs = [query, key, value, bias, *past]
    found = editor.add_node("Attention", inputs, attributes, outputs=count, version=_ATTENTION_SINCE)
    return found.outputs[: len(node.outputs)]


def _projected(node: ir.Node, editor: Editor) -> Sequence[ir.Value]:
    x, weight = operands(node, 2)
    if attribute(node, "do_rotary") or optional_input(node, 4) or optional_input(node, 6):
        raise ConversionError("It has a cache or a rotary embedding of its own.")
    widths = attribute(node, "qkv_hidden_sizes") or [fixed_size(editor, weight, 1, "hidden size") // 3] * 3
    if len(widths) != 3:
        raise ConversionError("Its qkv_hidden_sizes are not three.")
    return build.split(
        editor, plus(editor, editor.add("MatMul", x, weight), optional_input(node, 2)), widths, 2
    )


def _biased(node: ir.Node, editor: Editor) -> Sequence[ir.Value]:
    if None in (optional_input(node, 1), optional_input(node, 2)) or any(node.inputs[8:]):
        raise ConversionError("Its inputs are packed together, or its cache is written in place.")
    tensors = operands(node, 3)
    if (bias := optional_input(node, 3)) is None:
        return tensors
    parts = build.split(editor, bias, [fixed_size(editor, t, -1, "hidden size") for t in tensors], 0)
    return [editor.add("Add", tensor, part) for tensor, part in zip(tensors, parts, strict=True)]


def _padding_bias(
    node: ir.Node, editor: Editor, mask: ir.Value, key: ir.Value, past: ir.Value | None
) -> ir.Value:
    """A mask is the number of valid keys in each row of the batch, or is positive where a key is valid."""
    shape = shape_of(editor, mask)
    if len(shape) in (2, 3):
        kept = build.unsqueeze(editor, with_number(editor, "Greater", mask, 0), [1, 2][: 4 - len(shape)])
    elif shape == shape_of(editor, key)[:1] or _counts_rows(editor, mask):
        total = plus(editor, axis_size(editor, key, 1), past and axis_size(editor, past, 2))
        places = build.cast(editor, count_up(editor, total), dtype_of(editor, mask))
        kept = editor.add("Less", places, build.reshape(editor, mask, along(0, 4, -1)))
    else:
        raise ConversionError(
            "Its mask is neither a length for each row of the batch nor a flag for each key."
        )
    numbers = (0, attribute(node, "mask_filter_value", -10000.0))
    return editor.add("Where", kept, *(editor.constant(number, dtype_of(editor, key)) for number in numbers))


def _counts_rows(editor: Editor, mask: ir.Value) -> bool:
    """As the optimiser makes it from the model's own mask, whose batch is not proved equal to the ids'."""
    total = editor.producer(mask, "ReduceSum")
    return total is not None and (editor.facts(total.inputs[0]).rank, editor.facts(mask).rank) == (2, 1)
