"""Gives the worker its jobs, and keeps those of its replies that are still wanted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from omforge.diagnostics import Severity
from omforge.protocol import (
    BuildShown,
    CompareChips,
    CompareModes,
    ExampleWritten,
    Export,
    Finished,
    InputsKnown,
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
from omforge.settings.options import Settings
from omforge.views.viewer import ViewerQuery, ViewerReply
from omforge_gui.session import notices
from omforge_gui.session.compiler import Compiler
from omforge_gui.session.exporter import Exporter
from omforge_gui.session.file_watch import Stamp
from omforge_gui.session.lane import Lane, Worker
from omforge_gui.session.notices import Notice
from omforge_gui.session.results import Results

_COMPARISONS = (CompareChips, CompareModes)
_EVERY_JOB = (WriteExample, Open, Preview, Export, ShowBuild, *_COMPARISONS)


class Owner(Protocol):
    def tell(self, notice: Notice) -> None: ...
    def adopt_example(self, model: Path) -> None: ...
    def follow_model(self) -> None: ...
    def follow_report(self) -> None: ...
    def recall_exports(self) -> None: ...
    def look_for_build(self) -> None: ...


class Work:
    def __init__(
        self, owner: Owner, worker: Worker, compile_worker: Worker, on_change: Callable[[], None]
    ) -> None:
        self.results = Results()
        self.lane = Lane(worker)
        self.compiler = Compiler(compile_worker, owner.tell, self.show_build, on_change)
        self.exporter = Exporter(self.lane, self.compiler, owner.tell, owner.recall_exports)
        self.on_viewer_reply: Callable[[ViewerReply], None] = lambda _: None
        self._owner, self._on_change = owner, on_change
        self._order: Order | None = None
        self._revision = self._deaths_in_a_row = 0
        self._is_asking_about_compile = False

    @property
    def build_is_outdated(self) -> bool:
        if not (self._order and self.results.compiled_summary):
            return False
        return not (self.results.built_from and self.results.built_from.has_choices_of(self._order))

    def forget(self) -> None:
        self.results = Results()
        self.compiler.forget()

    def revise(self, order: Order | None, *, reopen: bool) -> None:
        """Whatever was under way for the order before is dropped, but for an export."""
        self.results.outdate(None if reopen else self._order, order)
        self._order, self._revision, self.exporter.problems = order, self._revision + 1, ()
        if reopen:
            self.lane.cancel(WriteExample, Open, Preview)
            if order:
                self.lane.add(Open(self._revision, order.model))
            # What was compiled from a model says nothing of the file that has taken its place.
            self.results.expect_build(None if order else self.results.build_job)
            self._read_build()
        self._preview()
        self._carry_on()

    def write_example(self, folder: Path) -> None:
        self.lane.cancel(WriteExample, Open, Preview)
        self.lane.add(WriteExample(self._revision, folder))
        self._carry_on()

    def export(self, folder: Path, stamps: dict[str, Stamp], *, then_compile: bool) -> None:
        if self._order:
            self.lane.cancel(*_COMPARISONS)
            self.exporter.start(
                Export(self._revision, self._order, folder), stamps, then_compile=then_compile
            )
            self._carry_on()

    @contextmanager
    def asking_about_compile(self) -> Iterator[None]:
        """Its worker starts while the user answers."""
        self._is_asking_about_compile = True
        self._carry_on()
        try:
            yield
        finally:
            self._is_asking_about_compile = False
            self._carry_on()

    def compare(self, chips: tuple[str, ...] | None = None) -> None:
        """The model on these chips or, without any, in each precision mode."""
        if order := self._order:
            job = CompareChips(self._revision, order, chips) if chips else CompareModes(self._revision, order)
            self.lane.cancel(type(job))
            self.lane.add(job)
            self._carry_on()

    def show_build(self, order: Order | None, bundle: Path | None, om: Path | None) -> None:
        """Only beside the model that it was built from, or by itself."""
        if self._order is None or (order and order.model == self._order.model):
            self.results.built_from = order
            self.results.expect_build(ShowBuild(self._revision, om, bundle, alone=self._order is None))
            self._read_build()
            self._carry_on()
        elif order is None:  # it was picked up, and may be of the open model
            self._owner.look_for_build()

    def show_earlier_build(self, bundle: Path, settings: Settings) -> None:
        """In the bundle of an export from before the model was opened."""
        if self._order:
            built_from = self.results.built_from = replace(self._order, settings=settings)
            self.results.expect_build(ShowBuild(self._revision, None, bundle, False, built_from))
            self._read_build()
            self._carry_on()

    def ask(self, query: ViewerQuery) -> None:
        """A new worker makes the graphs again, and the pane asks anew when they are published."""
        self.lane.worker.ask(query)
        if self.results.lost_by_worker and not self.lane.jobs and self._deaths_in_a_row < 2:
            self._preview()
            self._carry_on()

    def cancel(self) -> None:
        was_exporting = self.lane.holds(Export)
        self.lane.cancel(*_EVERY_JOB)
        if was_exporting:
            self._owner.tell(Notice("The export was cancelled.", Severity.NOTE))
        self._carry_on()

    def receive(self, reply: Reply) -> None:
        match reply:
            case Progressed():
                self.lane.note(reply.event)
            case Finished():
                self._finish(reply)
            case Ready():
                self.results.lost_by_worker = True
            case SourceRead() | SourceDrawn() if self._order and reply.model == self._order.model:
                self._take_source(reply)
            case _ if isinstance(reply, ViewerReply):
                self.on_viewer_reply(reply)
            case _ if self.lane.running and self.lane.abandoned:
                pass
            case ExampleWritten():
                self._owner.adopt_example(reply.model)
            case BuildShown():
                self.results.take_build(reply)
            case _ if isinstance(reply, PreviewNews) and reply.revision == self._revision:
                self._take_preview(reply)
        self._carry_on()

    def worker_died(self, cause: str) -> None:
        self._deaths_in_a_row += 1
        lost = " The export did not finish." if self.lane.holds(Export) else ""
        self.lane.finish(failed=True)
        self.lane.cancel(Open, Preview, Export, *_COMPARISONS)
        if self._deaths_in_a_row == 1:
            outcome = "Another was started, and every setting is kept."
            self.results.lost_by_worker = True
            self.lane.worker.start()
            self._preview()
        else:
            # What killed two would kill a third, so the next try is the user's.
            outcome = "Every setting is kept. See the Log, then change a setting or choose Reload."
            self.lane.cancel(*_EVERY_JOB)
        self._owner.tell(
            Notice(f"The worker stopped. {cause}{lost} {outcome}", Severity.WARNING, command="log")
        )
        self._carry_on()

    def _preview(self) -> None:
        self.lane.cancel(Preview, *_COMPARISONS)
        if self._order:
            self.lane.add(Preview(self._revision, self._order))
        # An earlier build is compared with this preview's plan, so it must stay behind the preview.
        awaits_plan = any(isinstance(job, ShowBuild) and job.exported_earlier for job in self.lane.jobs)
        if self.results.lost_by_worker or awaits_plan:
            self._read_build()

    def _read_build(self) -> None:
        self.lane.cancel(ShowBuild)
        if job := self.results.build_job:
            self.lane.add(replace(job, revision=self._revision))

    def _take_source(self, reply: SourceRead | SourceDrawn) -> None:
        if isinstance(reply, SourceRead):
            self.results.take_source(reply)
            self._owner.follow_model()
        else:
            self.results.source_drawn = True

    def _take_preview(self, news: PreviewNews) -> None:
        has_other_inputs = isinstance(news, InputsKnown) and news.summary != self.results.inputs
        self.results.take(news)
        if isinstance(news, PreparedDrawn):
            self._owner.follow_report()
        elif has_other_inputs:
            self._owner.follow_model()

    def _finish(self, reply: Finished) -> None:
        match job := self.lane.finish(failed=bool(reply.problems)):
            case Export():
                self.exporter.conclude(job, reply)
            case _ if self.lane.abandoned:
                pass
            case Preview():
                self._deaths_in_a_row = 0
                self.results.end_preview(reply)
            case ShowBuild():
                self.results.build_problems += reply.problems
                self.results.lost_by_worker &= not job.alone
            case Open() if reply.problems:
                self.results.lose_source(reply.problems)
                self._owner.follow_model()
            case CompareChips() | CompareModes() if reply.problems:
                self._owner.tell(notices.failure("The comparison could not be made.", reply.problems))
            case WriteExample() if reply.problems:
                self._owner.tell(notices.failure("The example could not be written.", reply.problems))

    def _carry_on(self) -> None:
        self.lane.advance()
        self.compiler.expect(self._is_asking_about_compile or self.exporter.will_compile)
        self._on_change()
