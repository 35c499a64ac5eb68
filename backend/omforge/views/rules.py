"""The rewrite rules, as the user sees them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RuleInfo:
    """An `opt_in` rule runs only when asked for; a `lossy` one also changes results."""

    name: str
    stage: str
    summary: str
    opt_in: bool = False
    lossy: bool = False


@dataclass(frozen=True)
class Vocabulary:
    """The names that settings can refer to, for the form to complete."""

    nodes: tuple[str, ...] = ()
    tensors: tuple[str, ...] = ()
    rules: tuple[RuleInfo, ...] = ()
