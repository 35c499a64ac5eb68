"""How a stage says how far it is, and how it learns that it was cancelled."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class Stage(StrEnum):
    READ = "read"
    DRAW = "draw"
    BIND = "bind shapes"
    SIMPLIFY = "simplify"
    OPSET = "choose opset"
    FUSE = "fuse"
    LEGALIZE = "legalize"
    SUPPORT = "support"
    PRECISION = "precision"
    FORMATS = "formats"
    KERNELS = "kernels"
    COST = "memory and time"
    VERIFY = "verify"
    FORECAST = "forecast"
    WRITE = "write"
    COMPILE = "compile"


@dataclass(frozen=True)
class ProgressEvent:
    """`total` is 0 when the work cannot be counted."""

    stage: Stage
    done: int = 0
    total: int = 0
    message: str = ""
    finished: bool = False


class Cancelled(BaseException):
    """Raised by a progress listener to stop the work. Not an Exception, so nothing swallows it."""


# Whatever runs or waits for long calls its listener at least every 50 ms, which is what makes Cancel prompt.
Progress = Callable[[ProgressEvent], None]
TICK_SECONDS = 0.04  # how long to wait between two such calls


def ignore_progress(event: ProgressEvent) -> None:
    pass
