"""Walking back from a node to collect a pattern, and what a fusion makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.model.graphs import given_inputs
from omforge.passes.build import cast
from omforge.passes.editor import Editor


@dataclass(frozen=True)
class Match:
    """`nodes`, the last one first, give way to `operator` unless there is a `refusal`. `context` stays."""

    operator: str
    nodes: Sequence[ir.Node]
    build: Callable[[], ir.Value]
    refusal: str = ""
    context: Sequence[ir.Node] = ()
    approximate: bool = False

    def replacement(self, editor: Editor) -> ir.Value:
        """Casts inside the pattern may have changed the type that comes out of it."""
        dtype = editor.facts(self.nodes[0].outputs[0]).dtype
        return self.build() if dtype is None else cast(editor, self.build(), dtype)


Finder = Callable[[ir.Node, Editor], Match | None]


class Trail:
    """The nodes of a pattern so far, from its last one back."""

    def __init__(self, editor: Editor, *nodes: ir.Node) -> None:
        self.editor = editor
        self.nodes = list(nodes)

    def take(self, value: ir.Value | None, *operators: str) -> ir.Node | None:
        node = self.editor.producer(value, *operators)
        if node is not None:
            self.nodes.append(node)
        return node

    def take_with_constant(self, value: ir.Value, operator: str) -> tuple[ir.Value, ir.Value | None]:
        """What went into an Add or Mul by a constant, and the constant. Otherwise the value and None."""
        if node := self.editor.producer(value, operator):
            for data, constant in both_orders(node):
                if self.editor.facts(constant).tensor is not None:
                    self.nodes.append(node)
                    return data, constant
        return value, None

    def past_casts(self, value: ir.Value) -> ir.Value:
        """Casts between float types only."""
        while (node := self.editor.producer(value, "Cast")) and all(
            is_float(self.editor.facts(port).dtype) for port in (value, first(node))
        ):
            self.nodes.append(node)
            value = first(node)
        return value

    def past_scaling(self, value: ir.Value, *, unshared: bool = False) -> tuple[ir.Value, float]:
        """What was multiplied or divided by single numbers to give `value`, and the factor."""
        factor = 1.0
        producer = self.editor.sole_producer if unshared else self.editor.producer
        while node := producer(value, "Mul", "Div"):
            orders = both_orders(node)[: 2 if node.op_type == "Mul" else 1]
            found = [(data, n) for data, other in orders if (n := scalar(self.editor, other, beside=data))]
            if not found:
                break
            self.nodes.append(node)
            value, number = found[0]
            factor *= number if node.op_type == "Mul" else 1 / number
        return value, factor


def first(node: ir.Node) -> ir.Value:
    return given_inputs(node)[0]


def both_orders(node: ir.Node) -> list[tuple[ir.Value, ir.Value]]:
    operands = given_inputs(node)
    return [(operands[0], operands[1]), (operands[1], operands[0])] if len(operands) == 2 else []


def scalar(editor: Editor, value: ir.Value, *, beside: ir.Value) -> float | None:
    """A constant's one number, provided that it adds no axes to the tensor `beside` it."""
    known = editor.facts(value)
    return (
        known.uniform if known.size == 1 and (known.rank or 0) <= (editor.facts(beside).rank or 0) else None
    )
