"""A status icon beside a line of text. A QLabel's pixmap would not follow the theme."""

from PySide6.QtGui import QIcon, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from omforge.diagnostics import Severity
from omforge_gui import theme


class StatusIcon(QWidget):
    def __init__(self, severity: Severity | None = None) -> None:
        super().__init__()
        side = self.fontMetrics().height() + 2
        self.setFixedSize(side, side)
        self._icon = QIcon()
        self.show_state(severity)

    def show_state(self, severity: Severity | None, *, busy: bool = False) -> None:
        """No severity means success."""
        self._icon = (
            theme.icon("progress-clock") if busy else theme.status_icon(severity or theme.Tone.SUCCESS)
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())
