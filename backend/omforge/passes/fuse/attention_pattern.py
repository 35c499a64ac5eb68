"""Recognises softmax(scale * Q K^T + bias) V, in the many ways that exporters write it."""

import math
from dataclasses import dataclass, field

import onnx_ir as ir

from omforge.model.analysis.dims import Shape
from omforge.model.analysis.operands import permutation
from omforge.model.graphs import given_inputs
from omforge.passes import build
from omforge.passes.common.fp16 import FP16_MAX
from omforge.passes.common.patterns import both_orders, first, is_on_last_axis, scalar
from omforge.passes.editor import Editor
from omforge.passes.fuse.match import Trail

# A fill this low swallows any score that is added to it, so adding it is the same as writing it.
_SWALLOWS_SCORES = -1e9
_MOST_STEPS = 6


@dataclass(frozen=True)
class Fill:
    """Where(condition, ...) that puts `number` in place of the scores where the condition is `when`."""

    condition: ir.Value
    when: bool
    number: ir.Value


@dataclass
class Attention:
    """`transposed_key` is as the first product reads it. With `zeroes_nan`, an all-hidden row gives zeros."""

    trail: Trail
    query: ir.Value
    transposed_key: ir.Value
    value: ir.Value
    scores: ir.Value
    scale: float
    zeroes_nan: bool
    biases: list[ir.Value] = field(default_factory=list)
    fills: list[Fill] = field(default_factory=list)

    @property
    def masked(self) -> bool:
        return bool(self.biases or self.fills)


def find_attention(node: ir.Node, editor: Editor) -> Attention | None:
    """`node` is the product with V."""
    if node.op_type != "MatMul":
        return None
    trail = Trail(editor, node)
    weights, value = given_inputs(node)
    weights = trail.past_casts(weights)
    guarded = _past_nan_guard(trail, weights)
    softmax = trail.take(trail.past_casts(guarded), "Softmax")
    if softmax is None or not is_on_last_axis(editor, softmax):
        return None
    scores = first(softmax)
    attention = Attention(trail, scores, scores, value, scores, 1.0, guarded is not weights)
    if not _take_scores(attention, scores, _MOST_STEPS):
        return None
    # A float32 mask makes TorchScript's exporter widen the rest of a 16-bit attention.
    if editor.facts(value).dtype != editor.facts(attention.query).dtype:
        attention.value = Trail(editor).past_casts(value)
    return attention


def _past_nan_guard(trail: Trail, value: ir.Value) -> ir.Value:
    editor = trail.editor
    if where := editor.producer(value, "Where"):
        condition, zero, kept = given_inputs(where)
        test = editor.producer(condition, "IsNaN")
        if test and first(test) is kept and scalar(editor, zero, beside=kept) == 0:
            trail.nodes += [where, test]
            return kept
    return value


def _take_scores(attention: Attention, scores: ir.Value, steps: int) -> bool:
    """Follows the scores back to Q K^T. On failure the attention is left as it was."""
    trail, editor = attention.trail, attention.trail.editor
    length = len(trail.nodes)
    scores = trail.past_casts(scores)
    if steps and (node := trail.take(scores, "Add", "Where")):
        if node.op_type == "Add":
            for inner, bias in both_orders(node):
                if _take_scores(attention, inner, steps - 1):
                    attention.biases += [] if editor.value_range(bias) == (0, 0) else [bias]
                    return True
        else:
            condition, if_true, if_false = given_inputs(node)
            for inner, number, when in ((if_false, if_true, True), (if_true, if_false, False)):
                if editor.value_range(number)[1] <= _SWALLOWS_SCORES and _take_scores(
                    attention, inner, steps - 1
                ):
                    attention.fills.append(Fill(condition, when, number))
                    return True
    else:
        scores, scale = trail.past_scaling(scores)
        if product := trail.take(trail.past_casts(scores), "MatMul"):
            operands = Trail(editor)
            query, key = given_inputs(product)
            attention.query, query_scale = operands.past_scaling(query, unshared=True)
            attention.transposed_key, key_scale = operands.past_scaling(key, unshared=True)
            attention.scale = scale * query_scale * key_scale
            trail.nodes += operands.nodes
            return True
    del trail.nodes[length:]
    return False


def summed_bias(attention: Attention) -> ir.Value:
    editor = attention.trail.editor
    terms = list(attention.biases)
    for fill in attention.fills:
        zero = build.scalar_like(editor, 0, fill.number)
        terms.append(
            editor.add("Where", fill.condition, *((fill.number, zero) if fill.when else (zero, fill.number)))
        )
    total, *rest = (
        build.cast(editor, term, editor.facts(attention.query).dtype or ir.DataType.FLOAT) for term in terms
    )
    for term in rest:
        total = editor.add("Add", total, term)
    return total


def mask_survives_narrowing(attention: Attention) -> bool:
    """Whether each term that is wider than the query means the same in 16 bits."""
    editor = attention.trail.editor
    ranges: list[tuple[float, float]] = []
    for term in _terms(attention):
        if editor.facts(term).dtype != editor.facts(attention.query).dtype:
            choice = editor.producer(term, "Where")
            ranges += map(editor.value_range, given_inputs(choice)[1:] if choice else [term])
    return all(most == -math.inf or max(-least, most) <= FP16_MAX for least, most in ranges)


def _terms(attention: Attention) -> list[ir.Value]:
    return [*attention.biases, *(fill.number for fill in attention.fills)]


def may_hide_a_whole_row(attention: Attention) -> bool:
    """Whether the scores can be minus infinity, the one way in which a mask makes the softmax NaN."""
    editor = attention.trail.editor
    terms = _terms(attention)
    return len(terms) > 1 or any(math.isinf(editor.value_range(term)[0]) for term in terms)


def plain_key(attention: Attention, shape: Shape) -> ir.Value:
    """The key, untransposed, with this `shape`."""
    editor = attention.trail.editor
    if (source := _before_transposing(attention)) is not None:
        reshape = editor.producer(source, "Reshape")
        for candidate in (source, first(reshape) if reshape else None):
            if candidate is not None and editor.facts(candidate).shape == shape:
                return candidate
    rank = len(shape)
    return editor.add("Transpose", attention.transposed_key, perm=[*range(rank - 2), rank - 1, rank - 2])


def unrepeated_heads(attention: Attention) -> tuple[ir.Value, ir.Value] | None:
    """Key and value as [B, N, 1, S, D], from before grouped-query attention repeated their heads."""
    editor = attention.trail.editor
    wanted = editor.facts(attention.value).shape or ()
    found = []
    for value in (_before_transposing(attention), attention.value):
        reshape = editor.producer(value, "Reshape")
        expand = reshape and editor.producer(first(reshape), "Expand")
        if expand is None or len(wanted) != 4:
            return None
        before, after = editor.facts(first(expand)).shape or (), editor.facts(expand.outputs[0]).shape or ()
        if len(after) != 5 or before != (wanted[0], after[1], 1, *wanted[2:]):
            return None
        repeated = (after[0], after[1] * after[2], *after[3:])
        if repeated != wanted or (editor.facts(value).shape or ())[-2:] != wanted[2:]:
            return None
        found.append(first(expand))
    return (found[0], found[1]) if editor.facts(found[0]).shape == editor.facts(found[1]).shape else None


def _before_transposing(attention: Attention) -> ir.Value | None:
    """The tensor whose last two axes were swapped. PyTorch's dynamo exporter does that at rank 3."""
    editor, key = attention.trail.editor, attention.transposed_key
    reshape = editor.producer(key, "Reshape")
    transpose = editor.producer(first(reshape) if reshape else key, "Transpose")
    shape = editor.facts(transpose.outputs[0] if transpose else None).shape
    if transpose is None or shape is None or shape[-2:] != (editor.facts(key).shape or ())[-2:]:
        return None
    rank = len(shape)
    return (
        first(transpose) if permutation(transpose, rank) == (*range(rank - 2), rank - 1, rank - 2) else None
    )
