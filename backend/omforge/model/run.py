"""Runs a model in onnxruntime, its optimiser off, in a child process that can be killed at any moment."""

import pickle
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from omforge.spares import Child, keep_spare, stop_child, take_child
from omforge.views.progress import TICK_SECONDS

Arrays = dict[str, NDArray[Any]]
Answer = TypeVar("Answer")

TIME_LIMIT_SECONDS = 600.0
_OUT_OF_MEMORY = re.compile(r"Available memory of|Failed to allocate|bad.alloc|MemoryError|Unable to alloc")
# Status codes, C++ paths and signatures, which tell a user nothing.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h|cpp):\d+ (?:[^()]*::[^()]*\(.*?\)(?: const)? )?"
)


class RunError(Exception):
    """The model did not run. The message says why, as a clause."""


class OutOfMemoryError(RunError):
    pass


class InputsRefusedError(RunError):
    """The model loaded, and other inputs might do better."""


class Runner:
    """One child, holding one model at a time.

    `load` and `run` return at once, so that two runners work side by side; `result` waits, calling `tick`. A
    child that has died is replaced, and one that is idle at the end is kept as a spare. Should this process
    be killed, the child removes `scratch` and exits.
    """

    def __init__(self, memory_limit: int, scratch: Path, tick: Callable[[], None]) -> None:
        self._memory_limit = memory_limit
        self._scratch = scratch
        self._tick = tick
        self._thread = ThreadPoolExecutor(1)
        self._setup: tuple[Any, ...] = "load", b"", ""
        self._loading: Future[None] = Future()
        self._latest: Future[Any] | None = None
        self._enlist()

    def load(self, model: bytes, weights_root: Path) -> None:
        """External data is found relative to `weights_root`. A refusal is raised by the runs that follow."""
        self._set_up("load", model, str(weights_root))

    def host(self, guest: Callable[..., Any]) -> None:
        """Instead of a model, an object that lives in the child and opens sessions of its own."""
        self._set_up("host", guest)

    def run(self, feeds: Mapping[str, NDArray[Any]], outputs: Sequence[str] = ()) -> Future[Arrays]:
        """The named outputs of the loaded model, by default all."""
        return self._request("run", dict(feeds), list(outputs))

    def call(self, *arguments: Any) -> Any:
        """Waits for `guest(open_session, *arguments)`."""
        return self.result(self._request("call", *arguments))

    def _set_up(self, *setup: Any) -> None:
        self._setup = setup
        self.abandon()
        self._send_model()

    def _request(self, *request: Any) -> Future[Any]:
        if self._child.poll() is not None:
            self._send_model()
        loading, child = self._loading, self._child

        def once_loaded() -> Any:
            loading.result()
            return self._ask(child, *request)

        self._latest = self._thread.submit(once_loaded)
        return self._latest

    def result(self, pending: Future[Answer]) -> Answer:
        deadline = time.monotonic() + TIME_LIMIT_SECONDS
        while not wait([pending], TICK_SECONDS).done:
            self._tick()
            if time.monotonic() > deadline:
                self._stop()
                raise RunError(f"it was still running after {TIME_LIMIT_SECONDS:g} seconds")
        return pending.result()

    def abandon(self) -> None:
        """Stop whatever is still running."""
        if self._latest and not self._latest.done():
            self._stop()

    def close(self) -> None:
        self.abandon()
        self._thread.shutdown()
        try:
            self._ask(self._child, "rest")
        except RunError:
            self._stop()
        else:
            keep_spare(self._child)

    def _send_model(self) -> None:
        if self._child.poll() is not None:
            self._stop()
            self._enlist()
        self._latest = self._loading = self._thread.submit(self._ask, self._child, *self._setup)

    def _enlist(self) -> None:
        self._child = take_child()
        self._thread.submit(self._ask, self._child, "begin", self._memory_limit, str(self._scratch))

    def _stop(self) -> None:
        stop_child(self._child)

    def _ask(self, child: Child, *request: Any) -> Any:
        assert child.stdin
        assert child.stdout
        try:
            pickle.dump(request, child.stdin, pickle.HIGHEST_PROTOCOL)
            child.stdin.flush()
            succeeded, answer = pickle.load(child.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            child.kill()
            raise RunError(f"onnxruntime crashed (exit status {child.wait()})") from None
        if succeeded:
            return answer
        if _OUT_OF_MEMORY.search(answer):
            raise OutOfMemoryError(f"it needs more than {self._memory_limit / 2**30:g} GiB of memory")
        said = " ".join(_NOISE.sub("", answer).split()).rstrip(".")
        raise (InputsRefusedError if request[0] in ("run", "call") else RunError)(
            f'onnxruntime says "{said[:400]}"'
        )
