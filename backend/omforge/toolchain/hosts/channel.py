"""A child process's input and output, with no wait that cannot be cancelled, on any system."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Thread
from typing import IO, Any

from omforge.views.progress import TICK_SECONDS

_SECONDS_TO_END = 1.0
_READ_BYTES = 1 << 18
_CHUNKS_AHEAD = 8


class Channel(io.RawIOBase):
    """`tick` is called while waiting, and may raise. Windows cannot poll a pipe, hence the threads."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str] | None, tick: Callable[[], None]
    ) -> None:
        self._tick = tick
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `end`)
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                **_apart_from_the_terminal(),
            )
        except OSError:
            self._errors.close()
            raise
        self._outgoing: Queue[bytes] = Queue(_CHUNKS_AHEAD)
        self._incoming: Queue[bytes] = Queue(_CHUNKS_AHEAD)
        self._unread = memoryview(b"")
        self._drained = self._ending = self.broken = False
        Thread(target=self._write_all, args=[self._process.stdin], daemon=True).start()
        Thread(target=self._read_all, args=[self._process.stdout], daemon=True).start()

    def send(self, chunk: bytes) -> None:
        """Once the other end has gone, `broken` is set and nothing more is delivered."""
        while True:
            self._tick()
            with suppress(Full):
                return self._outgoing.put(chunk, timeout=TICK_SECONDS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread and not self._drained:
            self._tick()
            with suppress(Empty):
                self._unread = memoryview(self._incoming.get(timeout=TICK_SECONDS))
                self._drained = not self._unread
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        return count

    def end(self) -> str:
        """Returns what the process wrote to standard error."""
        self._ending = True
        with suppress(Full):
            self._outgoing.put_nowait(b"")
        try:
            self._process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with self._errors:
            self._errors.seek(0)
            return self._errors.read().decode("utf-8", "replace").strip()

    def _write_all(self, pipe: IO[bytes]) -> None:
        with pipe:
            while not self._ending:
                chunk = memoryview(self._outgoing.get())
                try:
                    while chunk and not self.broken:
                        chunk = chunk[pipe.write(chunk) :]
                except OSError:
                    self.broken = True

    def _read_all(self, pipe: IO[bytes]) -> None:
        with pipe:
            while not self._ending:
                chunk = pipe.read(_READ_BYTES)
                while not self._ending:
                    with suppress(Full):
                        self._incoming.put(chunk, timeout=TICK_SECONDS)
                        break
                if not chunk:
                    return


def _apart_from_the_terminal() -> dict[str, Any]:
    """So that Ctrl-C reaches only us, and that ssh has nowhere to ask a question that nobody would see."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}
