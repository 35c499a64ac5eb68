"""Opening what the user hands over: a model, a project, or settings in another tool's dialect."""

import os
from pathlib import Path

from omforge.diagnostics import Severity
from omforge.settings.options import Settings
from omforge.views.compiled import COMPILED_SUFFIXES
from omforge_gui.session.document import Choices, Document
from omforge_gui.session.notices import Notice
from omforge_gui.session.session import EXAMPLE_CHIP, Session

PROJECT_SUFFIX = ".toml"
SETTINGS_SUFFIXES = (".cfg", ".conf", ".config", ".ini", ".sh", ".bash", ".txt", ".md")


def is_project(path: Path) -> bool:
    return path.suffix.lower() == PROJECT_SUFFIX


def is_compiled(path: Path) -> bool:
    return path.suffix.lower() in COMPILED_SUFFIXES


def is_foreign_settings(path: Path) -> bool:
    return path.suffix.lower() in SETTINGS_SUFFIXES


def why_name_is_unusable(path: Path) -> Notice | None:
    shown = os.fsencode(path).decode("utf-8", "replace")
    if shown == str(path):
        return None
    return Notice(f"The path {shown} is not UTF-8. Rename the file or its folder.", Severity.ERROR)


def keeps_settings(session: Session, model: Path) -> bool:
    """Settings that have no readable model yet were waiting for this one."""
    waiting = session.results.source is None and not session.lane.jobs
    return model == session.model or (waiting and bool(session.document.modified or session.document.project))


def open_model(session: Session, model: Path) -> None:
    if model == session.model:
        session.reload()
    elif keeps_settings(session, model):
        session.tell(None)
        session.change(Choices(model, session.settings))
    else:
        session.open(Document(Choices(model, _fresh_settings(session))))


def open_compiled(session: Session, om: Path) -> None:
    close(session)
    session.work.show_build(None, None, om)


def close(session: Session) -> None:
    session.open(Document(Choices(None, _fresh_settings(session))))


def _fresh_settings(session: Session) -> Settings:
    """The user's board stays the same from model to model. The example's chip was not their choice."""
    chip = session.settings.soc_version
    of_example = session.example and (session.model, chip) == (session.example, EXAMPLE_CHIP)
    return Settings(soc_version=None if of_example else chip)
