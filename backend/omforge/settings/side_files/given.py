"""The table files that the settings name. Most name none, and then no reader is imported."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings

if TYPE_CHECKING:
    from omforge.settings.side_files.table import SideFile, Table

TABLE_OPTIONS = (
    "fusion_switch_config_file_path",
    "keep_dtype",
    "modify_mixlist",
    "customize_dtypes",
    "op_precision_mode",
)


def given_tables(
    settings: Settings, product: str | None = None
) -> Iterator[tuple["SideFile", "Table", list[Diagnostic]]]:
    """Never raises: a file that cannot be read is an empty table and an error."""
    for option in TABLE_OPTIONS:
        if path := getattr(settings, option):
            from omforge.settings.side_files.kinds import SIDE_FILES
            from omforge.settings.side_files.load import load_table

            yield SIDE_FILES[option], *load_table(SIDE_FILES[option], path, product)
