"""The rows of a table file for Qt, each with its comment and its problems."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, Signal

from omforge.diagnostics import Severity
from omforge.settings.side_files.row_checks import check_rows
from omforge.settings.side_files.table import NODE, Row, SideFile
from omforge.settings.side_files.text import Finding, worst_first
from omforge.settings.typed_text import quote
from omforge_gui import theme
from omforge_gui.editors.cell_editors import Index

Role = Qt.ItemDataRole
_ROOT = QModelIndex()


class RowsModel(QAbstractTableModel):
    """`nodes` is empty without a model, and names then go unchecked."""

    edited = Signal()

    def __init__(self, kind: SideFile, nodes: Collection[str], product: str | None, parent: QObject) -> None:
        super().__init__(parent)
        self._kind, self._nodes, self._product = kind, frozenset(nodes), product
        self._titles = [*(column.title for column in kind.columns), "Comment", "Problem"]
        self.comment_column, self.problem_column = len(kind.columns), len(kind.columns) + 1
        self.rows: list[Row] = []
        self.findings: list[list[Finding]] = []

    def set_rows(self, rows: Iterable[Row]) -> None:
        self.beginResetModel()
        self.rows = [replace(row, line=0) for row in rows]
        self._check()
        self.endResetModel()

    def _check(self) -> None:
        self.findings = check_rows(self._kind, self.rows, self._product)
        for row, found in zip(self.rows, self.findings, strict=True):
            if self._nodes and self._kind.name_kind(row) == NODE and row.name and row.name not in self._nodes:
                summary = f"The model has no node {quote(row.name)}."
                fix = "Type part of a name to pick one."
                found.append(Finding("side-file.unknown-node", summary, fix, severity=Severity.WARNING))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return self._titles[section]
        return super().headerData(section, orientation, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags if index.column() == self.problem_column else flags | Qt.ItemFlag.ItemIsEditable

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, found = self.rows[index.row()], worst_first(self.findings[index.row()])
        text = (*row.cells, " ".join(row.comment.splitlines()), " ".join(map(str, found)))[index.column()]
        if role in (Role.DisplayRole, Role.EditRole):
            return text
        if role == Role.ToolTipRole:
            return theme.tooltip(text)
        if role == Role.DecorationRole and index.column() == self.problem_column and found:
            return theme.status_icon(found[0].severity)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if value == self.data(index):
            return False
        row, text = self.rows[index.row()], " ".join(value.splitlines())
        if index.column() == self.comment_column:
            row = replace(row, comment=text.strip())
        else:
            cells = list(row.cells)
            cells[index.column()] = text
            row = self._kind.tidied(Row(cells[0], cells[1], tuple(cells[2:]), row.comment))
        self.rows[index.row()] = row
        self._check()
        self.dataChanged.emit(self.index(0, 0), self.index(len(self.rows) - 1, self.problem_column))
        self.edited.emit()
        return True
