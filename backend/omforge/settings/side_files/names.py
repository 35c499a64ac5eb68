"""The nodes that side files name, to be looked up in the model and followed through its rewrites."""

from omforge.settings.options import Settings
from omforge.settings.side_files.given import given_tables


def named_nodes(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Node names by option. A file that cannot be read names none: `check_side_files` reports it."""
    named = {}
    for kind, table, _ in given_tables(settings):
        if names := [row.name for row in table.rows if kind.names_node(row) and row.name]:
            named[kind.option] = tuple(dict.fromkeys(names))
    return named
