"""What a trade offers: another spelling of some nodes, taken only if it is predicted to be faster."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import onnx_ir as ir

from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Switchable

# Builds the values that replace one node's outputs.
Builder = Callable[[], Sequence[ir.Value]]
Offer = ir.Value | Mapping[ir.Node, Builder] | Declined | None
Proposer = Callable[[ir.Node, Editor], Offer]


@dataclass(frozen=True)
class Trade(Switchable):
    rewrite: Proposer
    operators: frozenset[str] = frozenset()

    @property
    def summary(self) -> str:
        return f"{super().summary} It runs only where the plan predicts a gain."


def trade_rule(name: str, *operators: str) -> Callable[[Proposer], Trade]:
    """As `rule`. A proposer that replaces several nodes at once returns a builder for each."""
    return lambda propose: Trade(name, propose, operators=frozenset(operators))
