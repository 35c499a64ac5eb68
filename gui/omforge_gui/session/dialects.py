"""The session's settings as other tools spell them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from omforge.settings.dialects.atc import export_atc
from omforge.settings.dialects.mslite import export_mslite
from omforge.settings.dialects.project import project_text
from omforge.settings.dialects.results import Exported
from omforge_gui.session.document import Choices
from omforge_gui.session.files import PROJECT_SUFFIX
from omforge_gui.session.session import Session
from omforge_gui.session.status import command_is_stale


@dataclass(frozen=True)
class Command:
    caption: str
    text: str


def command_of(session: Session) -> Command:
    if session.shows_only_a_build:
        summary = session.results.compiled_summary
        command = summary.command if summary else ""
        return Command(
            "What built it, as the file records." if command else "The file records no command.", command
        )
    report = session.results.report
    if report and session.results.current:
        return Command("What build.sh runs in the exported folder.", report.atc_command)
    if report and command_is_stale(session):
        return Command("Updating for the new settings…", report.atc_command)
    caption = "For the source model, as there is no prepared model for these settings."
    return Command(caption, source_command(session.document.choices).text.rstrip())


def source_command(choices: Choices) -> Exported:
    """For the model as it stands, with none of our passes."""
    model = choices.model or Path("model.onnx")
    return export_atc(choices.settings, str(model), choices.settings.om_file_path or model.stem)


@dataclass(frozen=True)
class Dialect:
    title: str
    suffix: str
    write: Callable[[Choices, Path], Exported]  # given the folder that the text is for


DIALECTS = (
    Dialect("atc command", ".sh", lambda choices, _: source_command(choices)),
    Dialect("MindSpore Lite config", ".cfg", lambda choices, _: export_mslite(choices.settings)),
    Dialect(
        "omforge project",
        PROJECT_SUFFIX,
        lambda choices, folder: Exported(project_text(choices.settings, choices.model, folder)),
    ),
)
