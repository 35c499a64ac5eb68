"""A table file on disk, with its problems."""

from functools import lru_cache
from pathlib import Path

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.settings.side_files.row_checks import check_rows
from omforge.settings.side_files.table import SideFile, Table
from omforge.settings.side_files.text import Finding, UnreadableError, read_text


def load_table(kind: SideFile, path: Path, product: str | None = None) -> tuple[Table, list[Diagnostic]]:
    """Never raises: a file that cannot be read is an empty table and an error."""
    try:
        table, findings = _checked(kind, read_text(path, kind.option), product)
    except SettingsError as error:
        return Table(), list(error.problems)
    except UnreadableError as error:
        return Table(), [error.finding.in_file(path, kind.option)]
    return table, [finding.in_file(path, kind.option) for finding in findings]


@lru_cache(maxsize=8)  # each stage asks again, and so does each trade that is priced
def _checked(kind: SideFile, text: str, product: str | None) -> tuple[Table, tuple[Finding, ...]]:
    table = kind.read(text)
    findings = [finding for found in check_rows(kind, table.rows, product) for finding in found]
    if not table.rows and not table.extras:
        fix = "Add some, or clear the option."
        findings.append(Finding("side-file.empty", "There are no entries.", fix, severity=Severity.WARNING))
    return table, tuple(findings)
