"""A dialog's own worker, which lives for one job."""

from PySide6.QtCore import QObject, Signal

from omforge.diagnostics import Diagnostic
from omforge.protocol import Finished, Job, Ready, Reply
from omforge_gui.worker_client import WorkerClient

# Each running build of a queue is ended over a connection of its own.
_MILLISECONDS_TO_CANCEL = 30_000


class Errand(QObject):
    """`ended` carries the problems that stopped the job, if any did."""

    replied = Signal(object)
    ended = Signal(object)

    def __init__(self, parent: QObject, worker_command: tuple[str, ...]) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self._worker = WorkerClient(self, worker_command, patience=_MILLISECONDS_TO_CANCEL)
        self._worker.replied.connect(self._hear)
        self._worker.died.connect(self._mourn)

    def start(self, job: Job) -> None:
        self.job = job
        self._worker.start()

    def cancel(self) -> None:
        if self._worker.ready:
            self._worker.cancel()
        elif self.job:
            self._end(())

    def leave(self) -> None:
        """As when the window closes: a build on another host goes on."""
        self.job = None
        self._worker.stop()

    def _hear(self, reply: Reply) -> None:
        if isinstance(reply, Ready) and self.job:
            self._worker.run(self.job)
        elif isinstance(reply, Finished):
            self._end(reply.problems)
        else:
            self.replied.emit(reply)

    def _mourn(self, cause: str) -> None:
        self._end((Diagnostic(code="worker.died", summary="The work stopped with its worker.", cause=cause),))

    def _end(self, problems: tuple[Diagnostic, ...]) -> None:
        self.leave()
        self.ended.emit(problems)
