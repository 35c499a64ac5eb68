"""The nodes that side files name, to be looked up in the model and followed through its rewrites."""

from omforge.settings.options import Settings
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge.settings.side_files.load import load_table
from omforge.settings.side_files.table import NODE


def named_nodes(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Node names by option. A file that cannot be read names none: `check_side_files` reports it."""
    named = {}
    for option, kind in SIDE_FILES.items():
        if path := getattr(settings, option):
            table, _ = load_table(kind, path)
            if names := [row.name for row in table.rows if kind.name_kind(row) == NODE and row.name]:
                named[option] = tuple(dict.fromkeys(names))
    return named
