"""What the worker has found out about one model."""

from dataclasses import dataclass, field
from pathlib import Path

from omforge.diagnostics import Diagnostic
from omforge.protocol import BuildShown, PreparedDrawn, SourceRead
from omforge.settings.model_summary import ModelSummary
from omforge.views.details import NodeDetails
from omforge.views.report import Report
from omforge.views.scene import Scene
from omforge_gui.session.file_watch import with_contents


@dataclass
class Results:
    """`prepared` and `report` stay on show while newer ones are made; `current` tells them apart."""

    source: SourceRead | None = None
    source_scene: Scene | None = None
    inputs: ModelSummary | None = None
    prepared: PreparedDrawn | None = None
    report: Report | None = None
    current: bool = False
    lost_by_worker: bool = False  # a new worker has yet to make the graphs that are on show
    details: NodeDetails | None = None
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

    def take_report(self, report: Report) -> None:
        self.report, self.preview_problems, self.current = report, report.problems, True

    def expect_build(self, om: Path | None) -> None:
        self.compiled, self.build, self.build_problems = om, None, ()

    def take_build(self, build: BuildShown) -> None:
        self.build, self.build_problems = build, build.results.problems

    def lose_source(self, problems: tuple[Diagnostic, ...]) -> None:
        self.source = self.source_scene = self.inputs = None
        self.read_problems = problems
        self.lose_preview(())

    def lose_preview(self, problems: tuple[Diagnostic, ...]) -> None:
        self.prepared = self.report = None
        self.preview_problems, self.current = problems, False
