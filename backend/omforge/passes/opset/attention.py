"""Attention and rotary embeddings, with only the nodes that this node's inputs and attributes call for."""

import math
from functools import partial, reduce

import onnx_ir as ir

from omforge.model.analysis.operands import TO_THE_END
from omforge.model.graphs import attribute, optional_input
from omforge.passes import build
from omforge.passes.common.sizes import axis_size, positions
from omforge.passes.editor import Editor
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import (
    cut,
    dtype_of,
    fixed_size,
    operands,
    plus,
    positive_attribute,
    shape_of,
    stack,
    swap_axes,
    with_number,
)
from omforge.passes.rule import Outcome

_MASK, _PAST_KEY, _PAST_VALUE, _KEY_COUNTS = 3, 4, 5, 6


@expansion("expand-attention", "Attention")
def expand_attention(node: ir.Node, editor: Editor) -> Outcome:
    """Writes Attention, with its masks, shared heads and cache, as MatMul, Softmax and MatMul."""
    query, key, value = operands(node, 3)
    packed = len(shape_of(editor, query)) == 3
    if packed:
        query = swap_axes(editor, _in_heads(editor, query, positive_attribute(node, "q_num_heads")), 1, 2)
        key = swap_axes(editor, _in_heads(editor, key, positive_attribute(node, "kv_num_heads")), 1, 2)
        value = swap_axes(editor, _in_heads(editor, value, positive_attribute(node, "kv_num_heads")), 1, 2)
    if optional_input(node, _PAST_KEY) is not None:
        key = editor.add("Concat", node.inputs[_PAST_KEY], key, axis=2)
        value = editor.add("Concat", optional_input(node, _PAST_VALUE), value, axis=2)
    heads, dtype = fixed_size(editor, query, 1, "number of heads"), dtype_of(editor, query)
    scale = attribute(node, "scale") or 1 / math.sqrt(fixed_size(editor, query, 3, "size of a head"))

    keys = swap_axes(editor, _repeated(editor, key, heads), 2, 3)
    # In 16 bits, the rounding of ONNX's own order of scaling shows.
    if dtype.is_floating_point() and dtype.bitwidth < 32 and scale > 0:
        scale = math.sqrt(scale)
        keys = with_number(editor, "Mul", keys, scale)
    raw = capped = editor.add("MatMul", with_number(editor, "Mul", query, scale), keys)
    if (cap := attribute(node, "softcap", 0)) > 0:
        capped = with_number(editor, "Mul", editor.add("Tanh", with_number(editor, "Div", raw, cap)), cap)
    mask = _mask(node, editor, key)
    scores = plus(editor, capped, _bias(node, editor, query, key, mask))
    precise = build.cast(editor, scores, ir.DataType(attribute(node, "softmax_precision", dtype)))
    weights = editor.add("Softmax", precise, axis=-1)
    if _may_hide_a_row(node, editor, mask):
        zero = build.scalar_like(editor, 0, weights)
        weights = editor.add("Where", editor.add("IsNaN", weights), zero, weights)
    weights = build.cast(editor, weights, dtype)
    values = build.cast(editor, _repeated(editor, value, heads), dtype)
    result = editor.add("MatMul", weights, values)
    if packed:
        result = build.reshape(editor, swap_axes(editor, result, 1, 2), [0, 0, -1])
    if (mode := attribute(node, "qk_matmul_output_mode", 0)) not in range(4):
        raise ConversionError(f"It has the unknown qk_matmul_output_mode {mode}.")
    shown = (raw, capped, scores, weights)[mode]
    return [result, key, value, shown][: len(node.outputs)]


def _in_heads(editor: Editor, value: ir.Value, heads: int) -> ir.Value:
    width = shape_of(editor, value)[2]
    return build.reshape(editor, value, [0, 0, heads, width // heads if isinstance(width, int) else -1])


def _repeated(editor: Editor, value: ir.Value, heads: int) -> ir.Value:
    repeats = heads // fixed_size(editor, value, 1, "number of heads")
    if repeats == 1:
        return value
    spread = editor.add("Expand", build.unsqueeze(editor, value, [2]), editor.constant([1, 1, repeats, 1, 1]))
    return build.reshape(editor, spread, [0, heads, -1, fixed_size(editor, value, 3, "size of a head")])


def _mask(node: ir.Node, editor: Editor, key: ir.Value) -> ir.Value | None:
    """None also for one that lets every query see every key, as exporters write for vision models."""
    mask = optional_input(node, _MASK)
    if mask is None or dtype_of(editor, mask) != ir.DataType.BOOL or editor.value_range(mask)[0] != 1:
        return mask
    return mask if _is_short(node, editor, mask, key) else None


def _is_short(node: ir.Node, editor: Editor, mask: ir.Value, key: ir.Value) -> bool:
    """From opset 24 on, the keys past the end of a short mask are hidden."""
    shape = shape_of(editor, mask)
    return bool(shape) and shape[-1] != shape_of(editor, key)[2] and (node.version or 0) >= 24


def _bias(
    node: ir.Node, editor: Editor, query: ir.Value, key: ir.Value, mask: ir.Value | None
) -> ir.Value | None:
    dtype = dtype_of(editor, query)
    nothing, barred = editor.constant(0, dtype), editor.constant(-math.inf, dtype)
    if mask is not None:
        if dtype_of(editor, mask) == ir.DataType.BOOL:
            mask = editor.add("Where", mask, nothing, barred)
        mask = build.cast(editor, mask, dtype)
        if _is_short(node, editor, mask, key):
            missing = editor.add("Sub", axis_size(editor, key, 2), axis_size(editor, mask, -1))
            last_only = editor.constant([0] * (2 * len(shape_of(editor, mask)) - 1) + [1])
            mask = editor.add("Pad", mask, editor.add("Mul", last_only, missing), barred)
    if not (hidden := _hidden_keys(node, editor, query, key)):
        return mask
    return plus(editor, editor.add("Where", reduce(partial(editor.add, "Or"), hidden), barred, nothing), mask)


def _hidden_keys(node: ir.Node, editor: Editor, query: ir.Value, key: ir.Value) -> list[ir.Value]:
    """What causality, the sliding window and the count of valid keys each hide from each query."""
    left, right = attribute(node, "left_window_size", -1), attribute(node, "right_window_size", -1)
    right = 0 if attribute(node, "is_causal") else right
    columns, rows = positions(editor, key, 2), build.unsqueeze(editor, positions(editor, query, 2), [1])
    hidden = []
    if (past := optional_input(node, _PAST_KEY)) is not None:
        rows = editor.add("Add", rows, axis_size(editor, past, 2))
    elif (counts := optional_input(node, _KEY_COUNTS)) is not None:
        counts = build.reshape(editor, counts, [-1, 1, 1, 1])
        rows = editor.add("Add", rows, editor.add("Sub", counts, axis_size(editor, query, 2)))
        hidden.append(editor.add("Less", counts, with_number(editor, "Add", columns, 1)))
    if right >= 0:
        hidden.append(editor.add("Greater", columns, with_number(editor, "Add", rows, right)))
    if left >= 0:
        hidden.append(editor.add("Less", columns, with_number(editor, "Sub", rows, left)))
    return hidden


def _may_hide_a_row(node: ir.Node, editor: Editor, mask: ir.Value | None) -> bool:
    """A query that sees no key gives zeros, where Softmax gives NaN. Causality alone leaves it the first."""
    if optional_input(node, _KEY_COUNTS) is not None or attribute(node, "left_window_size", -1) >= 0:
        return True
    if mask is None:
        return False
    return dtype_of(editor, mask) == ir.DataType.BOOL or math.isinf(editor.value_range(mask)[0])


@expansion("expand-rotary-embedding", "RotaryEmbedding")
def expand_rotary_embedding(node: ir.Node, editor: Editor) -> Outcome:
    """Writes RotaryEmbedding as products of the two halves of each head with the cosines and sines."""
    x, *tables = operands(node, 3)
    packed, interleaved = len(shape_of(editor, x)) == 3, attribute(node, "interleaved")
    if packed:
        x = _in_heads(editor, x, positive_attribute(node, "num_heads"))
    width = fixed_size(editor, x, 3, "size of a head")
    half = (attribute(node, "rotary_embedding_dim") or width) // 2
    if (places := optional_input(node, 3)) is not None:
        tables = [editor.add("Gather", table, places) for table in tables]
    cos, sin = (build.unsqueeze(editor, cut(editor, t, 2, 0, half), [2 if packed else 1]) for t in tables)
    if interleaved:
        real, imaginary = (cut(editor, x, 3, start, 2 * half, 2) for start in (0, 1))
    else:
        real, imaginary = (cut(editor, x, 3, start, start + half) for start in (0, half))
    parts = [
        editor.add("Sub", editor.add("Mul", real, cos), editor.add("Mul", imaginary, sin)),
        editor.add("Add", editor.add("Mul", real, sin), editor.add("Mul", imaginary, cos)),
    ]
    if interleaved:
        parts = [build.reshape(editor, stack(editor, parts, 4), [0, 0, 0, 2 * half])]
    if 2 * half < width:
        parts.append(cut(editor, x, 3, 2 * half, TO_THE_END))
    result = editor.add("Concat", *parts, axis=3)
    return build.reshape(editor, result, [0, 0, -1]) if packed else result
