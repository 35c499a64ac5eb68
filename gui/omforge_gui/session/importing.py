"""Taking over the settings of a command or a config. The open model stays, as does a chip that they lack."""

import os

from omforge.diagnostics import Diagnostic, Severity, errors_in, worst_first
from omforge.settings.checks import check_settings
from omforge.settings.dialects.results import Imported
from omforge.settings.options import OPTIONS
from omforge.settings.typed_text import counted, listing
from omforge_gui.session.document import Choices
from omforge_gui.session.notices import Notice
from omforge_gui.session.session import Session


def faults_of(session: Session, imported: Imported) -> tuple[Diagnostic, ...]:
    """Those met in reading, and the errors that the settings would then have."""
    settings, source = _choices(session, imported).settings, session.results.source
    # What inputs a cut gives the model is known only to the worker.
    summary = source.summary if source and not settings.cut_inputs else None
    errors = errors_in(check_settings(settings, summary))
    # A chip can be chosen afterwards, and what was left out in reading has been reported.
    reported = {problem.option for problem in errors_in(imported.problems)}
    excused = reported - {None} | (set() if settings.soc_version else {"soc_version"})
    return worst_first((*imported.problems, *(error for error in errors if error.option not in excused)))


def outlook(session: Session, imported: Imported) -> str:
    labels = [OPTIONS[name].label for name in imported.settings.changed()]
    text = f"{counted(len(labels), 'setting')}, in place of the present ones: {listing(labels, 6) or 'none'}."
    model = _choices(session, imported).model
    opens = f" Import also opens {model.name}." if model and session.model is None else ""
    return text + opens + _about_model(session, imported)


def import_settings(session: Session, imported: Imported) -> None:
    """One step of undo."""
    about_model, errors = _about_model(session, imported), errors_in(faults_of(session, imported))
    session.change(_choices(session, imported), imported.problems)
    text = f"Imported {counted(len(imported.settings.changed()), 'setting')}."
    faults = [problem for problem in imported.problems if problem.severity is not Severity.NOTE]
    unmended = [error for error in errors if error not in faults]
    news = [f"{counted(len(unmended), 'error')} in them"] * bool(unmended)
    news += [f"{counted(len(faults), 'thing')} repaired or left out"] * bool(faults)
    if news:
        text += f" See Problems for {', and '.join(news)}."
    # An edit takes away the news of errors, but repairs stay to be read.
    severity = Severity.ERROR if unmended else Severity.WARNING if faults else None
    command = "open" if session.model is None else "problems" * bool(news)
    session.tell(Notice(text + about_model, severity, command=command))


def _choices(session: Session, imported: Imported) -> Choices:
    chip = imported.settings.soc_version or session.settings.soc_version
    # Path.is_file would raise on a folder that may not be entered, such as another user's home.
    named = imported.model if imported.model and os.path.isfile(imported.model) else None  # noqa: PTH113
    return Choices(session.model or named, imported.settings.updated({"soc_version": chip}))


def _about_model(session: Session, imported: Imported) -> str:
    model, named = _choices(session, imported).model, imported.model
    if model is None:
        return f" {named} is not on this computer." * bool(named) + " Open the model that they are for."
    if named and named.name != model.name:
        return f" They were written for {named.name}, and will apply to {model.name}."
    return ""
