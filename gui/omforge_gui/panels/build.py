"""What atc and aoe report about a build, and how it compares with the plan."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QListWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from omforge.views.build_results import BuildResults
from omforge.views.comparison import PlanComparison
from omforge_gui import theme
from omforge_gui.panels.build_tables import Row, Table, comparison_tables, result_tables

_EMPTY = "After a compile, this shows atc's fusions, any tuning, and how the .om compares with the plan."
_MOST_ROWS = 2000
_WIDEST_COLUMN = 280
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class BuildPanel(QWidget):
    node_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._tables: list[Table] = []
        self.setAutoFillBackground(True)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.pages = QListWidget()
        self.pages.setFrameShape(QFrame.Shape.NoFrame)
        self.pages.setSpacing(1)
        self.pages.setAccessibleName("Build reports")
        self.pages.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.caption = theme.Label(tone=theme.Tone.MUTED, wrap=True)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setAlternatingRowColors(True)
        self.table.setFrameShape(QFrame.Shape.NoFrame)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.header().setStretchLastSection(False)

        page = QVBoxLayout()
        page.setSpacing(theme.TIGHT)
        page.addWidget(self.caption, 0, Qt.AlignmentFlag.AlignTop)
        page.addWidget(self.table, 1)
        row = QHBoxLayout(self)
        row.setContentsMargins(theme.SNUG, theme.SNUG, theme.SNUG, 0)
        row.setSpacing(theme.NORMAL)
        row.addWidget(self.pages)
        row.addLayout(page, 1)

        self.pages.currentRowChanged.connect(self._show_page)
        self.table.currentItemChanged.connect(self._choose)
        self.show_build(BuildResults(), None)

    def show_build(self, results: BuildResults, comparison: PlanComparison | None) -> None:
        self.pages.clear()
        self._tables = [*(comparison_tables(comparison) if comparison else ()), *result_tables(results)]
        self.pages.addItems([table.title for table in self._tables])
        self.pages.setFixedWidth(self.pages.sizeHintForColumn(0) + theme.WIDE)
        self.caption.setText(_EMPTY)
        for widget in (self.pages, self.table):
            widget.setVisible(bool(self._tables))
        self.pages.setCurrentRow(0)

    def _show_page(self, index: int) -> None:
        self.table.clear()
        if index < 0:
            return
        table = self._tables[index]
        columns = range(len(table.headings))
        figures = columns[len(columns) - table.figures :]
        rest = f" The first {_MOST_ROWS:,} are listed." * (len(table.rows) > _MOST_ROWS)
        self.caption.setText(table.caption + rest)
        self.table.setAccessibleName(table.title)
        self.table.setColumnCount(len(columns))
        self.table.setHeaderItem(_item(Row(table.headings), figures))
        self.table.addTopLevelItems([_item(row, figures) for row in table.rows[:_MOST_ROWS]])
        for column in columns:
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(
                column, min(self.table.columnWidth(column) + theme.NORMAL, _WIDEST_COLUMN)
            )

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item and (node := item.data(0, Qt.ItemDataRole.UserRole)):
            self.node_chosen.emit(node)


def _item(row: Row, figures: range) -> QTreeWidgetItem:
    item = QTreeWidgetItem(list(row.cells))
    item.setData(0, Qt.ItemDataRole.UserRole, row.node)
    for column, text in enumerate(row.cells):
        if column in figures:
            item.setTextAlignment(column, _RIGHT)
        else:
            item.setToolTip(column, theme.tooltip(text))
    return item
