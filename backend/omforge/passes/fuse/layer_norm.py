"""Layer normalisation that was exported in pieces, as ONNX's own LayerNormalization."""

import math
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.operands import int_list
from omforge.model.graphs import attribute, given_inputs
from omforge.model.limits import require_modest_table
from omforge.passes import build
from omforge.passes.common.patterns import both_orders, first, scalar
from omforge.passes.editor import Editor
from omforge.passes.fuse.chip_limits import missing_on_chip, wrong_type
from omforge.passes.fuse.match import Match, Trail

_OPERATOR = "LayerNormalization"


def find_layer_norm(node: ir.Node, editor: Editor) -> Match | None:
    """(x - mean) / sqrt(variance + eps) * gamma + beta -> LayerNormalization."""
    found = _find(node, editor)
    return found and found[0]


def find_add_layer_norm(node: ir.Node, editor: Editor) -> Match | None:
    """A sum and the pieces of a layer normalisation -> Add, LayerNormalization."""
    match, x = _find(node, editor) or (None, None)
    addition = editor.producer(x, "Add")
    return replace(match, context=[addition]) if match and addition else None


def _find(node: ir.Node, editor: Editor) -> tuple[Match, ir.Value] | None:
    trail = Trail(editor)
    scaled, beta = trail.take_with_constant(node.outputs[0], "Add")
    normalised, gamma = trail.take_with_constant(scaled, "Mul")
    centred, deviation = _take_quotient(trail, normalised) or (None, None)
    subtraction, root = trail.take(centred, "Sub"), trail.take(deviation, "Sqrt")
    if subtraction is None or root is None:
        return None
    x, mean = given_inputs(subtraction)
    variance, epsilon = trail.take_with_constant(first(root), "Add")
    eps = 0.0 if epsilon is None else scalar(editor, epsilon, beside=variance)
    averaged, axes = _take_mean(trail, mean)
    squares, variance_axes = _take_mean(trail, variance)
    if (
        averaged is not x
        or axes != variance_axes
        or eps is None
        or not _take_square(trail, squares, subtraction)
    ):
        return None

    shape = editor.facts(x).shape or ()
    sizes = [size for axis in axes if isinstance(size := shape[axis], int)]
    is_trailing = axes == list(range(len(shape) - len(axes), len(shape)))
    fitting = [(1,) * extra + tuple(sizes) for extra in range(len(shape) - len(sizes) + 1)]
    if is_trailing and any(
        editor.facts(term).shape not in fitting for term in (gamma, beta) if term is not None
    ):
        return None
    dtype = editor.facts(x).dtype
    refusal = missing_on_chip(_OPERATOR, editor.settings) or wrong_type(_OPERATOR, dtype, editor.settings)
    if not is_trailing or len(sizes) < len(axes):
        refusal = f"It normalises over the axes {axes}, and {_OPERATOR} only over last axes of a fixed size."

    def fused() -> ir.Value:
        require_modest_table(math.prod(sizes), "A layer normalisation")
        scale = (
            editor.constant(np.ones(sizes), dtype) if gamma is None else build.reshape(editor, gamma, sizes)
        )
        bias = None if beta is None else build.reshape(editor, beta, sizes)
        return editor.add(_OPERATOR, x, scale, bias, axis=-len(axes), epsilon=float(eps))

    return Match(_OPERATOR, trail.nodes, fused, refusal), x


def _take_quotient(trail: Trail, value: ir.Value) -> tuple[ir.Value, ir.Value] | None:
    """a / b, a * Reciprocal(b) or a * (1 / b)."""
    node = trail.take(value, "Div", "Mul")
    if node is None:
        return None
    if node.op_type == "Div":
        return both_orders(node)[0]
    for top, inverse in both_orders(node):
        if inversion := trail.take(inverse, "Reciprocal", "Div"):
            *one, bottom = given_inputs(inversion)
            return (top, bottom) if not one or scalar(trail.editor, one[0], beside=bottom) == 1 else None
    return None


def _take_mean(trail: Trail, value: ir.Value) -> tuple[ir.Value | None, list[int]]:
    node = trail.take(value, "ReduceMean")
    if node is None or not attribute(node, "keepdims", 1):
        return None, []
    rank, axes = trail.editor.facts(first(node)).rank, int_list(node, "axes", 1, trail.editor.facts)
    return (first(node), sorted(axis % rank for axis in axes)) if rank and axes else (None, [])


def _take_square(trail: Trail, value: ir.Value | None, subtraction: ir.Node) -> bool:
    """Older exports subtract the mean a second time for the variance."""
    node = trail.take(value, "Pow", "Mul")
    if node is None:
        return False
    base, other = given_inputs(node)
    twin = trail.take(base, "Sub")
    is_square = other is base if node.op_type == "Mul" else scalar(trail.editor, other, beside=base) == 2
    return is_square and twin is not None and tuple(twin.inputs) == tuple(subtraction.inputs)
