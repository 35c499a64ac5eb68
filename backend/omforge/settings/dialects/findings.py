"""Collects what a reader has to say about a text, line by line."""

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.dialects.limits import require_few_faults


class Findings:
    """A `line` of 0 stands for text that has none, such as the arguments of a running command."""

    def __init__(self) -> None:
        self._found: list[tuple[int, Diagnostic]] = []
        self.faulty = False

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        return tuple(dict.fromkeys(problem for _, problem in sorted(self._found, key=lambda found: found[0])))

    def error(self, line: int, code: str, summary: str, fix: str = "", option: str | None = None) -> None:
        self.faulty = True
        self._add(Severity.ERROR, line, code, summary, fix, option)

    def repaired(self, line: int, code: str, summary: str, fix: str, option: str | None = None) -> None:
        """The text would fail as written, but what it means is clear."""
        self.faulty = True
        self._add(Severity.WARNING, line, code, summary, fix, option)

    def warning(self, line: int, code: str, summary: str, fix: str = "", option: str | None = None) -> None:
        self._add(Severity.WARNING, line, code, summary, fix, option)

    def note(self, line: int, code: str, summary: str, fix: str = "", option: str | None = None) -> None:
        self._add(Severity.NOTE, line, code, summary, fix, option)

    def _add(
        self, severity: Severity, line: int, code: str, summary: str, fix: str, option: str | None
    ) -> None:
        summary = f"Line {line}: {summary}" if line else summary
        problem = Diagnostic(severity=severity, code=code, summary=summary, fix=fix, option=option)
        self._found.append((line, problem))
        require_few_faults(len(self._found))
