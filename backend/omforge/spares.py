"""Idle children for `model.run`, so that a run need not wait for Python and onnxruntime to start.

It imports only the standard library, so children can start before anything heavy is loaded.
"""

import atexit
import contextlib
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

Child = subprocess.Popen[bytes]

IDLE_SECONDS = 20.0
_MOST_SPARES = 2  # verification runs two models side by side
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # NumPy computes next to nothing there, and starts sooner
    "ORT_DISABLE_TELEMETRY": "1",
    "ALLOW_RELEASED_ONNX_OPSET_ONLY": "0",  # most operators of a newer opset are ones that onnxruntime knows
}
_spares: dict[Child, threading.Timer] = {}


def start_spares() -> None:
    """For a caller that will soon run models, and has other work to do first."""
    with contextlib.suppress(OSError):  # the run itself will meet that again, and report it
        for _ in range(_MOST_SPARES - len(_spares)):
            keep_spare(_start_child())


def take_child() -> Child:
    for child in list(_spares):
        if _claim(child):
            if child.poll() is None:
                return child
            stop_child(child)
    return _start_child()


def keep_spare(child: Child) -> None:
    if len(_spares) >= _MOST_SPARES:
        stop_child(child)
        return
    timer = _spares[child] = threading.Timer(IDLE_SECONDS, _dismiss, [child])
    timer.daemon = True
    timer.start()
    _watch_this_process()


def dismiss_spares() -> None:
    for child in list(_spares):
        _dismiss(child)


def stop_child(child: Child) -> None:
    child.kill()
    child.wait()
    _close_pipes(child)


@cache
def _watch_this_process() -> None:
    atexit.register(dismiss_spares)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_disown_spares)


def _disown_spares() -> None:
    """A child learns of its parent's death when its input closes, which a fork's copy would put off."""
    for child in _spares:
        child.poll()  # learns that it is not this process's to wait for
        _close_pipes(child)
    _spares.clear()


def _close_pipes(child: Child) -> None:
    for pipe in filter(None, (child.stdin, child.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def _claim(child: Child) -> bool:
    """Of several threads, only one gets it."""
    if timer := _spares.pop(child, None):
        timer.cancel()
    return timer is not None


def _dismiss(child: Child) -> None:
    if _claim(child):
        stop_child(child)


def _start_child() -> Child:
    # -P keeps the script's folder off the path, where our modules could hide others.
    return subprocess.Popen(
        [sys.executable, "-P", Path(__file__).parent / "model" / "run_child.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | _ENVIRONMENT,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
