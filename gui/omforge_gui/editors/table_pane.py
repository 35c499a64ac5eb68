"""The one table that edits all five table files."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QPushButton, QTableView, QVBoxLayout

from omforge.settings.side_files.known_names import ASCEND_TYPES, PASSES
from omforge.settings.side_files.table import NODE, PASS, TYPE, Row, SideFile, Table
from omforge.settings.side_files.text import Finding, has_errors
from omforge_gui import theme
from omforge_gui.editors.cell_editors import CellEditors
from omforge_gui.editors.pane import Pane
from omforge_gui.editors.table_model import RowsModel

Trigger = QTableView.EditTrigger

_NAME_COLUMN = 1
_NAME_CHARACTERS, _COMMENT_CHARACTERS, _DTYPES_CHARACTERS = 30, 14, 17


class TablePane(Pane):
    def __init__(self, kind: SideFile, nodes: Sequence[str], product: str | None) -> None:
        super().__init__()
        self.setWindowTitle("&Table")
        self._kind, self._table = kind, Table()
        self._names = {NODE: nodes, TYPE: ASCEND_TYPES, PASS: PASSES}
        self.model = RowsModel(kind, nodes, product, self)
        self.model.edited.connect(self.edited)
        self.view = self._build_view()
        self.empty_hint = theme.Label("No entries yet. Add one to begin.", theme.Tone.MUTED)
        QVBoxLayout(self.view.viewport()).addWidget(self.empty_hint, alignment=Qt.AlignmentFlag.AlignCenter)

        self.add = QPushButton(theme.icon("plus"), "A&dd", autoDefault=False)
        self.remove = QPushButton(theme.icon("minus"), "&Remove", autoDefault=False)
        self.add.clicked.connect(self._add_row)
        self.remove.clicked.connect(self._remove_rows)
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.view)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)
        delete.activated.connect(self.remove.click)
        self.view.selectionModel().selectionChanged.connect(self._show_state)
        self.model.modelReset.connect(self._show_state)

        buttons = QHBoxLayout()
        buttons.addWidget(self.add)
        buttons.addWidget(self.remove)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, theme.NORMAL, 0, theme.TIGHT)
        layout.setSpacing(theme.SNUG)
        layout.addWidget(theme.Label(kind.purpose, theme.Tone.MUTED, wrap=True))
        layout.addWidget(self.view, 1)
        layout.addLayout(buttons)

    def sizeHint(self) -> QSize:
        return QSize(940, 400)

    def _build_view(self) -> QTableView:
        view = QTableView()
        view.setAccessibleName(self._kind.title)
        view.setModel(self.model)
        view.setItemDelegate(CellEditors(self._kind.columns, self._names_for, view))
        view.setEditTriggers(
            Trigger.DoubleClicked | Trigger.SelectedClicked | Trigger.EditKeyPressed | Trigger.AnyKeyPressed
        )
        view.setWordWrap(False)
        view.verticalHeader().setMinimumWidth(theme.WIDE)
        view.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        view.setTabKeyNavigation(False)
        header = view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSectionResizeMode(self.model.problem_column, QHeaderView.ResizeMode.Stretch)
        metrics = self.fontMetrics()
        for number, column in enumerate(self._kind.columns):
            widest = (
                max(map(metrics.horizontalAdvance, (column.title, *column.choices))) + theme.WIDE + theme.SNUG
            )
            view.setColumnWidth(
                number, _DTYPES_CHARACTERS * metrics.averageCharWidth() if column.many else widest
            )
        view.setColumnWidth(_NAME_COLUMN, _NAME_CHARACTERS * metrics.averageCharWidth())
        view.setColumnWidth(self.model.comment_column, _COMMENT_CHARACTERS * metrics.averageCharWidth())
        return view

    def _names_for(self, row: int) -> Sequence[str]:
        return self._names[self._kind.name_kind(self.model.rows[row])]

    def _show_state(self) -> None:
        selected = self.view.selectionModel().hasSelection()
        self.remove.setEnabled(selected)
        self.remove.setToolTip("" if selected else "Select a row first.")
        self.empty_hint.setVisible(not self.model.rows)

    def _change_rows(self, rows: Sequence[Row]) -> None:
        self.model.set_rows(rows)
        self.edited.emit()

    def _add_row(self) -> None:
        self.view.setFocus()
        rows = self.model.rows
        self._change_rows([*rows, replace(rows[-1], name="", comment="") if rows else self._kind.blank_row()])
        name = self.model.index(len(rows), _NAME_COLUMN)
        self.view.setCurrentIndex(name)
        self.view.edit(name)

    def _remove_rows(self) -> None:
        selected = {index.row() for index in self.view.selectionModel().selectedIndexes()}
        self._change_rows([row for number, row in enumerate(self.model.rows) if number not in selected])
        self.view.setCurrentIndex(self.model.index(min(*selected, len(self.model.rows) - 1), _NAME_COLUMN))

    def load(self, text: str) -> None:
        self._table = self._kind.read(text)
        self.model.set_rows(self._table.rows)

    def text(self) -> str:
        return self._kind.write(replace(self._table, rows=tuple(self.model.rows)))

    def findings(self) -> list[Finding]:
        """Their lines are row numbers."""
        return [
            replace(finding, summary=f"Row {number}: {finding.summary}", line=number)
            for number, found in enumerate(self.model.findings, start=1)
            for finding in found
        ]

    def can_save(self) -> bool:
        return not has_errors(self.findings())

    def reveal(self, finding: Finding) -> None:
        self.view.setCurrentIndex(self.model.index(finding.line - 1, _NAME_COLUMN))
        self.view.setFocus()
