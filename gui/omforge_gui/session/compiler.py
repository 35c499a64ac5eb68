"""Compiles a bundle in a worker of its own, so that nothing done to the preview can disturb it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from omforge.diagnostics import Diagnostic, Severity
from omforge.protocol import BuildProgressed, Compile, Finished, Order, Reply
from omforge.settings.hosts import HostKind
from omforge.views.builds import BuildEvent
from omforge.views.forecast import is_wrong_result
from omforge.views.report import Compilation
from omforge_gui.session import notices
from omforge_gui.session.lane import Lane, Worker
from omforge_gui.session.notices import Notice
from omforge_gui.session.timeline import Timeline


class Compiler:
    """`ended` is given the bundle's order if that is known, the bundle, and the .om if there is one."""

    def __init__(
        self,
        worker: Worker,
        tell: Callable[[Notice], None],
        ended: Callable[[Order | None, Path, Path | None], None],
        on_change: Callable[[], None],
    ) -> None:
        self.lane = Lane(worker)
        self.problems: tuple[Diagnostic, ...] = ()
        self.event: BuildEvent | None = None
        self._order: Order | None = None
        self._is_expected = False
        self._tell, self._ended, self._on_change = tell, ended, on_change

    @property
    def job(self) -> Compile | None:
        return next((job for job in self.lane.jobs if isinstance(job, Compile)), None)

    @property
    def is_busy(self) -> bool:
        """Also while a cancelled build is being taken down."""
        return bool(self.lane.running or self.lane.jobs)

    @property
    def ends_with_the_window(self) -> bool:
        return bool(self.job and self.job.host.kind is HostKind.LOCAL)

    def expect(self, is_expected: bool) -> None:
        """The worker starts ahead of a compile, and goes again if none follows."""
        if is_expected != self._is_expected:
            self._is_expected = is_expected
            if is_expected:
                self.lane.worker.start()
            self._stop_if_idle()

    def start(self, job: Compile, order: Order | None = None) -> None:
        self.forget()
        self._order = order
        self.lane.add(job)
        self.lane.advance()
        meanwhile = "" if self.ends_with_the_window else ", or quit and pick it up later"
        text = f"Compiling {job.folder} on {job.host.place}. You can go on editing{meanwhile}."
        self._tell(Notice(text, Severity.NOTE))

    def forget(self) -> None:
        if not self.job:
            self.problems, self.event, self.lane.timeline = (), None, Timeline()

    def cancel(self) -> None:
        self.lane.cancel(Compile)
        self._tell(Notice("The compile was cancelled. The exported bundle is as it was.", Severity.NOTE))
        self._carry_on()

    def receive(self, reply: Reply) -> None:
        if isinstance(reply, BuildProgressed):
            self.event = reply.event
            self.lane.note(reply.event)
        elif isinstance(reply, Finished):
            report = reply.report
            om = report.om if report and report.compilation is Compilation.BUILT else None
            job = self.lane.finish(failed=om is None)
            if isinstance(job, Compile) and (report or reply.problems):
                self._conclude(job, reply, job.folder / Path(om).expanduser() if om else None)
        self._carry_on()

    def worker_died(self, cause: str) -> None:
        if not self.is_busy:  # nothing is lost, and the compile starts another
            return
        self.lane.finish(failed=True)
        self.lane.cancel(Compile)
        self._tell(
            Notice(
                f"The compile stopped with its worker. {cause} See the Log.", Severity.ERROR, command="log"
            )
        )

    def _conclude(self, job: Compile, reply: Finished, om: Path | None) -> None:
        before = job.report.problems if job.report else ()
        after = reply.report.problems if reply.report else ()
        self.problems = reply.problems + tuple(problem for problem in after if problem not in before)
        if om and any(map(is_wrong_result, after)):
            text = f"atc built {om}, but it is forecast to give wrong results."
            self._tell(Notice(text, Severity.WARNING, om.parent))
        elif om:
            self._tell(Notice(f"atc built {om}.", folder=om.parent))
        else:
            kept = reply.report and reply.report.om
            what = (
                f"The compile failed, and {kept} is an earlier one's:" if kept else "Exported, with no .om:"
            )
            self._tell(replace(notices.failure(what, self.problems or after), folder=job.folder))
        self._ended(self._order, job.folder, om)

    def _carry_on(self) -> None:
        self.lane.advance()
        self._stop_if_idle()
        self._on_change()

    def _stop_if_idle(self) -> None:
        if not (self.is_busy or self._is_expected):
            self.lane.worker.stop()
