"""Walking back from a node to collect a pattern, and what a fusion makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import onnx_ir as ir

from omforge.model.analysis.facts import is_float
from omforge.passes.build import cast
from omforge.passes.common.patterns import both_orders, first, scaling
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
        while (node := producer(value, "Mul", "Div")) and (found := scaling(self.editor, node)):
            self.nodes.append(node)
            value, factor = found.data, factor * found.factor
        return value, factor
