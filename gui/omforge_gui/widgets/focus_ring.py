"""Shows where the focus is, unless a click has just put it there."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QWidget

from omforge_gui import theme


def mark_focus(_before: QWidget | None, focused: QWidget | None) -> None:
    """For `QApplication.focusChanged`. Qt's own mark follows only Tab and mnemonics, and needs a frame."""
    if focused is None:
        return
    is_clicked = QApplication.mouseButtons() != Qt.MouseButton.NoButton
    focused.window().setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange, not is_clicked)
    if isinstance(focused, QAbstractScrollArea) and focused.frameShape() == QFrame.Shape.NoFrame:
        ring = focused.findChild(_Ring, options=Qt.FindChildOption.FindDirectChildrenOnly) or _Ring(focused)
        ring.cover()


class _Ring(QWidget):
    """Shown only while it is needed, since a pane with something over it scrolls by painting afresh."""

    def __init__(self, pane: QAbstractScrollArea) -> None:
        super().__init__(pane)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        for watched in (pane, pane.viewport()):
            watched.installEventFilter(self)

    def cover(self) -> None:
        if isinstance(pane := self.parentWidget(), QAbstractScrollArea):
            self.setGeometry(pane.viewport().geometry())
            self.setVisible(pane.hasFocus() and theme.rings_focus(pane))
            self.raise_()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.FocusOut):
            self.cover()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            theme.paint_focus(painter, self.rect())
