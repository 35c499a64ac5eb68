"""The live log: it follows the end, can be searched while it grows, and keeps every line."""

from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from omforge.settings.typed_text import counted
from omforge_gui import theme
from omforge_gui.dialogs import ask_save_path
from omforge_gui.panels.log_model import NUMBER, TEXT, Index, LogModel
from omforge_gui.panels.log_store import Query

_EMPTY = "What the worker, its libraries and atc print appears here."
_MOST_COPIED = 100_000
# Room for characters that are wider than the font's pitch, such as Chinese ones.
_SPARE_WIDTH = 1.25


class LogLines(QTableView):
    def __init__(self, lines: LogModel) -> None:
        super().__init__()
        self.placeholder = _EMPTY
        self.setModel(lines)
        self.setAccessibleName("Log")
        self.setFont(theme.monospace_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        rows = self.verticalHeader()
        rows.hide()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 2)

    def scrollTo(
        self, index: Index, hint: QTableView.ScrollHint = QTableView.ScrollHint.EnsureVisible
    ) -> None:
        """Choosing a line must not move the text sideways."""
        left = self.horizontalScrollBar().value()
        super().scrollTo(index, hint)
        self.horizontalScrollBar().setValue(left)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setFont(QApplication.font())
                painter.setPen(theme.colour(theme.Tone.MUTED))
                painter.drawText(
                    self.viewport().rect().adjusted(theme.NORMAL, theme.SNUG, 0, 0), self.placeholder
                )


class LogPanel(QWidget):
    """A search shows only the lines that match. Enter or a double click shows one among its neighbours."""

    def __init__(self) -> None:
        super().__init__()
        self._lines = LogModel()
        self._lines.setParent(self)
        self._following = True
        self.view = LogLines(self._lines)
        self.search = QLineEdit(placeholderText="Search the log", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the log")
        self.trouble_only = QCheckBox("Errors and warnings")
        self.count = theme.ElidedLabel(tone=theme.Tone.MUTED)
        self.save = QPushButton("Save…")
        self.save.setEnabled(False)

        top = QHBoxLayout()
        top.setContentsMargins(theme.SNUG, theme.TIGHT, theme.SNUG, theme.TIGHT)
        top.setSpacing(theme.SNUG)
        for widget, stretch in ((self.search, 1), (self.trouble_only, 0), (self.count, 1), (self.save, 0)):
            top.addWidget(widget, stretch)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self.view)

        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._enter_results)
        self.trouble_only.toggled.connect(self._filter)
        self.save.clicked.connect(self._save)
        self.view.activated.connect(self._show_all)
        self._lines.advanced.connect(self._update)
        self.view.verticalScrollBar().valueChanged.connect(self._note_place)
        self.view.verticalScrollBar().rangeChanged.connect(self._follow)
        for watched in (self.view, self.search):
            watched.installEventFilter(self)

    def add(self, text: str) -> None:
        """Any piece of output: many lines, or part of one."""
        self._lines.add(text)

    def text(self) -> str:
        return "".join(self._lines.store.pieces())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While the log has the focus, these keys are its own and not the window's."""
        if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.KeyRelease:
            return False
        if event.matches(QKeySequence.StandardKey.Find):
            act = self._enter_search
        elif event.matches(QKeySequence.StandardKey.Copy) and watched is self.view:
            act = self._copy
        elif event.key() == Qt.Key.Key_Escape and self._lines.query:
            act = self._show_all
        else:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            act()
        return True

    def _enter_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _enter_results(self) -> None:
        self.view.setFocus()
        self.view.selectRow(0)

    def _show_all(self) -> None:
        self.search.clear()
        self.trouble_only.setChecked(False)

    def _filter(self) -> None:
        """The chosen line stays in view if it still shows. Otherwise matches are read from the first."""
        current = self.view.currentIndex()
        chosen = self._lines.number(current.row()) if self.view.selectionModel().hasSelection() else None
        query = Query(self.search.text().lower(), self.trouble_only.isChecked())
        self._following = False
        self._lines.set_query(query)
        self.view.updateGeometries()
        row = None if chosen is None else self._lines.row_of(chosen)
        if row is not None:
            self.view.selectRow(row)
            self.view.scrollTo(self._lines.index(row, NUMBER), QTableView.ScrollHint.PositionAtCenter)
        elif not query:
            self.view.scrollToBottom()
        self._following = row is None and not query

    def _note_place(self, value: int) -> None:
        self._following = value == self.view.verticalScrollBar().maximum() and not self._lines.searching

    def _follow(self) -> None:
        if self._following:
            self.view.verticalScrollBar().setValue(self.view.verticalScrollBar().maximum())

    def _update(self) -> None:
        lines, total = self._lines, len(self._lines.store)
        count = counted(total, "line")
        if lines.query:
            count = f"{lines.rowCount():,} of {count}{', searching…' * lines.searching}"
        self.count.setText(count)
        self.save.setEnabled(total > 0)
        self.view.placeholder = "" if lines.searching else "No line matches." if lines.query else _EMPTY
        pitch = self.view.fontMetrics().horizontalAdvance("0")
        self.view.setColumnWidth(NUMBER, pitch * len(str(total)) + theme.LOOSE)
        self.view.setColumnWidth(TEXT, round(pitch * lines.store.widest * _SPARE_WIDTH) + theme.LOOSE)
        if not lines.rowCount():
            self.view.viewport().update()

    def _copy(self) -> None:
        selection = self.view.selectionModel().selection()
        parts = map(selection.at, range(selection.count()))
        spans = sorted((part.top(), part.bottom() + 1) for part in parts)
        rows = range(spans[0][0], spans[-1][1]) if spans else range(0)
        if len(rows) > _MOST_COPIED:
            self.count.setText(f"Over {_MOST_COPIED:,} lines cannot be copied. Save the log instead.")
        elif rows:
            QApplication.clipboard().setText("\n".join(map(self._lines.line, rows)))

    def _save(self) -> None:
        path = ask_save_path(self, "Log", Path("omforge.log"), ".txt")
        if not path:
            return
        try:
            with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
                file.writelines(self._lines.store.pieces())
        except OSError as error:
            self.count.setText(f"The log was not saved: {error.strerror}.")
