"""What the worker has found out about one model."""

from dataclasses import dataclass, field
from pathlib import Path

from omforge.diagnostics import Diagnostic
from omforge.protocol import (
    BuildShown,
    ChipsCompared,
    Forecasted,
    InputsKnown,
    ModesCompared,
    Planned,
    PreparedDrawn,
    PreviewNews,
    Reported,
    SourceRead,
)
from omforge.settings.build_only import build_only_changes
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.views.forecast import Forecast, ModeTrial
from omforge.views.plan_sheet import ChipOutcome, PlanSheet
from omforge.views.report import Report
from omforge_gui.session.file_watch import with_contents


@dataclass
class Results:
    """`prepared`, `sheet` and `report` stay on show while newer ones are made; `current` tells them apart."""

    source: SourceRead | None = None
    source_drawn: bool = False
    inputs: ModelSummary | None = None
    prepared: PreparedDrawn | None = None
    report: Report | None = None
    sheet: PlanSheet | None = None
    forecast: Forecast | None = None
    chips: tuple[ChipOutcome, ...] = ()
    modes: tuple[ModeTrial, ...] = ()
    current: bool = False
    lost_by_worker: bool = False  # a new worker has yet to make the graphs that are on show
    read_problems: tuple[Diagnostic, ...] = ()
    preview_problems: tuple[Diagnostic, ...] = ()
    compiled: Path | None = None  # the .om on show, or on its way
    build: BuildShown | None = None
    build_problems: tuple[Diagnostic, ...] = ()
    files: list[Path] = field(default_factory=list)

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

    def outdate(self, before: Settings | None, after: Settings) -> None:
        """`before` is given if nothing but the settings has changed."""
        self.preview_problems, self.current = (), False
        if before is None or build_only_changes(before, after) is None:
            self.forecast, self.modes = None, ()
            same_chip = before and before.model_copy(update={"soc_version": after.soc_version})
            if same_chip is None or build_only_changes(same_chip, after) is None:
                self.chips = ()

    def take(self, news: PreviewNews) -> None:
        match news:
            case InputsKnown():
                self.inputs = news.summary
            case PreparedDrawn():
                self.prepared, self.lost_by_worker = news, False
                self.take_report(news.report)
            case Planned():
                self.sheet = news.sheet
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

    def expect_build(self, om: Path | None) -> None:
        self.compiled, self.build, self.build_problems = om, None, ()

    def take_build(self, build: BuildShown) -> None:
        self.build, self.build_problems = build, build.results.problems

    def lose_source(self, problems: tuple[Diagnostic, ...]) -> None:
        self.source, self.source_drawn, self.inputs = None, False, None
        self.read_problems = problems
        self.lose_preview(())

    def lose_preview(self, problems: tuple[Diagnostic, ...]) -> None:
        self.prepared = self.report = self.sheet = self.forecast = None
        self.preview_problems, self.current = problems, False
