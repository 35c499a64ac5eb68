"""A log's lines as table rows. New lines and searches are worked off in slices, between paints."""

from array import array
from bisect import bisect_left
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QElapsedTimer,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    QTimer,
    Signal,
)

from omforge_gui import theme
from omforge_gui.panels.log_store import LogStore, Query, abridged, severity_of

NUMBER, TEXT = 0, 1

_SLICE_MS = 12
_GATHER_MS = 50

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
# Looked up once, since `data` is called for every role of every cell in view.
_DISPLAY, _INK = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.ForegroundRole)
_ALIGNMENT, _TOOLTIP = int(Qt.ItemDataRole.TextAlignmentRole), int(Qt.ItemDataRole.ToolTipRole)


class LogModel(QAbstractTableModel):
    advanced = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.store = LogStore()
        self.query = Query()
        self._matches = array("q")
        self._rows = self._searched = 0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._advance)

    @property
    def searching(self) -> bool:
        return bool(self.query) and self._searched < self.store.finished

    def add(self, text: str) -> None:
        self.store.add(text)
        if not self._timer.isActive():
            self._timer.start(_GATHER_MS)

    def set_query(self, query: Query) -> None:
        self.beginResetModel()
        self.query, self._matches = query, array("q")
        self._rows = self._searched = 0
        self.endResetModel()
        self._advance()

    def number(self, row: int) -> int:
        return self._matches[row] if self.query else row

    def row_of(self, number: int) -> int | None:
        row = bisect_left(self._matches, number) if self.query else number
        return row if row < self._rows and self.number(row) == number else None

    def line(self, row: int) -> str:
        return self.store.line(self.number(row))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._rows

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else 2

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            row = index.row()
            return abridged(self.line(row)) if index.column() == TEXT else str(self.number(row) + 1)
        if role == _TOOLTIP:
            return theme.tooltip(self.line(index.row()))
        if role == _INK:
            tone = severity_of(self.line(index.row())) if index.column() == TEXT else theme.Tone.MUTED
            return tone and theme.colour(tone)
        if role == _ALIGNMENT and index.column() == NUMBER:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def _advance(self) -> None:
        if self.query:
            self._search_a_while()
        if self._rows:
            # The last line may have been unfinished.
            last = self.index(self._rows - 1, TEXT)
            self.dataChanged.emit(last, last)
        rows = len(self._matches) if self.query else len(self.store)
        if rows > self._rows:
            self.beginInsertRows(_ROOT, self._rows, rows - 1)
            self._rows = rows
            self.endInsertRows()
        if self.searching:
            self._timer.start(0)
        self.advanced.emit()

    def _search_a_while(self) -> None:
        clock = QElapsedTimer()
        clock.start()
        while not clock.hasExpired(_SLICE_MS):
            start = self._searched
            found, self._searched = self.store.search(self.query, start)
            # An unfinished line is searched again once it has grown.
            repeated = found and self._matches and found[0] == self._matches[-1]
            self._matches.extend(found[1:] if repeated else found)
            if self._searched == start:
                break
