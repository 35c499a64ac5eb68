"""Compiles a bundle in a worker of its own, so that nothing done to the preview can disturb it."""

from collections.abc import Callable
from pathlib import Path

from omforge.diagnostics import Diagnostic, Severity
from omforge.protocol import Compile, Finished, Progressed, Reply
from omforge.views.report import Report
from omforge_gui.session import notices
from omforge_gui.session.lane import Lane, Worker
from omforge_gui.session.notices import Notice
from omforge_gui.session.timeline import Timeline


class Compiler:
    def __init__(self, worker: Worker, tell: Callable[[Notice], None], on_change: Callable[[], None]) -> None:
        self.lane = Lane(worker)
        self.problems: tuple[Diagnostic, ...] = ()
        self._tell, self._on_change = tell, on_change

    @property
    def job(self) -> Compile | None:
        return next((job for job in self.lane.jobs if isinstance(job, Compile)), None)

    def start(self, job: Compile) -> None:
        self.forget()
        self.lane.add(job)
        self.lane.advance()
        self._tell(Notice(f"Compiling {job.folder}. You can go on editing meanwhile.", Severity.NOTE))

    def forget(self) -> None:
        if not self.job:
            self.problems, self.lane.timeline = (), Timeline()

    def cancel(self) -> None:
        self.lane.cancel(Compile)
        self._tell(Notice("The compile was cancelled. The exported bundle is as it was.", Severity.NOTE))
        self._carry_on()

    def receive(self, reply: Reply) -> None:
        if isinstance(reply, Progressed):
            self.lane.note(reply.event)
        elif isinstance(reply, Finished):
            report = reply.report
            job = self.lane.finish(failed=not (report and report.om))
            if isinstance(job, Compile) and (report or reply.problems):
                self._conclude(job.folder, job.report, reply)
        self._carry_on()

    def worker_died(self, cause: str) -> None:
        self.lane.finish(failed=True)
        self.lane.cancel(Compile)
        self._tell(Notice(f"The compile stopped with its worker. {cause} See the Log.", Severity.ERROR))

    def _conclude(self, folder: Path, before: Report, reply: Finished) -> None:
        after = reply.report or before
        self.problems = reply.problems + tuple(p for p in after.problems if p not in before.problems)
        if after.om:
            self._tell(Notice(f"atc built {folder / after.om}.", folder=folder))
        else:
            text = notices.failure("Exported, but there is no .om.", self.problems).text
            self._tell(Notice(text, Severity.ERROR, folder))

    def _carry_on(self) -> None:
        self.lane.advance()
        if not self.lane.running and not self.lane.jobs:
            self.lane.worker.stop()
        self._on_change()
