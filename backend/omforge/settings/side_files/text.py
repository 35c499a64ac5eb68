"""What AIPP files and the table files share: getting the text, and reporting on a line of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.settings.text_files import read_utf8

MAX_CHARACTERS = 4 << 20
MAX_ENTRIES = 250_000


def read_bytes(path: Path, option: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(path, option, f"{error.strerror}.", "Choose the file again.") from error


def read_text(path: Path, option: str) -> str:
    try:
        text = read_utf8(path, MAX_CHARACTERS + 1)
    except OSError as error:
        raise _unreadable(path, option, f"{error.strerror}.", "Choose the file again.") from error
    except UnicodeError as error:
        raise _unreadable(path, option, "It is not UTF-8 text.", "Save it again as UTF-8.") from error
    if len(text) > MAX_CHARACTERS:
        cause = f"It is larger than {MAX_CHARACTERS >> 20} MB, which no settings file is."
    elif max(text.count("\n"), text.count('"') // 2) > MAX_ENTRIES:
        cause = f"It has more than {MAX_ENTRIES:,} lines or quoted texts, which no settings file has."
    else:
        return text
    raise _unreadable(path, option, cause, "Check that the right file is chosen.")


def comment_lines(comment: str, start: str = "#") -> list[str]:
    return [f"{start} {line}".rstrip() for line in comment.splitlines()]


def _unreadable(path: Path, option: str, cause: str, fix: str) -> SettingsError:
    summary = f"The file '{path.name}' cannot be read."
    return SettingsError(
        Diagnostic(code="side-file.unreadable", option=option, summary=summary, cause=cause, fix=fix)
    )


@dataclass(frozen=True)
class Finding:
    """A problem inside a file that has no name yet, as in an editor. Line 0 stands for no line.

    `field` is the AIPP field at fault, which the file may have left out.
    """

    code: str
    summary: str
    fix: str = ""
    line: int = 0
    severity: Severity = Severity.ERROR
    field: str = ""

    def __str__(self) -> str:
        return f"{self.summary} {self.fix}".strip()

    def in_file(self, path: Path, option: str) -> Diagnostic:
        place = f"{path.name}, line {self.line}" if self.line else path.name
        return Diagnostic(
            severity=self.severity,
            code=self.code,
            option=option,
            summary=f"{place}: {self.summary}",
            fix=self.fix,
        )


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity.rank)


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


class UnreadableError(Exception):
    """The text is too broken to be shown as fields or rows."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.finding = finding
