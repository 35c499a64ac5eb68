"""One half of a tensor times the GELU of the other, as NPUGeglu.

GELU is written in too many ways to list, so the arithmetic between the halves and the product is collected,
and evaluated to see which function it is.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import high
from omforge.model.analysis.operands import slice_cuts
from omforge.model.graphs import given_inputs
from omforge.model.tensors import Array
from omforge.passes.common.patterns import first
from omforge.passes.editor import Editor
from omforge.passes.fuse.chip_limits import missing_on_chip, wrong_type
from omforge.passes.fuse.match import Match, Trail
from omforge.passes.fuse.parameters import parameter_of

_OPERATOR = "NPUGeglu"
_MOST_NODES = 20
_erf = np.vectorize(math.erf)
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Div": np.divide,
    "Erf": _erf,
    "Mul": np.multiply,
    "Pow": np.power,
    "Tanh": np.tanh,
}


def _gelu(x: Array, by_tanh: bool) -> Any:
    inner = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)) if by_tanh else _erf(x / math.sqrt(2))
    return 0.5 * x * (1 + inner)


def find_geglu(node: ir.Node, editor: Editor) -> Match | None:
    """left half * GELU(right half) -> NPUGeglu."""
    trail = Trail(editor)
    halves = _take_arithmetic(trail, node.outputs[0])
    if len(halves) != 2:
        return None
    by_tanh = any(step.op_type == "Tanh" for step in trail.nodes)
    (x, position), (other, other_position) = (_half_of(editor, half) for half in halves)
    if x is None or x is not other or position == other_position:
        return None
    left, right = halves if position == 0 else halves[::-1]
    dtype = editor.facts(x).dtype
    refusal = missing_on_chip(_OPERATOR, editor.settings) or wrong_type(_OPERATOR, dtype, editor.settings)
    if _is_gated(editor, node, right, left, by_tanh):
        refusal = f"Its GELU is on the first half, and {_OPERATOR} applies it to the second."
    elif not _is_gated(editor, node, left, right, by_tanh):
        return None
    cuts = [producer for half in halves if (producer := half.producer())]

    def fused() -> ir.Value:
        return editor.add_node(_OPERATOR, [x], outputs=2).outputs[0]

    return Match(_OPERATOR, [*trail.nodes, *cuts], fused, refusal, approximate=not by_tanh)


def find_feed_forward(node: ir.Node, editor: Editor) -> Match | None:
    """The GELU gate between the two products of a feed-forward block -> NPUGeglu."""
    match = find_geglu(node, editor)
    if match is None:
        return None
    before = Trail(editor)
    unbiased, _ = before.take_with_constant(first(match.nodes[-1]), "Add")
    after = [
        reader for reader, slot in node.outputs[0].uses() if reader.op_type in ("MatMul", "Gemm") and not slot
    ]
    if not before.take(unbiased, "MatMul", "Gemm") or not after:
        return None
    return replace(match, context=[*before.nodes, after[0]])


def find_large_feed_forward(node: ir.Node, editor: Editor) -> Match | None:
    """The GELU gate of a feed-forward block that reaches the sizes set in op_attrs -> NPUGeglu."""
    match = find_feed_forward(node, editor)
    if match is None or match.refusal:
        return match
    up, down = match.context[-2:]
    for name, tensor in (
        ("x_thresh", up.inputs[0]),
        ("w1_thresh", up.inputs[1]),
        ("w2_thresh", down.inputs[1]),
    ):
        if least := parameter_of(editor.settings, "FFNCust", name):
            sizes = [high(size) for size in (editor.facts(tensor).shape or ())[-2:]]
            if any(size < int(text) for size, text in zip(sizes, least.split(","), strict=False)):
                return replace(match, refusal=f"Its sizes, {sizes}, are below {name}, {least}.")
    return match


def _take_arithmetic(trail: Trail, result: ir.Value) -> list[ir.Value]:
    """The tensors that `result` is worked out from, element by element and with single numbers."""
    values, leaves = [result], []
    for value in values:
        known = trail.editor.facts(value)
        if known.size == 1 and known.uniform is not None:
            continue
        if len(trail.nodes) < _MOST_NODES and (node := trail.take(value, *_ARITHMETIC)):
            values += [operand for operand in dict.fromkeys(given_inputs(node)) if operand not in values]
        else:
            leaves.append(value)
    return (
        leaves
        if all(trail.editor.facts(leaf).shape == trail.editor.facts(result).shape for leaf in leaves)
        else []
    )


def _half_of(editor: Editor, value: ir.Value) -> tuple[ir.Value | None, int]:
    """The tensor of whose last axis this is exactly the first (0) or the second (1) half."""
    node = editor.producer(value, "Slice", "Split")
    whole, half = editor.facts(first(node) if node else None).shape, editor.facts(value).shape
    if node is None or not whole or not half or whole != (*half[:-1], half[-1] * 2):
        return None, 0
    if node.op_type == "Split":
        return (first(node), node.outputs.index(value)) if len(node.outputs) == 2 else (None, 0)
    cuts = slice_cuts(node, editor.facts) or {}
    last = cuts.get(len(whole) - 1)
    start, _ = (last and last.resolved(whole[-1])) or (None, None)
    if start not in (0, half[-1]) or any(cut.step != 1 for cut in cuts.values()):
        return None, 0
    return first(node), int(start != 0)


def _is_gated(editor: Editor, root: ir.Node, passed: ir.Value, gate: ir.Value, by_tanh: bool) -> bool:
    gates = np.linspace(-6, 6, 61)
    known = {passed: np.cos(7 * gates) * 2, gate: gates}

    def evaluated(value: ir.Value) -> Any:
        if value not in known:
            node = value.producer()
            if node is None or editor.facts(value).tensor is not None:
                return editor.facts(value).uniform
            operands = [evaluated(operand) for operand in given_inputs(node)]
            known[value] = _ARITHMETIC[node.op_type](*operands)
        return known[value]

    # Constants are as exact as their type, or as the five digits that people write.
    tolerance = 2e-5 if editor.facts(gate).dtype in (ir.DataType.FLOAT, ir.DataType.DOUBLE) else 2e-3
    with np.errstate(all="ignore"):
        return np.allclose(evaluated(root.outputs[0]), known[passed] * _gelu(gates, by_tanh), 0, tolerance)
