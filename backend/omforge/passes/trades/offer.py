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

_WHEN_IT_PAYS = "Unless enabled_rules names it, it runs only where the plan predicts a gain."


@dataclass(frozen=True)
class Trade(Switchable):
    rewrite: Proposer
    operators: frozenset[str] = frozenset()

    @property
    def summary(self) -> str:
        when = "The plan cannot tell whether that pays." if self.opt_in else _WHEN_IT_PAYS
        return f"{super().summary} {when}"


def trade_rule(name: str, *operators: str, opt_in: bool = False) -> Callable[[Proposer], Trade]:
    """As `rule`. A proposer that replaces several nodes at once returns a builder for each."""
    return lambda propose: Trade(name, propose, opt_in, operators=frozenset(operators))
