"""Type to find boxes; Enter steps through them."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QToolButton, QWidget

from omforge.views.scene import Box
from omforge_gui import theme
from omforge_gui.graph.canvas import Canvas


def tool_button(icon: str, tip: str, action: Callable[[], None]) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.icon(icon))
    button.setAutoRaise(True)
    button.setToolTip(tip)
    button.setAccessibleName(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(action)
    return button


class FindBar(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._hits: list[Box] = []
        self.field = QLineEdit()
        self.field.setPlaceholderText("Find a name, operator, shape or type")
        self.field.setAccessibleName("Find in the graph")
        self.count = theme.Label(tone=theme.Tone.MUTED)
        row = QHBoxLayout(self)
        row.setContentsMargins(theme.SNUG, theme.TIGHT, theme.TIGHT, theme.TIGHT)
        row.setSpacing(theme.TIGHT)
        row.addWidget(self.field, 1)
        row.addWidget(self.count)
        row.addWidget(tool_button("chevron-up", "Previous match (Shift+Enter)", self._previous))
        row.addWidget(tool_button("chevron-down", "Next match (Enter)", self._next))
        row.addWidget(tool_button("close", "Close (Esc)", self.dismiss))
        self.field.textChanged.connect(self._typed)
        canvas.selected.connect(self._show_count)
        self.hide()

    def open(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()
        self.search()

    def dismiss(self) -> None:
        self._canvas.setFocus()
        self.hide()
        self.search()

    def search(self) -> None:
        self._hits = [] if self.isHidden() else self._canvas.atlas.search(self.field.text())
        self._canvas.set_found(self._hits)
        self._show_count()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _typed(self) -> None:
        self.search()
        if self._position() is None:
            self._next()

    def _next(self) -> None:
        self._step(1)

    def _previous(self) -> None:
        self._step(-1)

    def _step(self, by: int) -> None:
        if self._hits:
            at = self._position()
            self._canvas.go_to(self._hits[min(by, 0) if at is None else (at + by) % len(self._hits)])

    def _position(self) -> int | None:
        return next((at for at, box in enumerate(self._hits) if box is self._canvas.emphasis.selected), None)

    def _show_count(self) -> None:
        at, total = self._position(), len(self._hits)
        if not total:
            self.count.setText("No matches" if self.field.text().strip() else "")
        else:
            self.count.setText(f"{total:,} found" if at is None else f"{at + 1:,} of {total:,}")
        self.count.set_tone(theme.Tone.MUTED if total else theme.Tone.WARNING)
