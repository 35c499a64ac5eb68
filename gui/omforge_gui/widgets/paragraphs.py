"""Selectable plain text, as tall as it needs to be. Unlike a label, it breaks a word that is too long."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QFont, QMouseEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextEdit

from omforge_gui import theme


class Paragraphs(QTextEdit):
    """A heading, then lines in their tones."""

    clicked = Signal()

    def __init__(self, heading: str, lines: Sequence[tuple[str, theme.Tone]]) -> None:
        super().__init__(readOnly=True)
        self._heading, self._lines = heading, lines
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._write()

    def heightForWidth(self, width: int) -> int:
        trial = self.document().clone()
        trial.setTextWidth(width)
        return math.ceil(trial.size().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(1, 1)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._write()
        super().changeEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection():
            self.clicked.emit()

    def _write(self) -> None:
        self.clear()
        cursor, style = QTextCursor(self.document()), QTextCharFormat()
        style.setFontWeight(QFont.Weight.DemiBold)
        cursor.insertText(self._heading, style)
        apart = QTextBlockFormat()
        apart.setTopMargin(theme.TIGHT / 2)
        for text, tone in self._lines:
            if text:
                style = QTextCharFormat()
                style.setForeground(theme.colour(tone))
                cursor.insertBlock(apart)
                cursor.insertText(text.replace("\n", "\N{LINE SEPARATOR}"), style)
