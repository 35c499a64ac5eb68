"""The one line that tells the user what just happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omforge.diagnostics import Diagnostic, Severity, errors_in
from omforge.views.forecast import is_wrong_result
from omforge.views.report import Report
from omforge.views.verification import Verdict


@dataclass(frozen=True)
class Notice:
    """No `severity` means success. `folder` holds something that was just written."""

    text: str
    severity: Severity | None = None
    folder: Path | None = None


def failure(what: str, problems: Sequence[Diagnostic]) -> Notice:
    """`what` is a sentence. The first error follows it; all are listed under Problems."""
    first = (errors_in(problems) or problems)[0]
    return Notice(f"{what} {first.summary} {first.fix}".strip(), Severity.ERROR)


def exported(folder: Path, report: Report) -> Notice:
    if fault := expected_fault(report):
        return Notice(f"Exported to {folder}, but {fault}: see Problems.", Severity.WARNING, folder)
    verified = report.verification is Verdict.PASSED
    outcome = "verified" if verified else "not verified"
    text = (
        f"Exported to {folder}, {outcome}. "
        "There is no .om yet: choose Compile, or run build.sh from that folder on a machine with CANN."
    )
    return Notice(text, None if verified else Severity.WARNING, folder)


def expected_fault(report: Report) -> str:
    errors = errors_in(report.problems)
    if not all(map(is_wrong_result, errors)):
        return "atc is expected to refuse it"
    return "it is forecast to give wrong results" if errors else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
