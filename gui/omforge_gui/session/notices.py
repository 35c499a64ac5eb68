"""The one line that tells the user what just happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omforge.diagnostics import Diagnostic, Severity, errors_in
from omforge.settings.audience import for_window
from omforge.views.forecast import is_wrong_result
from omforge.views.report import Report
from omforge.views.verification import Verdict


@dataclass(frozen=True)
class Notice:
    """No `severity` means success. `folder` holds something that was just written.

    `command` names the one of the window's commands that is the next step, which then gets a button.
    """

    text: str
    severity: Severity | None = None
    folder: Path | None = None
    command: str = ""


def failure(what: str, problems: Sequence[Diagnostic]) -> Notice:
    """The first error follows `what`; all are listed under Problems."""
    first = for_window((errors_in(problems) or problems)[0])
    is_about_host = first.code.startswith(("host.", "compile.no-atc", "compile.no-package"))
    return Notice(
        f"{what} {first.summary} {first.fix}".strip(), Severity.ERROR, command="hosts" * is_about_host
    )


def exported(folder: Path, report: Report) -> Notice:
    if fault := expected_fault(report):
        text = f"Exported to {folder}, but {fault}: see Problems."
        return Notice(text, Severity.WARNING, folder, command="problems")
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
