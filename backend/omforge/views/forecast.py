"""How accurate the model is predicted to be on the chip. None stands for a figure that is not finite."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.settings.typed_text import counted

WRONG_RESULTS = "forecast.wrong-results"
ERROR_COLOURING = "Error"


class Outlook(StrEnum):
    """The values are written to be shown."""

    ACCURATE = "accurate"
    MENDED = "mended"
    WRONG = "wrong results"
    UNCERTAIN = "uncertain"
    NOT_RUN = "not run"


class Harm(StrEnum):
    NONE = ""
    HARMLESS = "harmless"
    HARMFUL = "harmful"


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputAccuracy:
    """On the worst sample. `error` is relative, or for whole numbers the share of them that differ."""

    name: str
    cosine: float | None
    error: float | None
    largest_error: float | None
    whole_numbers: bool
    passed: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeAccuracy:
    """A node of the prepared model. The counts are of elements, in what it reads and what it writes."""

    node: str
    source_nodes: tuple[str, ...]
    op: str
    dtype: str
    cosine: float | None
    error: float | None
    largest_error: float | None
    overflow: int
    underflow: int
    nan: int
    harm: Harm


@dataclass(frozen=True)
class Comparison:
    """The emulated run against the exact one, with the nodes in running order."""

    outputs: tuple[OutputAccuracy, ...]
    nodes: tuple[NodeAccuracy, ...]
    first_wrong: str | None = None

    @property
    def passed(self) -> bool:
        return all(output.passed for output in self.outputs)

    @property
    def cosine(self) -> float | None:
        """The worst output's."""
        cosines = [output.cosine for output in self.outputs if output.cosine is not None]
        return min(cosines) if cosines and len(cosines) == len(self.outputs) else None

    def worst_nodes(self, count: int) -> tuple[NodeAccuracy, ...]:
        """Causes come before what merely inherits their error, and the earliest of them first."""

        def rank(node: NodeAccuracy) -> tuple[bool, bool, float]:
            harmful, error = node.harm is Harm.HARMFUL, math.inf if node.error is None else node.error
            return node.node != self.first_wrong, not harmful, 0.0 if harmful else -error

        return tuple(sorted(self.nodes, key=rank)[:count])


@dataclass(frozen=True, kw_only=True)
class Mend:
    """Nodes of the prepared model to keep in fp32, or a precision mode, and the planned time with it.

    Of the `nodes`, those in `margin` are not needed on the inputs that were tried, but may be on others.
    The results of the `rescaled` nodes are multiplied by a power of two, which later ones make up for.
    """

    nodes: tuple[str, ...] = ()
    margin: tuple[str, ...] = ()
    rescaled: tuple[str, ...] = ()
    minimal: bool = True
    precision_mode: str | None = None
    comparison: Comparison
    time_us: float
    runs: int
    remedy: Remedy


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """`comparison` and `time_us` are without the mend, which is applied unless the status is WRONG.

    `error_limit` is the relative error that `tolerance`, a cosine similarity, stands for.
    """

    status: Outlook
    reason: str
    tolerance: float = 0.0
    error_limit: float = 0.0
    synthetic: bool = True
    samples: tuple[str, ...] = ()
    comparison: Comparison | None = None
    time_us: float | None = None
    mend: Mend | None = None
    rescaling: Remedy | None = None

    def brief(self, count: int = 10) -> "Forecast":
        """With only the worst nodes, as a report holds it."""

        def cut(comparison: Comparison) -> Comparison:
            return replace(comparison, nodes=comparison.worst_nodes(count))

        mend = self.mend and replace(self.mend, comparison=cut(self.mend.comparison))
        return replace(self, comparison=self.comparison and cut(self.comparison), mend=mend)


@dataclass(frozen=True, kw_only=True)
class ModeTrial:
    """One precision mode by itself. With an `obstacle`, the chip cannot run the model so."""

    mode: str
    obstacle: str = ""
    cosine: float | None = None
    passed: bool = False
    time_us: float | None = None
    remedy: Remedy


FORECAST_OFF = Forecast(status=Outlook.NOT_RUN, reason="The forecast is switched off.")


def is_wrong_result(problem: Diagnostic) -> bool:
    """An error that atc will not notice, unlike every other."""
    return problem.code == WRONG_RESULTS and problem.severity is Severity.ERROR


def figure(number: float | None, style: str = ".3g") -> str:
    return "not finite" if number is None else format(number, style)


def percent(share: float | None) -> str:
    return figure(None) if share is None else f"{100 * share:.3g}%" if share < 9.99 else "over 999%"


def headline(forecast: Forecast) -> str:
    """The forecast in a line."""
    comparison, mend = forecast.comparison, forecast.mend
    if comparison is None:
        return forecast.reason
    basis = "synthetic inputs" if forecast.synthetic else counted(len(forecast.samples), "sample")
    text = f"{forecast.status.capitalize()}, predicted on {basis}: cosine {figure(comparison.cosine, '.4f')}"
    if mend is None:
        return text
    cost = f", time {mend.time_us / forecast.time_us - 1:+.0%}" if forecast.time_us else ""
    means = ("rescaled" * bool(mend.rescaled), f"{len(mend.nodes):,} in fp32" * bool(mend.nodes))
    how = mend.precision_mode or ", ".join(filter(None, means))
    return f"{text} → {figure(mend.comparison.cosine, '.4f')} ({how}{cost})"
