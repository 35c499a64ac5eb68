"""Side files as they go into a bundle: UTF-8, LF, no comments, and the prepared model's node names."""

from collections.abc import Callable
from pathlib import Path

from omforge.diagnostics import SettingsError, errors_in
from omforge.settings.aipp.fields import AIPP_OPTION
from omforge.settings.side_files.kinds import CUSTOMIZE_DTYPES, OP_PRECISION, SIDE_FILES
from omforge.settings.side_files.line_formats import customize_dtypes_line
from omforge.settings.side_files.load import load_table
from omforge.settings.side_files.table import NODE, Row, SideFile, Table
from omforge.settings.side_files.text import Finding, read_bytes
from omforge.settings.typed_text import quote

# atc takes a node's name to end at the first of these.
_NAME_ENDS = {CUSTOMIZE_DTYPES.option: ":", OP_PRECISION.option: "="}
_LINE_LIMIT = 1024


def side_file_bytes(
    option: str, path: Path | None, rename: Callable[[str], tuple[str, ...]], pins: tuple[Row, ...] = ()
) -> bytes:
    """`rename` gives the nodes that a source node became. Raises SettingsError for a faulty file.

    `pins` are rows for prepared nodes. They come first, and win over the file's own.
    """
    if kind := SIDE_FILES.get(option):
        table, problems = load_table(kind, path) if path else (Table(), [])
        rows = _renamed(kind, table, rename, pins)
        shown = path or Path(kind.file_name)
        problems += [found.in_file(shown, option) for row in rows if (found := _unwritable(kind, row))]
        text = kind.write(Table(rows, extras=table.extras))
    elif path and option == AIPP_OPTION:
        from omforge.settings.aipp.files import normalise_file

        text, problems = normalise_file(path)
    else:
        return read_bytes(path, option) if path else b""
    if errors := errors_in(problems):
        raise SettingsError(*errors)
    return text.encode("utf-8", "backslashreplace")  # as JSON spells half a surrogate pair


def _renamed(
    kind: SideFile, table: Table, rename: Callable[[str], tuple[str, ...]], pins: tuple[Row, ...]
) -> tuple[Row, ...]:
    """Of two entries for one name the first is kept, as atc would keep it."""
    rows = {(row.scope, row.name): row for row in pins}
    for row in table.rows:
        for name in rename(row.name) if kind.names_node(row) else (row.name,):
            rows.setdefault((row.scope, name), Row(row.scope, name, row.values, line=row.line))
    return tuple(rows.values())


def _unwritable(kind: SideFile, row: Row) -> Finding | None:
    end = _NAME_ENDS.get(kind.option)
    if end and row.scope == NODE and end in row.name:
        summary = f"atc cannot address {quote(row.name)} here, because the name holds '{end}'."
    elif kind is CUSTOMIZE_DTYPES and len(customize_dtypes_line(row).encode("utf-8")) >= _LINE_LIMIT:
        summary = f"The entry takes {_LINE_LIMIT} bytes or more, where atc silently stops reading."
    else:
        return None
    return Finding("side-file.unwritable", summary, "Rename the node, or name its type instead.", row.line)
