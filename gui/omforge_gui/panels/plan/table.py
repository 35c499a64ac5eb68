"""A sortable table whose cells are worded only when they come into view."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QFrame, QHeaderView, QTableView

from omforge.views.plan_text import FIGURES
from omforge_gui import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_MEASURED_ROWS = 100
_WIDEST = 220


@dataclass(frozen=True)
class Rows:
    """Each function takes a row's position, which sorting does not change.

    `figure` is what a column of figures sorts by, and `alert` the heading of a cell to mark, if any.
    """

    positions: Sequence[int]
    cells: Callable[[int], Sequence[str]]
    figure: Callable[[int, str], float]
    hint: Callable[[int], str]
    alert: Callable[[int], str | None]


class _Model(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], figures: Collection[str]) -> None:
        super().__init__()
        self.headings, self._figures = headings, figures
        self.rows: Rows | None = None
        self.order: list[int] = []
        self._cells: dict[int, Sequence[str]] = {}

    def fill(self, rows: Rows | None) -> None:
        self.beginResetModel()
        self.rows, self.order, self._cells = rows, list(rows.positions if rows else ()), {}
        self.endResetModel()

    def cells(self, position: int) -> Sequence[str]:
        if position not in self._cells and self.rows:
            self._cells[position] = self.rows.cells(position)
        return self._cells[position]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        # A heading of figures stays centred, clear of the arrow that shows the order.
        if role == Role.TextAlignmentRole and self.headings[section] not in self._figures:
            return self._alignment(section)
        return self.headings[section] if role == Role.DisplayRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if self.rows is None:
            return None
        position, column = self.order[index.row()], index.column()
        if role == Role.DisplayRole:
            return self.cells(position)[column]
        if role == Role.TextAlignmentRole:
            return self._alignment(column)
        if role == Role.ToolTipRole:
            return theme.tooltip(self.rows.hint(position))
        if role == Role.DecorationRole and self.rows.alert(position) == self.headings[column]:
            return theme.status_icon(theme.Tone.WARNING)
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if (rows := self.rows) is None or column < 0:
            return
        heading = self.headings[column]

        def key(position: int) -> Any:
            return (
                rows.figure(position, heading)
                if heading in self._figures
                else self.cells(position)[column].lower()
            )

        self.beginResetModel()
        self.order = sorted(rows.positions, key=key, reverse=order is Qt.SortOrder.DescendingOrder)
        self.endResetModel()

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = (
            Qt.AlignmentFlag.AlignRight
            if self.headings[column] in self._figures
            else Qt.AlignmentFlag.AlignLeft
        )
        return side | Qt.AlignmentFlag.AlignVCenter


class Table(QTableView):
    """`picked` has the position of the row that the user has moved to or clicked.

    The columns headed by one of `figures` align right, and sort by number.
    """

    picked = Signal(int)

    def __init__(self, name: str, headings: Sequence[str], figures: Collection[str] = FIGURES) -> None:
        super().__init__()
        self._model = _Model(headings, figures)
        self._position: int | None = None
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + theme.TIGHT)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        header.setMinimumSectionSize(theme.WIDE)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self._model.modelReset.connect(lambda: self.select(self._position))
        self.clicked.connect(self._pick)

    @property
    def position(self) -> int | None:
        index = self.currentIndex()
        return self._model.order[index.row()] if index.isValid() else None

    def show_rows(self, rows: Rows | None) -> None:
        """The order that the user chose stays."""
        self._position = None
        self._model.fill(rows)
        header = self.horizontalHeader()
        self._model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())

    def fit_columns(self) -> None:
        order, metrics = self._model.order, self.fontMetrics()
        sample = [*order[:: len(order) // _MEASURED_ROWS + 1], *order[-1:]]
        alerts = set(map(self._model.rows.alert, order)) if self._model.rows else set()
        for column, heading in enumerate(self._model.headings):
            texts = {self._model.cells(position)[column] for position in sample}
            widest = max(map(metrics.horizontalAdvance, texts), default=0) + theme.WIDE * (heading in alerts)
            self.setColumnWidth(
                column,
                max(
                    min(widest, _WIDEST) + theme.NORMAL,
                    metrics.horizontalAdvance(heading) + theme.WIDE + theme.TIGHT,
                ),
            )

    def select(self, position: int | None) -> None:
        self._position = position
        if position is not None and position in self._model.order:
            self.setCurrentIndex(self._model.index(self._model.order.index(position), 0))
        else:
            self.selectionModel().clear()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.position
        if event.matches(QKeySequence.StandardKey.Copy) and before is not None:
            QApplication.clipboard().setText("\t".join(self._model.cells(before)))
            return
        super().keyPressEvent(event)
        if self.position != before or event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._pick()

    def _pick(self) -> None:
        self._position = self.position
        if self._position is not None:
            self.picked.emit(self._position)
