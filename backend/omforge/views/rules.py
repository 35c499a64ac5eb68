"""The rewrite rules, as the user sees them."""

from dataclasses import dataclass, field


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
    """The names that settings can refer to, for the form to complete.

    `operators` has the type of each of `nodes`, and `attributes` the names that each type takes.
    """

    nodes: tuple[str, ...] = ()
    tensors: tuple[str, ...] = ()
    rules: tuple[RuleInfo, ...] = ()
    operators: tuple[str, ...] = ()
    attributes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def attributes_of(self, node: str) -> tuple[str, ...]:
        pairs = zip(self.nodes, self.operators, strict=False)
        return next((self.attributes[operator] for name, operator in pairs if name == node), ())
