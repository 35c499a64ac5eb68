"""Text to read and copy, and the panel that shows the atc command so."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from omforge_gui import theme
from omforge_gui.session.dialects import Command
from omforge_gui.widgets.buttons import ActionButton


class TextView(QPlainTextEdit):
    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setFont(theme.monospace_font())
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.document().setDocumentMargin(theme.SNUG)


class CommandPanel(QWidget):
    def __init__(self, copy: QAction) -> None:
        super().__init__()
        self.caption = theme.ElidedLabel(tone=theme.Tone.MUTED)
        self.text = TextView("atc command")
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        top = QHBoxLayout()
        top.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.SNUG, theme.TIGHT)
        top.addWidget(self.caption, 1)
        top.addWidget(ActionButton(copy))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self.text)

    def show_command(self, command: Command) -> None:
        self.caption.setText(command.caption)
        if command.text != self.text.toPlainText():
            self.text.setPlainText(command.text)
