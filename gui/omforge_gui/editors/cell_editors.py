"""The control that opens in a table cell: a list for a choice, completion for a name or for data types."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from omforge.settings.side_files.table import Column

Index = QModelIndex | QPersistentModelIndex


class _LastWordCompleter(QCompleter):
    """Completes what follows the last comma."""

    def __init__(self, words: Sequence[str], edit: QLineEdit) -> None:
        super().__init__(list(words), edit)
        self._edit = edit

    def splitPath(self, path: str) -> list[str]:
        return [path.rpartition(",")[2].strip()]

    def pathFromIndex(self, index: Index) -> str:
        earlier, comma, _ = self._edit.text().rpartition(",")
        return f"{earlier}{comma}{index.data()}"


class CellEditors(QStyledItemDelegate):
    """`names` gives the names to complete in a row. A column past `columns` is free text."""

    def __init__(
        self, columns: Sequence[Column], names: Callable[[int], Sequence[str]], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._columns, self._names = columns, names

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        # A name is told by both its ends, a sentence by its start.
        if index.column() < len(self._columns):
            option.textElideMode = Qt.TextElideMode.ElideMiddle

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        if index.column() >= len(self._columns):
            return QLineEdit(parent)
        column = self._columns[index.column()]
        if column.choices and not column.many:
            choice = QComboBox(parent)
            choice.addItems(column.choices)
            choice.activated.connect(lambda: self._finish(choice))
            return choice
        edit = QLineEdit(parent)
        if column.many:
            edit.setPlaceholderText("float16,float16")
            completer: QCompleter = _LastWordCompleter(column.choices, edit)
        else:
            completer = QCompleter(list(self._names(index.row())), edit)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        edit.setCompleter(completer)
        if not column.many:
            completer.activated.connect(lambda: self._finish(edit))
        return edit

    def _finish(self, editor: QWidget) -> None:
        self.commitData.emit(editor)
        self.closeEditor.emit(editor)

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        if isinstance(editor, QComboBox):
            editor.setCurrentIndex(editor.findText(index.data()))
        else:
            super().setEditorData(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        # A wrong value from the file is in no list, and stays until another is picked.
        if not isinstance(editor, QComboBox) or editor.currentIndex() >= 0:
            super().setModelData(editor, model, index)
