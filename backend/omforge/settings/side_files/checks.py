"""Checks every side file that the settings name."""

from omforge.diagnostics import Diagnostic
from omforge.settings.input_shapes import InputShapes
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.settings.rules.chip import chip_of
from omforge.settings.side_files.given import given_tables


def check_side_files(
    settings: Settings, summary: ModelSummary | None, shapes: InputShapes | None
) -> list[Diagnostic]:
    """Never raises. What needs the model or its shapes is skipped without them."""
    problems, chip = [], chip_of(settings)
    if settings.insert_op_config_file_path:
        from omforge.settings.aipp.files import load_config
        from omforge.settings.aipp.target import target_of

        problems += load_config(settings.insert_op_config_file_path, target_of(settings, summary, shapes))[1]
    for _, _, found in given_tables(settings, chip.product if chip else None):
        problems += found
    return problems
