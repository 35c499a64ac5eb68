"""What a rewrite rule is."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import onnx_ir as ir

from omforge.passes.editor import Editor

ANY_OPERATOR = "*"


@dataclass(frozen=True)
class Declined:
    """The pattern is there, but must be left. The reason is a sentence for the user."""

    reason: str


# What takes the place of the node's outputs (None for one that nothing reads), or None if there is no match.
Outcome = ir.Value | Sequence[ir.Value | None] | Declined | None
Rewriter = Callable[[ir.Node, Editor], Outcome]


@dataclass(frozen=True)
class Switchable:
    """What every kind of rule has: a name by which users turn it off, or on."""

    name: str
    rewrite: Callable[..., object]
    opt_in: bool = False
    lossy: bool = False

    @property
    def summary(self) -> str:
        """The first paragraph of the rewriter's docstring, which users read."""
        return " ".join((inspect.getdoc(self.rewrite) or "").partition("\n\n")[0].split())


@dataclass(frozen=True)
class Rule(Switchable):
    rewrite: Rewriter
    operators: frozenset[str] = frozenset()


@dataclass(frozen=True)
class GraphRule(Switchable):
    """A rule that has to see the whole graph at once, and edits it in place."""

    rewrite: Callable[[Editor], None]


def graph_rule(
    name: str, *, opt_in: bool = False, lossy: bool = False
) -> Callable[[Callable[[Editor], None]], GraphRule]:
    return lambda rewrite: GraphRule(name, rewrite, opt_in or lossy, lossy)


def rule(name: str, *operators: str, opt_in: bool = False, lossy: bool = False) -> Callable[[Rewriter], Rule]:
    """Declare a rule for nodes of these operators, written "Relu" or "com.microsoft::Gelu".

    The node is the last of the pattern, so a rule looks back at producers. It edits nothing: it builds new
    nodes with the editor and returns what replaces the node's outputs. A lossy rule is always opt-in.
    """
    return lambda rewrite: Rule(name, rewrite, opt_in or lossy, lossy, frozenset(operators))


def operator_key(node: ir.Node) -> str:
    return f"{node.domain}::{node.op_type}" if node.domain else node.op_type
