"""What was read in one dialect, written in another."""

import json

from omforge.settings.dialects.atc import atc_flags, export_atc
from omforge.settings.dialects.mslite import export_mslite
from omforge.settings.dialects.project import project_text
from omforge.settings.dialects.results import Exported, Imported
from omforge.settings.dialects.spelling import not_carried


def translate(imported: Imported, dialect: str) -> Exported:
    """`dialect` is project, mslite, atc or atc-json. Paths are written as they stand in `imported`."""
    settings, model = imported.settings, imported.model
    if dialect == "project":
        return Exported(project_text(settings, model))
    if dialect == "mslite":
        return export_mslite(settings)

    paths = (model.as_posix() if model else "", settings.om_file_path or (model.stem if model else ""))
    command = export_atc(settings, *paths)
    if dialect == "atc":
        return command
    problems = command.problems
    if settings.custom_opp_path:
        cause = "It reaches atc through the environment."
        problems += (not_carried("custom_opp_path", "A list of flags", cause),)
    flags = imported.flags or atc_flags(settings, *paths)
    return Exported(json.dumps(flags, indent=2) + "\n", problems)
