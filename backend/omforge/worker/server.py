"""The worker's three threads: one listens, one runs the job, one answers queries."""

import contextlib
import io
import threading
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import BinaryIO

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.framing import Decoder, encode
from omforge.protocol import (
    BuildProgressed,
    Cancel,
    Finished,
    Job,
    Progressed,
    Ready,
    Reply,
    ShowCase,
)
from omforge.views.builds import BuildEvent, Detached
from omforge.views.progress import Cancelled, Progress, ProgressEvent
from omforge.views.viewer import ViewerQuery
from omforge.worker.bench import Bench

_SECONDS_BETWEEN_COUNTS = 0.05
_SECONDS_TO_TIDY_UP = 2.0
_READ_BYTES = 1 << 16


class Server:
    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._writing = threading.Lock()
        self._window_is_gone = False
        self._bench = Bench(self._send)

    def serve(self, requests: io.RawIOBase) -> None:
        """Returns when the window closes its end, or dies."""
        jobs, queries = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        running: list[Future[None]] = []
        cancelled = threading.Event()
        decoder = Decoder()
        self._send(Ready())
        while chunk := requests.read(_READ_BYTES):
            for request in decoder.feed(chunk):
                if isinstance(request, Cancel):
                    cancelled.set()
                elif isinstance(request, ShowCase):
                    queries.submit(self._bench.gallery.show_case, request.case)
                elif isinstance(request, ViewerQuery):
                    self._bench.gallery.viewer.ask(request)
                else:
                    cancelled = threading.Event()
                    running = [jobs.submit(self._run, request, cancelled)]
        self._window_is_gone = not cancelled.is_set()  # a cancel that came first stands
        cancelled.set()
        wait(running, _SECONDS_TO_TIDY_UP)

    def _run(self, job: Job, cancelled: threading.Event) -> None:
        try:
            self._send(Finished(job.revision, self._bench.run(job, self._listener(job, cancelled))))
        except Cancelled:
            self._send(Finished(job.revision))
        except Exception as error:
            self._send(Finished(job.revision, problems=_explain(error)))

    def _listener(self, job: Job, cancelled: threading.Event) -> Progress:
        stage, sent_at = None, 0.0

        def listen(event: ProgressEvent) -> None:
            nonlocal stage, sent_at
            if cancelled.is_set():
                raise Detached if self._window_is_gone else Cancelled
            is_tool_output = isinstance(event, BuildEvent) and event.log
            is_due = time.monotonic() - sent_at >= _SECONDS_BETWEEN_COUNTS
            if is_due or is_tool_output or event.finished or event.stage is not stage:
                stage, sent_at = event.stage, time.monotonic()
                self._send(
                    BuildProgressed(job.revision, event)
                    if isinstance(event, BuildEvent)
                    else Progressed(job.revision, event)
                )

        return listen

    def _send(self, reply: Reply) -> None:
        frame = encode(reply)
        # If the window has gone, the listening thread is about to find out.
        with self._writing, contextlib.suppress(OSError):
            self._replies.write(frame)
            self._replies.flush()


def _explain(error: Exception) -> tuple[Diagnostic, ...]:
    if isinstance(error, OmforgeError):
        return error.problems
    traceback.print_exception(error)
    if isinstance(error, OSError) and error.filename:
        summary, fix = f"{error.filename} cannot be used.", "Check that you may read and write there."
        return (Diagnostic(code="worker.file", summary=summary, cause=f"{error.strerror}.", fix=fix),)
    return (
        Diagnostic(
            code="worker.fault",
            summary="omforge ran into a fault of its own.",
            cause=f"{type(error).__name__}: {error}",
            fix="Please report it, with the text of the Log panel.",
        ),
    )
