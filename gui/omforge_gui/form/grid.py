"""A small table of text that is as tall as its rows, with completion and a row for adding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import (
    QAbstractItemModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QSignalBlocker,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QHelpEvent, QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QToolTip,
    QWidget,
)

from omforge_gui import theme
from omforge_gui.form.widgets import ComboBox, LineEdit

Index = QModelIndex | QPersistentModelIndex
Row = Sequence[str]
Trigger = QAbstractItemView.EditTrigger

HINT_ROLE = Qt.ItemDataRole.UserRole
MAX_VISIBLE_ROWS = 9


def _nothing(_: Row) -> Sequence[str]:
    return ()


@dataclass(frozen=True)
class Column:
    """`choices` are the only values of a cell, and `words` complete it. Both are told the cell's row."""

    title: str
    choices: Callable[[Row], Sequence[str]] = _nothing
    words: Callable[[Row], Sequence[str]] = _nothing
    editable: bool = True
    numeric: bool = False
    fitted: bool = False  # as wide as its text, and not a share of the room


class Grid(QTableWidget):
    """With an `add_hint`, the user adds and removes rows. Without one, a cell's hint is its starting text."""

    edited = Signal()

    def __init__(self, add_hint: str = "") -> None:
        super().__init__()
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.add_hint = add_hint
        self.columns: Sequence[Column] = ()
        self.setItemDelegate(_Cells(self))
        self.setEditTriggers(Trigger.DoubleClicked | Trigger.EditKeyPressed | Trigger.AnyKeyPressed)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + theme.SNUG + 2)
        header = self.horizontalHeader()
        header.setSectionsClickable(False)
        header.setMinimumSectionSize(theme.WIDE)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.clicked.connect(self._click)
        self.itemChanged.connect(self._changed)

    def set_columns(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.setRowCount(0)
        self.setColumnCount(len(columns) + bool(self.add_hint))
        self.setHorizontalHeaderLabels([*(column.title for column in columns), ""][: self.columnCount()])
        modes, header = QHeaderView.ResizeMode, self.horizontalHeader()
        for position, column in enumerate(columns):
            header.setSectionResizeMode(position, modes.ResizeToContents if column.fitted else modes.Stretch)
            if item := self.horizontalHeaderItem(position):
                item.setToolTip(theme.tooltip(column.title))
        if self.add_hint:
            header.setSectionResizeMode(len(columns), modes.Fixed)
            self.setColumnWidth(len(columns), theme.WIDE)

    def show_rows(self, rows: Sequence[Row]) -> None:
        with QSignalBlocker(self):
            self.setRowCount(len(rows) + bool(self.add_hint))
            for row in range(self.rowCount()):
                texts = dict(enumerate(rows[row])) if row < len(rows) else {}
                for column in range(len(self.columns)):
                    self.cell(row, column).setText(texts.get(column, ""))
        self._fit()

    def cell(self, row: int, column: int) -> QTableWidgetItem:
        item = self.item(row, column)
        if item is None:
            item = QTableWidgetItem()
            if column >= len(self.columns) or not self.columns[column].editable:
                item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            elif self.columns[column].numeric:
                item.setFont(theme.monospace_font())
            with QSignalBlocker(self):
                self.setItem(row, column, item)
        return item

    def set_hint(self, row: int, column: int, hint: str) -> None:
        with QSignalBlocker(self):
            self.cell(row, column).setData(HINT_ROLE, hint)

    def explain(self, row: int, column: int, text: str) -> None:
        """Adds to the cell's tooltip."""
        with QSignalBlocker(self):
            self.cell(row, column).setWhatsThis(text)

    def row_texts(self, row: int) -> list[str]:
        return [self.cell(row, column).text() for column in range(len(self.columns))]

    def rows(self) -> list[list[str]]:
        """Those that are not blank."""
        return [texts for row in range(self.rowCount()) if any(texts := self.row_texts(row))]

    def moveCursor(
        self, action: QAbstractItemView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        """Tab in an editor goes to the next cell that can be edited, and stops at the end."""
        step = {self.CursorAction.MoveNext: 1, self.CursorAction.MovePrevious: -1}.get(action)
        if step is None or not self.currentIndex().isValid():
            return super().moveCursor(action, modifiers)
        width = len(self.columns)
        start = self.currentRow() * width + self.currentColumn() + step
        for place in range(start, self.rowCount() * width if step > 0 else -1, step):
            row, column = divmod(place, width)
            if self.columns[column].editable and not self.isColumnHidden(column):
                return self.model().index(row, column)
        return QModelIndex()

    def closeEditor(self, editor: QWidget, hint: QStyledItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        # After Enter, further typing must fill the next cell, and not replace this one.
        if hint == QStyledItemDelegate.EndEditHint.SubmitModelCache:
            following = self.moveCursor(self.CursorAction.MoveNext, Qt.KeyboardModifier.NoModifier)
            if following.isValid():
                self.setCurrentIndex(following)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index, editing = self.currentIndex(), self.state() == QAbstractItemView.State.EditingState
        if not index.isValid() or editing:
            super().keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._click(index)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and self.add_hint:
            self._remove(index.row())
        elif (
            event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and self.columns[index.column()].editable
        ):
            self.cell(index.row(), index.column()).setText("")
        else:
            super().keyPressEvent(event)

    def _click(self, index: QModelIndex) -> None:
        if index.column() == len(self.columns):
            self._remove(index.row())
        elif self.columns[index.column()].editable and not self.isPersistentEditorOpen(
            self.cell(index.row(), index.column())
        ):
            self.edit(index)

    def _remove(self, row: int) -> None:
        if row < self.rowCount() - 1:
            self.removeRow(row)
            self._changed()

    def _changed(self) -> None:
        if self.add_hint and any(self.row_texts(self.rowCount() - 1)):
            self.insertRow(self.rowCount())
        self._fit()
        self.edited.emit()

    def _fit(self) -> None:
        last = self.rowCount() - 1
        if self.add_hint:
            cross = theme.icon("close", theme.Tone.MUTED)
            with QSignalBlocker(self):
                for row in range(last + 1):
                    self.set_hint(row, 0, self.add_hint if row == last else "")
                    remover = self.cell(row, len(self.columns))
                    remover.setData(Qt.ItemDataRole.DecorationRole, cross if row < last else None)
                    remover.setToolTip("Remove" if row < last else "")
        header = self.horizontalHeader()
        header.setVisible(len(self.columns) > 1 or self.columns[0].numeric)
        rows = min(last + 1, MAX_VISIBLE_ROWS) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(
            rows + 2 * self.frameWidth() + (0 if header.isHidden() else header.sizeHint().height())
        )


class _Cells(QStyledItemDelegate):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self._grid = grid

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if not index.data() and (hint := index.data(HINT_ROLE)):
            option.text = hint
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDisplay
            palette = QPalette(option.palette)
            palette.setColor(QPalette.ColorRole.Text, theme.colour(theme.Tone.MUTED))
            option.palette = palette

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        if event.type() == QEvent.Type.ToolTip and (text := index.data() or index.data(HINT_ROLE)):
            more = index.data(Qt.ItemDataRole.WhatsThisRole) or ""
            QToolTip.showText(event.globalPos(), theme.tooltip(f"{text}\n{more}".strip()), view)
            return True
        return super().helpEvent(event, view, option, index)

    def _starting_text(self, index: Index) -> str:
        return index.data() or ("" if self._grid.add_hint else index.data(HINT_ROLE)) or ""

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column, row = self._grid.columns[index.column()], self._grid.row_texts(index.row())
        editor: ComboBox | LineEdit
        if choices := column.choices(row):
            editor = ComboBox()
            editor.addItems(list(choices))
            editor.activated.connect(self._commit_choice)
            QTimer.singleShot(0, editor, editor.showPopup)
        else:
            editor = LineEdit()
            editor.committed.connect(self._commit)
            if words := column.words(row):
                editor.complete(words)
                if (completer := editor.completer()) and not index.data():
                    QTimer.singleShot(0, editor, completer.complete)
        editor.setParent(parent)
        editor.setAccessibleName(column.title)
        return editor

    def _commit_choice(self) -> None:
        editor = self.sender()
        self.commitData.emit(editor)
        self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)

    def _commit(self) -> None:
        # On leaving the editor Qt commits by itself, unless the user left with Esc.
        if isinstance(editor := self.sender(), QWidget) and editor.hasFocus():
            self.commitData.emit(editor)

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, ComboBox):
            editor.setCurrentIndex(editor.findText(index.data() or ""))
        elif isinstance(editor, LineEdit):
            own_echo = editor.isModified() and editor.text().strip() == index.data()
            if not own_echo:
                editor.show_text(self._starting_text(index))

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, ComboBox) and editor.currentIndex() >= 0:
            model.setData(index, editor.currentText())
        elif isinstance(editor, LineEdit) and editor.text() != self._starting_text(index):
            model.setData(index, editor.text().strip())
