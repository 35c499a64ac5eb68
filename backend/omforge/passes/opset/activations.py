"""Element-by-element operators, written out in the forms that exporters use."""

import math

import onnx_ir as ir

from omforge.model.graphs import attribute, optional_input
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import dtype_of, operands, plus, with_number
from omforge.passes.rule import Outcome


@expansion("expand-gelu", "Gelu", "com.microsoft::Gelu", "com.microsoft::BiasGelu", "com.microsoft::FastGelu")
def expand_gelu(node: ir.Node, editor: Editor) -> Outcome:
    """Writes Gelu and BiasGelu with Erf, and FastGelu and the approximate Gelu with Tanh."""
    x = plus(editor, operands(node, 1)[0], optional_input(node, 1))
    if node.op_type == "FastGelu" or attribute(node, "approximate") == "tanh":
        cube = editor.add("Mul", x, editor.add("Mul", x, x))
        inner = editor.add("Add", x, with_number(editor, "Mul", cube, 0.044715))
        curve = editor.add("Tanh", with_number(editor, "Mul", inner, math.sqrt(2 / math.pi)))
    else:
        curve = editor.add("Erf", with_number(editor, "Div", x, math.sqrt(2)))
    gate = with_number(editor, "Add", curve, 1)
    if dtype_of(editor, x) == ir.DataType.FLOAT16:  # where twice x can overflow
        return editor.add("Mul", x, with_number(editor, "Mul", gate, 0.5))
    return with_number(editor, "Mul", editor.add("Mul", x, gate), 0.5)


@expansion("expand-swish", "Swish", "com.microsoft::QuickGelu")
def expand_swish(node: ir.Node, editor: Editor) -> Outcome:
    """Writes Swish and QuickGelu as x * Sigmoid(alpha * x)."""
    x, alpha = operands(node, 1)[0], attribute(node, "alpha", 1.702 if node.domain else 1)
    return editor.add(
        "Mul", x, editor.add("Sigmoid", x if alpha == 1 else with_number(editor, "Mul", x, alpha))
    )


@expansion("expand-expm1-log1p", "Expm1", "Log1p")
def expand_near_zero(node: ir.Node, editor: Editor) -> Outcome:
    """Writes Expm1 and Log1p with Tanh and Atanh, which keep their precision near zero."""
    [x] = operands(node, 1)
    dtype = dtype_of(editor, x)
    if dtype.is_floating_point() and dtype.bitwidth < 32:  # rounding after each step would add up
        x = build.cast(editor, x, ir.DataType.FLOAT)
    return build.cast(editor, (_expm1 if node.op_type == "Expm1" else _log1p)(editor, x), dtype)


def _expm1(editor: Editor, x: ir.Value) -> ir.Value:
    half = editor.add("Tanh", with_number(editor, "Mul", x, 0.5))
    return editor.add("Mul", half, with_number(editor, "Add", editor.add("Exp", x), 1))


def _log1p(editor: Editor, x: ir.Value) -> ir.Value:
    half = editor.add("Atanh", editor.add("Div", x, with_number(editor, "Add", x, 2)))
    return editor.add(
        "Where",
        with_number(editor, "Less", editor.add("Abs", x), 0.5),
        editor.add("Add", half, half),
        editor.add("Log", with_number(editor, "Add", x, 1)),
    )


@expansion("expand-bernoulli", "Bernoulli")
def expand_bernoulli(node: ir.Node, editor: Editor) -> Outcome:
    """Writes Bernoulli below opset 15 as a comparison with uniform noise.

    ONNX's own body compares the other way round, and so gives 1 with the probability 1 - p.
    """
    chance = operands(node, 1)[0]
    noise = editor.add("RandomUniformLike", chance, seed=attribute(node, "seed"))
    dtype = ir.DataType(attribute(node, "dtype", dtype_of(editor, chance)))
    return build.cast(editor, editor.add("Less", noise, chance), dtype)
