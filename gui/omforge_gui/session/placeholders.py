"""What a graph or a panel says while it has nothing to show."""

from collections.abc import Sequence

from omforge.diagnostics import Diagnostic, errors_in
from omforge.protocol import ShowBuild
from omforge.settings.audience import for_window
from omforge.views.scene import Graph
from omforge_gui.session.session import Session
from omforge_gui.session.status import NO_MODEL, activity, status_of


def for_graphs(session: Session) -> dict[Graph, str]:
    """The graphs that have a tab. One that can be shown has no text."""
    results = session.results
    compiled = {Graph.COMPILED: "" if results.compiled_summary else _for_compiled(session)}
    if session.shows_only_a_build:
        return compiled
    return {
        Graph.SOURCE: "" if results.source_drawn else _for_source(session),
        Graph.PREPARED: "" if results.prepared_drawn else for_result(session, "prepared graph"),
        Graph.PLAN: "" if results.sheet else for_result(session, "device plan"),
        **compiled,
    }


def for_result(session: Session, what: str) -> str:
    """For whatever follows from the prepared model."""
    if session.shows_only_a_build:
        return f"The {what} needs the ONNX model, which a compiled one does not hold."
    if session.results.source is None:
        return _for_source(session)
    if blockers := session.blockers:
        return f"The {what} appears once this is settled:\n{blockers[0].summary}\n{blockers[0].fix}"
    if session.lane.jobs:
        return activity(session)
    return f"There is no {what}. See Problems, or choose Reload to run it again."


def for_problems(session: Session) -> str:
    """An all-clear has to wait for the checks."""
    status = status_of(session)
    return "No problems so far." if status.busy or status.severity else "No problems found."


def _for_source(session: Session) -> str:
    if session.lane.jobs:
        return "Reading the model…"
    if session.results.source is None and session.results.read_problems:
        return _explained(session.results.read_problems)
    return "Stopped before the graph was drawn. Reload draws it." if session.model else NO_MODEL


def _for_compiled(session: Session) -> str:
    if (job := session.results.build_job) and session.lane.holds(ShowBuild):
        return "Looking for an earlier build…" if job.exported_earlier else "Reading the compiled model…"
    if session.compiler.job:
        return "Compiling… The graph that atc builds appears here."
    if faults := errors_in((*session.results.build_problems, *session.compiler.problems)):
        return _explained(faults)
    if session.shows_only_a_build:
        return "Stopped before the graph was drawn. Reload draws it."
    return "The graph that atc really built appears here after Compile."


def _explained(problems: Sequence[Diagnostic]) -> str:
    first = for_window(problems[0])
    return "\n".join(filter(None, (first.summary, first.cause, first.fix)))
