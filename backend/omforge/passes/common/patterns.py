"""Small questions that rules ask of a node."""

import math
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.analysis.operators import BROADCASTING, UNARY
from omforge.model.graphs import attribute, given_inputs
from omforge.passes.editor import Editor

ELEMENTWISE = UNARY | BROADCASTING | {"Clip"}


class Scaling(NamedTuple):
    """`data` times `factor`, which is the constant `number` for a Mul and its inverse for a Div."""

    data: ir.Value
    number: ir.Value
    factor: float


def first(node: ir.Node) -> ir.Value:
    return given_inputs(node)[0]


def both_orders(node: ir.Node) -> list[tuple[ir.Value, ir.Value]]:
    operands = given_inputs(node)
    return [(operands[0], operands[1]), (operands[1], operands[0])] if len(operands) == 2 else []


def valid_orders(node: ir.Node) -> list[tuple[ir.Value, ir.Value]]:
    """As `both_orders`, but the operands of a Sub or a Div only as they stand."""
    return both_orders(node)[: 1 if node.op_type in ("Sub", "Div") else 2]


def scalar(editor: Editor, value: ir.Value, *, beside: ir.Value) -> float | None:
    """A constant's one number, provided that it adds no axes to the tensor `beside` it."""
    known = editor.facts(value)
    is_scalar = known.tensor is not None and known.size == 1
    return known.uniform if is_scalar and (known.rank or 0) <= (editor.facts(beside).rank or 0) else None


def scaling(editor: Editor, node: ir.Node | None) -> Scaling | None:
    """For a Mul or Div of floats by one finite number other than 0."""
    if node is None or node.op_type not in ("Mul", "Div"):
        return None
    for data, number in valid_orders(node):
        given = scalar(editor, number, beside=data)
        if given and math.isfinite(given) and is_float(editor.facts(number).dtype):
            return Scaling(data, number, given if node.op_type == "Mul" else 1 / given)
    return None


def is_on_last_axis(editor: Editor, softmax: ir.Node) -> bool:
    rank = editor.facts(softmax.inputs[0]).rank
    axis = attribute(softmax, "axis", -1 if (softmax.version or 0) >= 13 else 1)
    return bool(rank and axis in (-1, rank - 1))
