"""Where the work stands, in the words that the window shows."""

from dataclasses import dataclass

from omforge.diagnostics import Severity, errors_in
from omforge.protocol import CompareChips, CompareModes, Export, ShowBuild
from omforge.settings.audience import for_window, without_option_names
from omforge.settings.options import OPTIONS
from omforge.settings.typed_text import counted
from omforge.views.forecast import Outlook, headline
from omforge.views.progress import Stage
from omforge.views.report import Report
from omforge.views.verification import Verdict
from omforge_gui.session.notices import expected_fault
from omforge_gui.session.session import Session
from omforge_gui.session.timeline import State

_VERDICTS = {
    Verdict.PASSED: ("Verified", None),
    Verdict.FAILED: ("Verification failed", Severity.ERROR),
    Verdict.NOT_RUN: ("Not verified", Severity.WARNING),
}
_ERRANDS = {
    CompareChips: "Comparing chips…",
    CompareModes: "Comparing precision modes…",
    ShowBuild: "Reading the build…",
}
_LATER_STAGES = {Stage.VERIFY: "Verifying", Stage.FORECAST: "Forecasting"}
NO_MODEL = "Open a model, or drop one here."


@dataclass(frozen=True)
class Status:
    """No `severity` means that all is well, or still under way."""

    text: str
    detail: str = ""
    severity: Severity | None = None
    busy: bool = False


def status_of(session: Session) -> Status:
    report = session.results.report
    if session.lane.jobs:
        return Status(activity(session), _search_news(session), busy=True)
    if session.compiler.job and not session.blockers:
        return _compiling(session)
    if session.shows_only_a_build:
        return _of_build(session)
    if session.model is None:
        return Status("No model", NO_MODEL, Severity.NOTE)
    if session.blockers and (session.results.source or session.results.read_problems):
        text = "Not prepared" if session.results.source else "Not opened"
        return Status(text, session.blockers[0].summary, Severity.ERROR)
    if report is None or not session.results.current:
        return Status("Out of date", "The preview was stopped. Reload runs it again.", Severity.WARNING)
    if (
        session.results.forecast is None
        and session.settings.forecast
        and report.verification is Verdict.PASSED
    ):
        return Status(
            "Verified, but not forecast", "The forecast was stopped. Reload runs it again.", Severity.WARNING
        )
    return _outcome(report)


def _outcome(report: Report) -> Status:
    text, severity = _VERDICTS[report.verification]
    reason = without_option_names(report.verification_reason)
    if report.verification is Verdict.FAILED:
        return Status(text, reason, severity)
    if fault := expected_fault(report):
        return Status(
            f"{text}, but {fault}", for_window(errors_in(report.problems)[0]).summary, Severity.ERROR
        )
    if report.forecast.status is Outlook.NOT_RUN:
        return Status(text, reason, severity)
    return Status(text, f"Accuracy: {headline(report.forecast)}", severity)


def _search_news(session: Session) -> str:
    """Only the forecast runs long enough for its messages to be read."""
    running = (step.event for step in session.lane.timeline.steps if step.state is State.RUNNING)
    return next((event.message for event in running if event.stage is Stage.FORECAST), "")


def _of_build(session: Session) -> Status:
    if summary := session.results.compiled_summary:
        return Status(f"Compiled for {summary.soc_version or 'an unnamed chip'}")
    faults = errors_in(session.problems)
    return Status("Not opened", faults[0].summary if faults else "", Severity.ERROR)


def _compiling(session: Session) -> Status:
    if (job := session.compiler.job) and (event := session.compiler.event):
        return Status(f"Compiling for {event.chip} on {job.host.place}…", event.status(), busy=True)
    return Status("Compiling…", busy=True)


def activity(session: Session) -> str:
    chip = session.settings.soc_version
    target = f" for {chip}" if chip else ""
    if not session.lane.worker.ready:
        return "Starting the worker…"
    if session.lane.holds(Export):
        return f"Checking and exporting{target}…"
    if errand := _ERRANDS.get(type(session.lane.jobs[0])):
        return errand
    if not session.results.source_drawn:
        return "Reading the model…"
    if not session.results.current:
        return f"Preparing{target}…"
    return f"{_LATER_STAGES.get(session.lane.timeline.stage, 'Planning')}{target}…"


def command_is_stale(session: Session) -> bool:
    return bool(session.results.report and not session.results.current and session.lane.jobs)


def why_not_export(session: Session) -> str:
    if session.model is None:
        return "Open an ONNX model first."
    return "An export is under way." if session.lane.holds(Export) else ""


def why_not_compile(session: Session) -> str:
    if session.compiler.is_busy:
        return "A compile is under way."
    if not session.settings.offline:
        return f"The setting '{OPTIONS['offline'].label}' is off."
    return why_not_export(session)


def node_counts(session: Session) -> str:
    source, report = session.results.source, session.results.report
    if report:
        return f"{report.node_counts.source:,} → {counted(report.node_counts.prepared, 'node')}"
    return counted(sum(source.summary.operators.values()), "node") if source else ""


def progress_heading(session: Session) -> str:
    if session.compiler.job:
        return _compiling(session).text
    status, chip = status_of(session), session.settings.soc_version
    return status.text if status.busy or not chip else f"{chip}: {status.text}"
