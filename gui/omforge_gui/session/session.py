"""Keeps the results in step with the user's choices, whatever the worker or the files do meanwhile."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, Remedy, Severity
from omforge.protocol import (
    BuildShown,
    CompareChips,
    CompareModes,
    ExampleWritten,
    Export,
    Finished,
    Open,
    Order,
    PreparedDrawn,
    Preview,
    PreviewNews,
    Progressed,
    Ready,
    Reply,
    ShowBuild,
    SourceDrawn,
    SourceRead,
    WriteExample,
)
from omforge.settings.checks import check_settings
from omforge.settings.hosts import THIS_COMPUTER, Host
from omforge.settings.options import Settings
from omforge.views.viewer import ViewerQuery, ViewerReply
from omforge_gui.session import notices
from omforge_gui.session.compiler import Compiler
from omforge_gui.session.document import Choices, Document
from omforge_gui.session.exporter import Exporter
from omforge_gui.session.file_watch import FileWatch, files_named_by
from omforge_gui.session.findings import Findings
from omforge_gui.session.lane import Lane, Worker
from omforge_gui.session.notices import Notice
from omforge_gui.session.results import Results

EXAMPLE_CHIP = "Ascend310P3"
_COMPARISONS = (CompareChips, CompareModes)
_EVERY_JOB = (WriteExample, Open, Preview, Export, ShowBuild, *_COMPARISONS)


class Session:
    def __init__(self, worker: Worker, compile_worker: Worker, on_change: Callable[[], None]) -> None:
        self.document = Document(Choices())
        self.results = Results()
        self.findings = Findings()
        self.host = THIS_COMPUTER
        self.lane = Lane(worker)
        self.compiler = Compiler(compile_worker, self.tell, self.show_build, on_change)
        self.notice: Notice | None = None
        self.on_viewer_reply: Callable[[ViewerReply], None] = lambda _: None
        self.example: Path | None = None
        self._on_change = on_change
        self._choices = self.document.choices  # as last acted on
        self._revision = self._files_revision = 0
        self._exporter = Exporter(self.lane, self.compiler, self.tell)
        self._deaths_in_a_row = 0
        self._watch = FileWatch()
        self._model_files: list[Path] = []

    @property
    def model(self) -> Path | None:
        return self._choices.model

    @property
    def model_name(self) -> str:
        return self.model.name if self.model else ""

    @property
    def settings(self) -> Settings:
        return self._choices.settings

    @property
    def problems(self) -> list[Diagnostic]:
        return self.findings.merged(self.results, (*self._exporter.problems, *self.compiler.problems))

    @property
    def blockers(self) -> list[Diagnostic]:
        return self.findings.blockers(self.results)

    @property
    def export_blockers(self) -> list[Diagnostic]:
        return [*self.findings.refused, *self.blockers]

    def open(self, document: Document, problems: tuple[Diagnostic, ...] = ()) -> None:
        self.document, self.notice = document, None
        self._forget_results()
        self._follow_document(reopen=True, imported=problems)

    def open_example(self, folder: Path) -> None:
        self.lane.cancel(WriteExample, Open, Preview)
        self.lane.add(WriteExample(self._revision, folder))
        self._carry_on()

    def change(self, choices: Choices, problems: tuple[Diagnostic, ...] | None = None) -> None:
        """`problems` were met in importing these choices."""
        self.document.change(choices)
        self._follow_document(imported=problems)

    def edit(self, settings: Settings) -> None:
        if self.notice and self.notice.severity in (Severity.ERROR, Severity.NOTE):
            self.notice = None  # it was about the settings as they were
        self.change(replace(self._choices, settings=settings))

    def apply(self, remedy: Remedy) -> None:
        try:
            self.edit(self.settings.updated(remedy.changes))
        except OmforgeError as error:
            self.tell(notices.failure("That change does not apply.", error.problems))

    def build_on(self, host: Host) -> None:
        """Also when the host is the same, but its tables are not."""
        self.host = host
        self._files_revision += 1
        self._start_revision(reopen=False)

    def undo(self) -> None:
        self.document.undo()
        self._follow_document(imported=())

    def redo(self) -> None:
        self.document.redo()
        self._follow_document()

    def reload(self) -> None:
        self.notice = None
        self._follow_document(reopen=True, imported=())

    def tell(self, notice: Notice | None) -> None:
        self.notice = notice
        self._on_change()

    def ask(self, query: ViewerQuery) -> None:
        """A new worker makes the graphs again, and the pane asks anew when they are published."""
        self.lane.worker.ask(query)
        if self.results.lost_by_worker and not self.lane.jobs and self._deaths_in_a_row < 2:
            self._preview()
            self._carry_on()

    def export(self, folder: Path, *, then_compile: bool = False) -> None:
        self.check_files(settled=False)
        if order := self._order:
            self.notice = None
            self.lane.cancel(*_COMPARISONS)
            self._exporter.start(Export(self._revision, order, folder), then_compile=then_compile)
            self._carry_on()

    def compare(self, chips: tuple[str, ...] | None = None) -> None:
        """The model on these chips or, without any, in each precision mode."""
        if order := self._order:
            job = CompareChips(self._revision, order, chips) if chips else CompareModes(self._revision, order)
            self.lane.cancel(type(job))
            self.lane.add(job)
            self._carry_on()

    def show_build(self, model: Path | None, bundle: Path | None, om: Path | None) -> None:
        """Only beside the `model` that it was built from, or by itself."""
        if self.model in (model, None):
            self.results.expect_build(om)
            self.lane.cancel(ShowBuild)
            self.lane.add(ShowBuild(self._revision, om, bundle))
            self._carry_on()

    def cancel(self) -> None:
        if self.lane.holds(Export):
            self.notice = Notice("The export was cancelled.", Severity.NOTE)
        self.lane.cancel(*_EVERY_JOB)
        self._carry_on()

    def check_files(self, *, settled: bool = True) -> None:
        if changed := self._watch.changed(settled=settled):
            if self.results.source:
                self.notice = Notice(
                    f"{changed[0].name} changed on disk, so it is read again.", Severity.NOTE
                )
            self._files_revision += 1
            self._start_revision(reopen=not set(self._model_files).isdisjoint(changed))

    def receive(self, reply: Reply) -> None:
        match reply:
            case Progressed():
                self.lane.note(reply.event)
            case Finished():
                self._finish(reply)
            case _ if isinstance(reply, ViewerReply):
                self.on_viewer_reply(reply)
            case ExampleWritten() if not self.lane.abandoned:
                self.example = reply.model
                self.open(Document(Choices(reply.model, Settings(soc_version=EXAMPLE_CHIP))))
            case SourceRead() | SourceDrawn() if reply.model == self.model:
                self._take_source(reply)
            case BuildShown() if not self.lane.abandoned:
                self.results.take_build(reply)
            case Ready():
                self.results.lost_by_worker = True
            case _ if isinstance(reply, PreviewNews) and self._is_wanted(reply.revision):
                self._take_preview(reply)
        self._carry_on()

    def worker_died(self, cause: str) -> None:
        self._deaths_in_a_row += 1
        lost = " The export did not finish." if self.lane.holds(Export) else ""
        self.lane.finish(failed=True)
        self.lane.cancel(Open, Preview, Export, *_COMPARISONS)
        if self._deaths_in_a_row == 1:
            outcome = "Another was started, and every setting is kept."
            self.lane.worker.start()
            self._preview()
        else:
            # What killed two would kill a third, so the next try is the user's.
            outcome = "Every setting is kept. See the Log, then change a setting or choose Reload."
            self.lane.cancel(*_EVERY_JOB)
        self.notice = Notice(f"The worker stopped. {cause}{lost} {outcome}", Severity.WARNING)
        self._carry_on()

    def _follow_document(
        self, *, reopen: bool = False, imported: tuple[Diagnostic, ...] | None = None
    ) -> None:
        before, self._choices = self._choices, self.document.choices
        if imported is None:
            self.findings.follow_edit(before.settings, self.settings)
        else:
            self.findings.imported = imported
        if before.model != self.model:
            reopen = True
            self._forget_results()
        if reopen or before != self._choices:
            self._start_revision(reopen=reopen, before=None if reopen else before.settings)
        else:
            self._on_change()

    def _forget_results(self) -> None:
        self.results = Results()
        self.compiler.forget()
        self.lane.cancel(ShowBuild)

    def _start_revision(self, *, reopen: bool, before: Settings | None = None) -> None:
        self._revision += 1
        self._exporter.problems = ()
        self.results.outdate(before, self.settings)
        self._check_settings()
        self._watch_files()
        if reopen:
            self.lane.cancel(WriteExample, Open, Preview)
            if self.model:
                self.lane.add(Open(self._revision, self.model))
        self._preview()
        self._carry_on()

    def _preview(self) -> None:
        self.lane.cancel(Preview, *_COMPARISONS)
        if order := self._order:
            self.lane.add(Preview(self._revision, order))

    @property
    def _order(self) -> Order | None:
        return Order(self.model, self.settings, self.host, self._files_revision) if self.model else None

    def _is_wanted(self, revision: int) -> bool:
        return revision == self._revision and not self.lane.abandoned

    def _take_source(self, reply: SourceRead | SourceDrawn) -> None:
        if isinstance(reply, SourceRead):
            self.results.take_source(reply)
            self._check_settings()
            self._watch_files()
        else:
            self.results.source_drawn = True

    def _take_preview(self, news: PreviewNews) -> None:
        inputs = self.results.inputs
        self.results.take(news)
        if isinstance(news, PreparedDrawn):
            self.findings.in_settings = ()  # the report has them, as they apply after the cuts
        elif inputs != self.results.inputs:
            self._check_settings()

    def _finish(self, reply: Finished) -> None:
        job = self.lane.finish(failed=bool(reply.problems))
        if isinstance(job, Export):
            self._exporter.conclude(job, reply)
        elif isinstance(job, ShowBuild) and reply.problems and not self.lane.abandoned:
            self.results.build_problems = reply.problems
        elif isinstance(job, _COMPARISONS) and reply.problems and not self.lane.abandoned:
            self.notice = notices.failure("The comparison could not be made.", reply.problems)
        elif isinstance(job, WriteExample) and reply.problems:
            self.notice = notices.failure("The example could not be written.", reply.problems)
        elif isinstance(job, Open) and reply.problems and not self.lane.abandoned:
            self.results.lose_source(reply.problems)
            self._check_settings()
            self._watch_files()
        elif isinstance(job, Preview) and self._is_wanted(reply.revision):
            self._deaths_in_a_row, self.results.lost_by_worker = 0, False
            if reply.report:
                self.results.take_report(reply.report)
            else:
                self.results.lose_preview(reply.problems)

    def _check_settings(self) -> None:
        begun = self._choices != Choices()
        self.findings.in_settings = tuple(check_settings(self.settings, self.results.inputs) if begun else ())

    def _watch_files(self) -> None:
        self._model_files = self.results.files_of(self.model) if self.model else []
        self._watch.watch([*self._model_files, *files_named_by(self.settings)])

    def _carry_on(self) -> None:
        self.lane.advance()
        self._on_change()
