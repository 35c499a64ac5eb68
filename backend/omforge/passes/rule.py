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
class Rule:
    name: str
    operators: frozenset[str]
    rewrite: Rewriter
    opt_in: bool = False
    lossy: bool = False

    @property
    def summary(self) -> str:
        """The first paragraph of the rewriter's docstring, which users read."""
        return " ".join((inspect.getdoc(self.rewrite) or "").partition("\n\n")[0].split())


def rule(name: str, *operators: str, opt_in: bool = False, lossy: bool = False) -> Callable[[Rewriter], Rule]:
    """Declare a rule for nodes of these operators, written "Relu" or "com.microsoft::Gelu".

    The node is the last of the pattern, so a rule looks back at producers. It edits nothing: it builds new
    nodes with the editor and returns what replaces the node's outputs. A lossy rule is always opt-in.
    """
    return lambda rewrite: Rule(name, frozenset(operators), rewrite, opt_in or lossy, lossy)


def operator_key(node: ir.Node) -> str:
    return f"{node.domain}::{node.op_type}" if node.domain else node.op_type
