"""What atc and aoe report in files, beside the .om."""

from dataclasses import dataclass

from omforge.diagnostics import Diagnostic


@dataclass(frozen=True)
class FusionPass:
    """Counts are summed over all graphs. A `buffer` fusion joins kernels; the others rewrite nodes."""

    name: str
    buffer: bool
    matched: int
    applied: int
    from_bank: int


@dataclass(frozen=True)
class RefusedNode:
    """`name` is atc's, and `nodes` are the source model's."""

    name: str
    op: str
    reason: str
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class Precheck:
    """atc's first look at a model, which covers only names and plugins."""

    total: int
    refused: tuple[RefusedNode, ...]


@dataclass(frozen=True)
class Tuning:
    """One job of aoe. The times were measured on the device."""

    job: str
    before_ms: float | None
    after_ms: float | None
    improvement: str
    result: str
    seconds: float | None
    bank_added: int | None

    @property
    def text(self) -> str:
        if self.before_ms is None or self.after_ms is None:
            return f"{self.job}: {self.improvement or self.result or 'aoe gave no times'}."
        gain = f" (aoe counts {self.improvement})" if self.improvement else ""
        return f"{self.job}: {self.before_ms:,.3f} ms before, {self.after_ms:,.3f} ms after{gain}."


@dataclass(frozen=True)
class BuildResults:
    """`problems` are about files that are there but could not be read."""

    fusions: tuple[FusionPass, ...] = ()
    precheck: Precheck | None = None
    tunings: tuple[Tuning, ...] = ()
    problems: tuple[Diagnostic, ...] = ()
