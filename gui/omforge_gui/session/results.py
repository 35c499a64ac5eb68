"""What the worker has found out about one model."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from omforge.diagnostics import Diagnostic
from omforge.protocol import (
    BuildShown,
    ChipsCompared,
    Finished,
    Forecasted,
    InputsKnown,
    ModesCompared,
    Order,
    Planned,
    PreparedDrawn,
    PreviewNews,
    Reported,
    ShowBuild,
    SourceRead,
    TasksListed,
)
from omforge.settings.build_only import build_only_changes
from omforge.settings.model_summary import ModelSummary
from omforge.views.compiled import CompiledSummary
from omforge.views.forecast import Forecast, ModeTrial
from omforge.views.plan_sheet import ChipOutcome, PlanSheet, Task
from omforge.views.report import Report
from omforge_gui.session.file_watch import with_contents


@dataclass(eq=False)
class Results:
    """The prepared graph, `sheet` and `report` stay on show while newer ones are made: see `current`."""

    source: SourceRead | None = None
    source_drawn: bool = False
    inputs: ModelSummary | None = None
    prepared_drawn: bool = False
    report: Report | None = None
    sheet: PlanSheet | None = None
    forecast: Forecast | None = None
    chips: tuple[ChipOutcome, ...] = ()
    modes: tuple[ModeTrial, ...] = ()
    current: bool = False
    lost_by_worker: bool = False  # a new worker has yet to make the graphs that are on show
    read_problems: tuple[Diagnostic, ...] = ()
    preview_problems: tuple[Diagnostic, ...] = ()
    build_job: ShowBuild | None = None
    built_from: Order | None = None
    build: BuildShown | None = None
    build_problems: tuple[Diagnostic, ...] = ()
    files: list[Path] = field(default_factory=list)
    _tasks: list[Task] = field(default_factory=list)

    @property
    def compiled_summary(self) -> CompiledSummary | None:
        return self.build.summary if self.build else None

    def files_of(self, model: Path) -> list[Path]:
        """Those whose change calls for reading it again."""
        files = [model, *self.files]
        if self.read_problems and not self.source:
            # Its external data may be what is missing, under a name that we have yet to learn.
            files += with_contents(model.parent)
        return files

    def take_source(self, source: SourceRead) -> None:
        self.source, self.inputs = source, source.summary
        self.files, self.read_problems = list(source.files), source.problems

    def outdate(self, before: Order | None, after: Order | None) -> None:
        self.preview_problems, self.current = (), False
        if not _same_model(before, after):
            self.forecast, self.modes = None, ()
        if not _same_model(_without_chip(before), _without_chip(after)):
            self.chips = ()

    def end_preview(self, reply: Finished) -> None:
        self.lost_by_worker = False
        if reply.report:
            self.take_report(reply.report)
        else:
            self.lose_preview(reply.problems)

    def take(self, news: PreviewNews) -> None:
        match news:
            case InputsKnown():
                self.inputs = news.summary
            case PreparedDrawn():
                self.prepared_drawn, self.lost_by_worker = True, False
                self.take_report(news.report)
            case TasksListed():
                self._tasks[news.first :] = news.tasks
            case Planned():
                self.sheet = news.sheet and replace(news.sheet, tasks=tuple(self._tasks))
            case Reported():
                self.take_report(news.report)
            case Forecasted():
                self.forecast = news.forecast
            case ChipsCompared():
                self.chips = news.outcomes
            case ModesCompared():
                self.modes = news.trials

    def take_report(self, report: Report) -> None:
        self.report, self.preview_problems, self.current = report, report.problems, True

    def expect_build(self, job: ShowBuild | None) -> None:
        self.build_job, self.build, self.build_problems = job, None, ()

    def take_build(self, build: BuildShown) -> None:
        self.build, self.build_problems = build, build.results.problems

    def lose_source(self, problems: tuple[Diagnostic, ...]) -> None:
        self.source, self.source_drawn, self.inputs = None, False, None
        self.read_problems = problems
        self.lose_preview(())

    def lose_preview(self, problems: tuple[Diagnostic, ...]) -> None:
        self.prepared_drawn = False
        self.report = self.sheet = self.forecast = None
        self.preview_problems, self.current = problems, False


def _same_model(before: Order | None, after: Order | None) -> bool:
    if before is None or after is None or not before.has_files_of(after):
        return False
    return build_only_changes(before.settings, after.settings) is not None


def _without_chip(order: Order | None) -> Order | None:
    return order and replace(order, settings=order.settings.updated({"soc_version": None}))
