"""A problem as plain data, so that it can cross the process boundary and be shown anywhere."""

import errno
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """For sorting, worst first."""
        return list(Severity).index(self)


class ExitStatus(IntEnum):
    DONE = 0
    FAILED = 1
    WRONG_SETTINGS = 2
    ATC_WILL_REFUSE = 3
    WRONG_RESULTS = 4


@dataclass(frozen=True)
class Remedy:
    """A fix that one click applies: new values for settings, by field name, in their JSON form."""

    label: str
    changes: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """`option` is the setting at fault; `nodes` are names in the source model."""

    severity: Severity = Severity.ERROR
    code: str
    summary: str
    cause: str = ""
    fix: str = ""
    option: str | None = None
    nodes: tuple[str, ...] = ()
    remedy: Remedy | None = None

    def __str__(self) -> str:
        return " ".join(part for part in (self.summary, self.cause, self.fix) if part)


def errors_in(problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [problem for problem in problems if problem.severity is Severity.ERROR]


def worst_first(problems: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Each once, although two stages may have found it."""
    unique = {(p.code, p.summary, p.cause, p.option, p.nodes): p for p in problems}
    return tuple(sorted(unique.values(), key=lambda problem: problem.severity.rank))


def is_out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OmforgeError(Exception):
    """The work cannot go on, for reasons that the user can act on."""

    exit_status = ExitStatus.FAILED

    def __init__(self, *problems: Diagnostic) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


class SettingsError(OmforgeError):
    """The settings are wrong, in themselves or for this model."""

    exit_status = ExitStatus.WRONG_SETTINGS
