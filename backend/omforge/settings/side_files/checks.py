"""Checks every side file that the settings name."""

from omforge.diagnostics import Diagnostic
from omforge.settings.aipp.files import load_config
from omforge.settings.aipp.target import target_of
from omforge.settings.input_shapes import InputShapes
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge.settings.side_files.load import load_table


def check_side_files(
    settings: Settings, summary: ModelSummary | None, shapes: InputShapes | None
) -> list[Diagnostic]:
    """Never raises. What needs the model or its shapes is skipped without them."""
    problems = []
    target = target_of(settings, summary, shapes)
    if settings.insert_op_config_file_path:
        problems += load_config(settings.insert_op_config_file_path, target)[1]
    for option, kind in SIDE_FILES.items():
        if path := getattr(settings, option):
            problems += load_table(kind, path, target.product)[1]
    return problems
