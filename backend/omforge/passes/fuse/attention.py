"""Attention as NPUPromptFlashAttention or FlashAttentionTik."""

import math

import onnx_ir as ir

from omforge.model.analysis.dims import Shape, high
from omforge.passes import build
from omforge.passes.common.patterns import both_orders
from omforge.passes.editor import Editor
from omforge.passes.fuse import attention_pattern as pattern
from omforge.passes.fuse.attention_pattern import Attention
from omforge.passes.fuse.chip_limits import (
    PROMPT_ATTENTION,
    TIK_ATTENTION,
    chip_of,
    missing_on_chip,
    over_limit,
    wrong_type,
)
from omforge.passes.fuse.match import Match, Trail
from omforge.passes.fuse.parameters import parameter_of

_WHOLE_SEQUENCE = 2**31 - 1
_SWAP_HEADS_AND_SEQUENCE = [0, 2, 1, 3]
_TIK_HEAD_SIZES = (40, 48, 64, 72, 80, 128, 160, 512)
_MOST_QUERIES_PER_KEY = 64


def find_flash_attention(node: ir.Node, editor: Editor) -> Match | None:
    """softmax(scale * Q K^T + mask) V -> NPUPromptFlashAttention."""
    attention = pattern.find_attention(node, editor)
    if attention is None:
        return None
    if parameter_of(editor.settings, "FlashAttention", "implement_mode") == "tik" and not attention.masked:
        return _as_tik(attention)
    refusal = _general_refusal(attention, PROMPT_ATTENTION) or _prompt_refusal(attention)
    return Match(PROMPT_ATTENTION, attention.trail.nodes, lambda: _build_prompt(attention), refusal)


def find_tik_attention(node: ir.Node, editor: Editor) -> Match | None:
    """softmax(scale * Q K^T) V -> FlashAttentionTik."""
    attention = pattern.find_attention(node, editor)
    return _as_tik(attention) if attention else None


def find_leaky_relu(node: ir.Node, editor: Editor) -> Match | None:
    """Max(c * x, x) -> LeakyRelu(x), which comes with FlashAttention."""
    for scaled, x in both_orders(node) if node.op_type == "Max" else ():
        trail = Trail(editor, node)
        source, slope = trail.past_scaling(scaled)
        if (
            source is x
            and 0 < slope < 1
            and editor.facts(x).dtype in (ir.DataType.FLOAT, ir.DataType.FLOAT16)
        ):
            return Match("LeakyRelu", trail.nodes, lambda: editor.add("LeakyRelu", source, alpha=slope))  # noqa: B023
    return None


def _as_tik(attention: Attention) -> Match:
    editor = attention.trail.editor

    def fused() -> ir.Value:
        key = pattern.plain_key(attention, _shape(attention, attention.value))
        return editor.add(TIK_ATTENTION, _scaled_query(attention), key, attention.value)

    refusal = _general_refusal(attention, TIK_ATTENTION) or _tik_refusal(attention)
    return Match(TIK_ATTENTION, attention.trail.nodes, fused, refusal)


def _shape(attention: Attention, value: ir.Value) -> Shape:
    return attention.trail.editor.facts(value).shape or ()


def _general_refusal(attention: Attention, operator: str) -> str:
    editor = attention.trail.editor
    tensors = attention.query, attention.transposed_key, attention.value
    query, key, value, scores = (_shape(attention, tensor) for tensor in (*tensors, attention.scores))
    dtype = editor.facts(attention.query).dtype
    if refusal := missing_on_chip(operator, editor.settings) or wrong_type(operator, dtype, editor.settings):
        return refusal
    if any(editor.facts(tensor).dtype != dtype for tensor in tensors):
        return f"{operator} needs the query, key and value in one type."
    if len(query) not in (3, 4) or not len(query) == len(key) == len(value) == len(scores):
        return f"{operator} needs a query, key and value that all have three axes, or all four."
    if not all(isinstance(size, int) for size in (*query[1:-2], *value[1:-2], query[-1])):
        return f"{operator} needs a fixed number of heads and a fixed head size."
    if value[-1] != query[-1]:
        return f"{operator} needs one head size, but the query has {query[-1]} and the value {value[-1]}."
    widened = any(size == 1 != other for size, other in zip(query[:-1], scores, strict=False))
    if widened or key[:-2] != value[:-2] or value[0] != query[0]:
        return (
            f"{operator} needs the query, key, value and mask to be of one batch, and does not broadcast it."
        )
    threshold = int(parameter_of(editor.settings, "FlashAttention", "seq_threshold") or 0)
    if (shortest := min(high(query[-2]), high(value[-2]))) < threshold:
        return f"A sequence of {shortest} is shorter than seq_threshold, {threshold}."
    return ""


def _prompt_refusal(attention: Attention) -> str:
    editor = attention.trail.editor
    query, value = _shape(attention, attention.query), _shape(attention, attention.value)
    heads, shared_heads = (query[1], value[1]) if len(query) == 4 else (1, 1)
    on_310p = chip_of(editor.settings).product == "310P"
    if attention.masked and on_310p:
        return f"It has a mask or a bias, which {PROMPT_ATTENTION} cannot be given on this chip."
    if not pattern.mask_survives_narrowing(attention):
        return "Its mask is added in float32, and may not fit the 16-bit type of the query."
    for name, unknown in (("sparse_mode", "10"), ("inner_precise", "4")):
        if parameter_of(editor.settings, "FlashAttention", name) == unknown:
            return (
                f"{name} {unknown} is MindSpore Lite's own, and has no known meaning for {PROMPT_ATTENTION}."
            )
    limits = [
        ("a batch", query[0], 128 if on_310p or high(query[-1]) % 16 else 65536),
        ("a head count", heads, 256),
        ("a head size", query[-1], 512),
        ("a number of query heads per key head", high(heads) // high(shared_heads), _MOST_QUERIES_PER_KEY),
    ]
    if on_310p:
        limits += [("a sequence", length, 65535) for length in (query[-2], value[-2])]
    elif _layout(attention) == "BSH":
        limits.append(("a hidden size", heads * query[-1], 65534))
    return next(filter(None, (over_limit(PROMPT_ATTENTION, *limit) for limit in limits)), "")


def _tik_refusal(attention: Attention) -> str:
    query, value = _shape(attention, attention.query), _shape(attention, attention.value)
    if attention.masked:
        return f"It has a mask or a bias, which {TIK_ATTENTION} does not take."
    if query[:-2] != value[:-2]:
        return f"{TIK_ATTENTION} needs as many key heads as query heads."
    sizes = [size for size in _TIK_HEAD_SIZES if len(query) == 4 or size <= 64]
    if query[-1] not in sizes:
        return (
            f"{TIK_ATTENTION} takes head sizes of {', '.join(map(str, sizes))}, and here it is {query[-1]}."
        )
    limits = [("a batch", query[0], 64), ("a head count", query[-3], 4096)]
    limits += [("a sequence", length, 131072) for length in (query[-2], value[-2])]
    return next(filter(None, (over_limit(TIK_ATTENTION, *limit) for limit in limits)), "")


def _layout(attention: Attention) -> str:
    """Three axes are a batch of single heads, which is BSH as it stands."""
    chosen = parameter_of(attention.trail.editor.settings, "FlashAttention", "input_layout")
    return "BSH" if len(_shape(attention, attention.query)) == 3 else chosen or "BNSD"


def _scaled_query(attention: Attention) -> ir.Value:
    editor = attention.trail.editor
    if attention.scale == 1:
        return attention.query
    return editor.add("Mul", attention.query, build.scalar_like(editor, attention.scale, attention.query))


def _build_prompt(attention: Attention) -> ir.Value:
    editor, layout = attention.trail.editor, _layout(attention)
    shape = _shape(attention, attention.query)
    has_heads = len(shape) == 4
    heads, head_size = high(shape[1]) if has_heads else 1, high(shape[-1])
    # The vendor's sources disagree on whether the scale applies before the bias, so with one it is left at 1.
    query, scale = (_scaled_query(attention), 1.0) if attention.masked else (attention.query, attention.scale)
    key, value = _key_and_value(attention, heads)
    shared_heads = high(_shape(attention, value)[1]) if has_heads else 1
    inputs = [query, key, value]
    if has_heads and layout == "BSH":
        by_token = (editor.add("Transpose", tensor, perm=_SWAP_HEADS_AND_SEQUENCE) for tensor in inputs)
        widths = (count * head_size for count in (heads, shared_heads, shared_heads))
        inputs = [
            build.reshape(editor, tensor, [0, 0, width])
            for tensor, width in zip(by_token, widths, strict=True)
        ]
    bias = pattern.summed_bias(attention) if attention.masked else None
    result = editor.add(
        PROMPT_ATTENTION,
        *inputs,
        *(_shift_and_mask(attention, bias, heads) if bias is not None else ()),
        num_heads=heads,
        num_key_value_heads=shared_heads,
        input_layout=layout,
        scale_value=float(scale),
        pre_tokens=_WHOLE_SEQUENCE,
        next_tokens=_WHOLE_SEQUENCE,
        inner_precise=int(parameter_of(editor.settings, "FlashAttention", "inner_precise") or 1),
    )
    if has_heads and layout != "BNSD":
        by_head = build.reshape(editor, result, [0, 0, heads, head_size]) if layout == "BSH" else result
        result = editor.add("Transpose", by_head, perm=_SWAP_HEADS_AND_SEQUENCE)
    if bias is not None and attention.zeroes_nan and pattern.may_hide_a_whole_row(attention):
        largest = build.reduce(editor, "ReduceMax", bias, [-1])
        hidden = editor.add("Equal", largest, build.scalar_like(editor, -math.inf, bias))
        result = editor.add("Where", hidden, build.scalar_like(editor, 0, bias), result)
    return result


def _key_and_value(attention: Attention, heads: int) -> tuple[ir.Value, ir.Value]:
    shared = pattern.unrepeated_heads(attention)
    if shared and heads <= high(_shape(attention, shared[0])[1]) * _MOST_QUERIES_PER_KEY:
        key, value = (build.squeeze(attention.trail.editor, tensor, [2]) for tensor in shared)
        return key, value
    return pattern.plain_key(attention, _shape(attention, attention.value)), attention.value


def _shift_and_mask(attention: Attention, bias: ir.Value, heads: int) -> tuple[ir.Value, ir.Value]:
    """The operator takes both or neither. The bias goes in whole as the shift, and the mask hides nothing."""
    editor = attention.trail.editor
    rank = len(_shape(attention, attention.query))
    rows, columns = (
        editor.add("Gather", editor.add("Shape", tensor), editor.constant([rank - 2]))
        for tensor in (attention.query, attention.value)
    )
    plane = editor.add("Concat", rows, columns, axis=0)
    leading = editor.constant([1, heads][: rank - 2])
    shift = editor.add("Expand", bias, editor.add("Concat", leading, plane, axis=0))
    mask = editor.add("Expand", editor.constant(False), plane)
    return shift if rank == 4 else build.unsqueeze(editor, shift, [1]), mask
