"""Build hosts and builds as plain data: what a host has, how far a build is, and what made an .om."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings
from omforge.views.progress import Cancelled, ProgressEvent

BOARD_UNKNOWN = "board.unknown"

# While it builds kernels, atc prints a dot about every ten seconds.
_LONG_SILENCE_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class HostCheck:
    """`chips` have an operator package. `flags` are those that `atc --help` lists."""

    host: str
    system: str = ""
    cann_home: str = ""
    cann_version: str = ""
    chips: tuple[str, ...] = ()
    npus: tuple[str, ...] = ()
    has_aoe: bool = False
    flags: tuple[str, ...] = ()
    workers: int = 0
    problems: tuple[Diagnostic, ...] = ()

    def rows(self) -> list[tuple[str, str]]:
        """Labels and values, as far as the check got."""
        rows = [("System", self.system)] if self.system else []
        if self.cann_home:
            rows += [
                ("CANN", f"{self.cann_version or 'of unknown version'}, in {self.cann_home}"),
                ("Builds for", ", ".join(self.chips) or "no chip that could be found"),
                ("NPU", ", ".join(self.npus) or "none, which only tuning needs"),
                ("Tuning", "aoe is installed" if self.has_aoe else "aoe is not installed"),
                ("atc", f"lists {len(self.flags)} flags"),
                ("Workers", f"{self.workers}, for compiling kernels"),
            ]
        return rows


@dataclass(frozen=True, kw_only=True)
class BuildEvent(ProgressEvent):
    """How far a build is. `log` is every new line of the tools, and `message` those meant for people.

    `activity` is a sentence's worth: sending the model, one of atc's own stages, reconnecting.
    `seconds_left` rests on an earlier build of the same model, and is None without one.
    A `warning` may be a reason to cancel, and so does not wait for the report.
    """

    activity: str
    host: str
    chip: str
    log: str = ""
    seconds: float = 0.0
    silent_seconds: float = 0.0
    seconds_left: float | None = None
    warning: Diagnostic | None = None

    def status(self) -> str:
        parts = [self.activity, _clock(self.seconds)]
        if self.seconds_left is not None:
            parts.append(f"about {_clock(self.seconds_left)} left, going by the last build")
        if self.silent_seconds >= _LONG_SILENCE_SECONDS:
            parts.append(f"no output for {_clock(self.silent_seconds)}")
        return " · ".join(parts)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


class Detached(Cancelled):
    """Raised by a progress listener to stop watching a build that should go on, where its host allows."""


@dataclass(frozen=True, kw_only=True)
class BuildRecord:
    """What made an .om. `inputs` and `om_sha256` are SHA-256 digests. `gains` are aoe's, in words."""

    om_sha256: str
    inputs: dict[str, str]
    atc: tuple[str, ...]
    aoe: tuple[tuple[str, ...], ...] = ()
    cann_version: str = ""
    gains: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class QueueOrder:
    """Every model, for every chip, at every batch size. With no batch sizes, the settings' shapes stand."""

    models: tuple[Path, ...]
    chips: tuple[str, ...]
    batch_sizes: tuple[int, ...] = ()
    settings: Settings
    folder: Path
    at_once: int = 1

    @property
    def size(self) -> int:
        return len(self.models) * len(self.chips) * max(len(self.batch_sizes), 1)


class QueueState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    BUILT = "built"
    FAILED = "failed"
    STOPPED = "stopped"


@dataclass(frozen=True, kw_only=True)
class QueueEntry:
    """One build of a queue. `folder` is its bundle, and tells it from the others."""

    model: Path
    chip: str
    batch_size: int | None
    folder: Path
    state: QueueState = QueueState.WAITING
    detail: str = ""
    om: str | None = None
    problems: tuple[Diagnostic, ...] = ()
