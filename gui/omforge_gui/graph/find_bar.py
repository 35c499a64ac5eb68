"""Type to find boxes; Enter steps through them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QToolButton, QWidget

from omforge.views.viewer import Move
from omforge_gui import theme
from omforge_gui.widgets.buttons import IconButton


def tool_button(icon: str, tip: str, action: Callable[[], object]) -> QToolButton:
    button = IconButton(icon, tip, theme.Tone.TEXT)
    button.clicked.connect(lambda: action())
    return button


class FindBar(QWidget):
    searched = Signal(str, object)
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.field = QLineEdit()
        self.field.setPlaceholderText("Find a name, operator, attribute, shape or type")
        self.field.setAccessibleName("Find in the graph")
        self.count = theme.Label(tone=theme.Tone.MUTED)
        row = QHBoxLayout(self)
        row.setContentsMargins(theme.SNUG, theme.TIGHT, theme.TIGHT, theme.TIGHT)
        row.setSpacing(theme.TIGHT)
        row.addWidget(self.field, 1)
        row.addWidget(self.count)
        for icon, tip, action in (
            ("chevron-up", "Previous match (Shift+Enter)", partial(self._search, Move.PREVIOUS_MATCH)),
            ("chevron-down", "Next match (Enter)", partial(self._search, Move.NEXT_MATCH)),
            ("close", "Close (Esc)", self.dismiss),
        ):
            row.addWidget(tool_button(icon, tip, action))
        self.field.textChanged.connect(lambda: self._search(Move.MATCH))
        self.hide()

    def open(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()
        self._search(Move.STAY)

    def dismiss(self) -> None:
        self.dismissed.emit()
        self.hide()

    def show_count(self, at: int, total: int) -> None:
        if not total:
            self.count.setText("No matches" if self.field.text().strip() else "")
        else:
            self.count.setText(f"{at:,} of {total:,}" if at else f"{total:,} found")
        self.count.set_tone(theme.Tone.MUTED if total else theme.Tone.WARNING)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            backwards = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._search(Move.PREVIOUS_MATCH if backwards else Move.NEXT_MATCH)
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _search(self, move: Move) -> None:
        self.searched.emit(self.field.text().strip(), move)
