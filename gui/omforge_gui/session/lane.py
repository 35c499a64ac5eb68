"""Jobs in line for one worker, and the progress of those that ran."""

from typing import Protocol

from omforge.protocol import Job, ShowCase
from omforge.views.progress import ProgressEvent
from omforge.views.viewer import ViewerQuery
from omforge_gui.session.timeline import State, Timeline


class Worker(Protocol):
    ready: bool

    def start(self) -> None: ...
    def run(self, job: Job) -> None: ...
    def ask(self, query: ViewerQuery | ShowCase) -> None: ...
    def cancel(self) -> None: ...
    def stop(self) -> None: ...


class Lane:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.timeline = Timeline()
        self.running: Job | None = None
        self.abandoned = False  # the running job was cancelled, and has yet to stop
        self._waiting: list[Job] = []
        self._revision = 0  # the jobs of one revision share a timeline

    @property
    def jobs(self) -> list[Job]:
        """Those whose results are still wanted."""
        return ([self.running] if self.running and not self.abandoned else []) + self._waiting

    def holds(self, *kinds: type[Job]) -> bool:
        return any(isinstance(job, kinds) for job in self.jobs)

    def add(self, job: Job) -> None:
        self._waiting.append(job)

    def cancel(self, *kinds: type[Job]) -> None:
        """Takes effect here at once, however long the worker needs."""
        self._waiting = [job for job in self._waiting if not isinstance(job, kinds)]
        if isinstance(self.running, kinds) and not self.abandoned:
            self.abandoned = True
            self.timeline.end(State.CANCELLED)
            self.worker.cancel()

    def advance(self) -> None:
        if self.running or not self._waiting:
            return
        if not self.worker.ready:
            self.worker.start()
            return
        self.running, self.abandoned = self._waiting.pop(0), False
        self.worker.run(self.running)

    def note(self, event: ProgressEvent) -> None:
        if not self.abandoned:
            self._begin_timeline()
            self.timeline.add(event)

    def finish(self, *, failed: bool) -> Job | None:
        if failed:
            self._begin_timeline()
        job, self.running = self.running, None
        self.timeline.end(State.FAILED if failed else State.DONE)
        return job

    def _begin_timeline(self) -> None:
        """Not before there is news: a revision that needs no stage run again keeps the last one's."""
        if self.running and self.running.revision != self._revision:
            self.timeline, self._revision = Timeline(), self.running.revision
