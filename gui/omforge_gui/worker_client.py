"""The window's end of a worker process."""

import codecs
import sys

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, Qt, QTimer, Signal

from omforge.framing import Decoder, encode
from omforge.protocol import Cancel, Finished, Job, Ready, ShowCase
from omforge.views.viewer import ViewerQuery

# -P: an onnx.py in the folder where the window was started must not stand in for the library.
WORKER_COMMAND = (sys.executable, "-P", "-m", "omforge.worker")
_MILLISECONDS_TO_YIELD = 1500
_MILLISECONDS_TO_EXIT = 3000


class WorkerClient(QObject):
    """Every job ends with a `Finished` reply or with `died`, even if a cancel takes a kill."""

    replied = Signal(object)
    logged = Signal(str)
    died = Signal(str)

    def __init__(
        self,
        parent: QObject,
        command: tuple[str, ...] = WORKER_COMMAND,
        patience: int = _MILLISECONDS_TO_YIELD,
    ) -> None:
        super().__init__(parent)
        self.ready = False
        self._job: Job | None = None
        self._killed_by_us = False
        self._decoder = Decoder()
        self._log_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._patience = QTimer(self, singleShot=True, interval=patience)
        self._patience.timeout.connect(self._kill)
        self.process = QProcess(self)
        self.process.setProgram(command[0])
        self.process.setArguments(command[1:])
        self.process.readyReadStandardOutput.connect(self._read_replies)
        self.process.readyReadStandardError.connect(self._read_log)
        self.process.finished.connect(self._ended)
        # Queued, as the process cannot be started again from inside this signal.
        self.process.errorOccurred.connect(self._failed, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        if self.process.state() == QProcess.ProcessState.NotRunning:
            self._decoder = Decoder()
            self.process.setProcessEnvironment(_environment())
            self.process.start()

    def run(self, job: Job) -> None:
        self._job = job
        self.process.write(encode(job))

    def ask(self, query: ViewerQuery | ShowCase) -> None:
        if self.ready:
            self.process.write(encode(query))

    def cancel(self) -> None:
        if self._job and not self._patience.isActive():
            self.process.write(encode(Cancel()))
            self._patience.start()

    def stop(self) -> None:
        """Only a job has anything to tidy up, so an idle worker is not waited for."""
        self._patience.stop()
        self.process.blockSignals(True)
        if self._job:
            self.process.closeWriteChannel()
            self.process.waitForFinished(_MILLISECONDS_TO_EXIT)
        if self.process.state() != QProcess.ProcessState.NotRunning:
            self.process.kill()
            self.process.waitForFinished()
        self.process.blockSignals(False)
        self.ready, self._job, self._killed_by_us = False, None, False

    def _read_replies(self) -> None:
        for reply in self._decoder.feed(bytes(self.process.readAllStandardOutput().data())):
            if isinstance(reply, Ready):
                self.ready = True
            elif isinstance(reply, Finished):
                self._job = None
                self._patience.stop()
            self.replied.emit(reply)

    def _read_log(self) -> None:
        self.logged.emit(self._log_decoder.decode(self.process.readAllStandardError().data()))

    def _kill(self) -> None:
        self.logged.emit("The worker did not stop when asked, so it is being replaced.\n")
        self.ready, self._killed_by_us = False, True
        self.process.kill()

    def _ended(self, code: int, status: QProcess.ExitStatus) -> None:
        job, killed_by_us = self._job, self._killed_by_us
        self.ready, self._job, self._killed_by_us = False, None, False
        self._patience.stop()
        if killed_by_us:
            self.start()
            if job:
                self.replied.emit(Finished(job.revision))
        elif status == QProcess.ExitStatus.CrashExit:
            self.died.emit("It crashed or was killed, which a shortage of memory can cause.")
        else:
            self.died.emit(f"It exited with status {code}.")

    def _failed(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self.died.emit(f"It could not be started: {self.process.errorString()}.")


def _environment() -> QProcessEnvironment:
    environment = QProcessEnvironment.systemEnvironment()
    environment.insert("PYTHONIOENCODING", "utf-8")
    environment.insert("PYTHONFAULTHANDLER", "1")  # a native crash leaves its Python stack in the log
    # Buffered, whatever a start-up hook prints comes out only once standard output has become the log.
    environment.remove("PYTHONUNBUFFERED")
    return environment
