"""What the window and the worker say to each other.

The worker runs one job at a time, and ends each with `Finished`. Queries are answered meanwhile.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from omforge.diagnostics import Diagnostic
from omforge.settings.hosts import THIS_COMPUTER, Host
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.views.build_results import BuildResults
from omforge.views.builds import BuildEvent, HostCheck, QueueEntry, QueueOrder
from omforge.views.comparison import PlanComparison
from omforge.views.compiled import CompiledSummary
from omforge.views.forecast import Forecast, ModeTrial
from omforge.views.plan_sheet import ChipOutcome, PlanSheet, Task
from omforge.views.progress import ProgressEvent
from omforge.views.report import Report
from omforge.views.rules import Vocabulary
from omforge.views.viewer import ViewerQuery, ViewerReply


@dataclass(frozen=True)
class WriteExample:
    revision: int
    folder: Path


@dataclass(frozen=True)
class Open:
    """Read the model afresh and draw it."""

    revision: int
    model: Path


@dataclass(frozen=True)
class Order:
    """What to convert. The revisions count changes to the files that it names, and to the host's tables."""

    model: Path
    settings: Settings
    host: Host = THIS_COMPUTER
    files_revision: int = 0
    tables_revision: int = 0

    def has_files_of(self, other: "Order") -> bool:
        """Whether only the settings can tell the two apart."""
        return replace(self, settings=other.settings) == other

    def has_choices_of(self, other: "Order") -> bool:
        """Whether only the build host can tell the two apart."""
        return replace(self, host=other.host, tables_revision=other.tables_revision) == other


@dataclass(frozen=True)
class Preview:
    """Every stage short of writing. A revision stands for one order."""

    revision: int
    order: Order


@dataclass(frozen=True)
class Export:
    revision: int
    order: Order
    folder: Path


@dataclass(frozen=True)
class CompareChips:
    revision: int
    order: Order
    chips: tuple[str, ...]


@dataclass(frozen=True)
class CompareModes:
    revision: int
    order: Order


@dataclass(frozen=True)
class Compile:
    """Needs only the bundle, so any worker can do it. Without a `report`, the bundle's own is read."""

    revision: int
    folder: Path
    report: Report | None
    host: Host


@dataclass(frozen=True)
class ShowBuild:
    """Read what a compile left in `bundle`, and the compiled model `om`. Either may be missing.

    With `exported_earlier`, the order of an export that this worker did not make, `om` is the bundle's own.
    """

    revision: int
    om: Path | None
    bundle: Path | None
    alone: bool  # no model is open beside it
    exported_earlier: Order | None = None


@dataclass(frozen=True)
class CheckHost:
    revision: int
    host: Host


@dataclass(frozen=True)
class RunQueue:
    revision: int
    order: QueueOrder
    host: Host


@dataclass(frozen=True)
class Cancel:
    """Stop the job that is running, if one is."""


@dataclass(frozen=True)
class ShowCase:
    """Show the plan for the gear, or the end of the range, at this position."""

    case: int


@dataclass(frozen=True)
class Ready:
    """The worker has paid for its imports."""


@dataclass(frozen=True)
class ExampleWritten:
    revision: int
    model: Path


@dataclass(frozen=True)
class SourceRead:
    """`files` are the model's own and its external data. No setting bears on this or on `SourceDrawn`."""

    model: Path
    files: tuple[Path, ...]
    summary: ModelSummary
    vocabulary: Vocabulary
    problems: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class SourceDrawn:
    model: Path


@dataclass(frozen=True)
class InputsKnown:
    """The model as the settings cut it."""

    revision: int
    summary: ModelSummary


@dataclass(frozen=True)
class PreparedDrawn:
    revision: int
    report: Report


@dataclass(frozen=True)
class TasksListed:
    """Those of the next `Planned`, from position `first`. All at once, they could stall the window."""

    revision: int
    first: int
    tasks: tuple[Task, ...]


@dataclass(frozen=True)
class Planned:
    revision: int
    sheet: PlanSheet | None


@dataclass(frozen=True)
class Reported:
    """On the stages that have run so far."""

    revision: int
    report: Report


@dataclass(frozen=True)
class Forecasted:
    revision: int
    forecast: Forecast


@dataclass(frozen=True)
class ChipsCompared:
    revision: int
    outcomes: tuple[ChipOutcome, ...]


@dataclass(frozen=True)
class ModesCompared:
    revision: int
    trials: tuple[ModeTrial, ...]


@dataclass(frozen=True)
class BuildShown:
    results: BuildResults
    comparison: PlanComparison | None
    summary: CompiledSummary | None


@dataclass(frozen=True)
class HostChecked:
    revision: int
    check: HostCheck


@dataclass(frozen=True)
class QueueChanged:
    revision: int
    entry: QueueEntry


@dataclass(frozen=True)
class Progressed:
    revision: int
    event: ProgressEvent


@dataclass(frozen=True)
class BuildProgressed(Progressed):
    event: BuildEvent


@dataclass(frozen=True)
class Finished:
    """`problems` are what stopped the job."""

    revision: int
    report: Report | None = None
    problems: tuple[Diagnostic, ...] = ()


Job = (
    WriteExample
    | Open
    | Preview
    | Export
    | CompareChips
    | CompareModes
    | Compile
    | ShowBuild
    | CheckHost
    | RunQueue
)
PreviewNews = (
    InputsKnown
    | PreparedDrawn
    | TasksListed
    | Planned
    | Reported
    | Forecasted
    | ChipsCompared
    | ModesCompared
)
Request = Job | Cancel | ShowCase | ViewerQuery
Reply = (
    Ready
    | ExampleWritten
    | SourceRead
    | SourceDrawn
    | PreviewNews
    | BuildShown
    | HostChecked
    | QueueChanged
    | Progressed
    | BuildProgressed
    | Finished
    | ViewerReply
)
