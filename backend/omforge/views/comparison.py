"""The device plan beside what atc really built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """None is a figure that the file does not give."""

    name: str
    predicted: int
    built: int | None
    in_bytes: bool = False


@dataclass(frozen=True)
class NodeDifference:
    """`node` is the prepared model's, and `source_nodes` are those whose work it does."""

    node: str
    op: str
    predicted: str
    built: str
    source_nodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class PlanComparison:
    """`case` is the gear or shape compared. Of the plan's `nodes`, `same_engine` run where it said."""

    case: str
    totals: tuple[Measure, ...]
    kernels: tuple[Measure, ...]
    nodes: int
    same_engine: int
    differences: tuple[NodeDifference, ...]
    caveats: tuple[str, ...]

    @property
    def text(self) -> str:
        found = f"{self.same_engine:,} of {self.nodes:,} nodes run where the plan predicted ({self.case})."
        return " ".join((found, *self.caveats))
