"""The strip that says what just happened, without taking the keyboard as a dialog would."""

from collections.abc import Mapping

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QAction, QDesktopServices, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from omforge_gui import theme
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.session.notices import Notice
from omforge_gui.widgets.buttons import IconButton

_MOST_CHARACTERS = 480


class Banner(QWidget):
    dismissed = Signal()

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._actions, self._command = actions, ""
        self.text = theme.Label(wrap=True)
        self.text.setMinimumWidth(1)
        self._icon = StatusIcon()
        self._folder = QUrl()
        self._tone = theme.Tone.NOTE
        self._open = QPushButton(theme.icon("folder-outline"), "Open Folder")
        self._open.clicked.connect(lambda: QDesktopServices.openUrl(self._folder))
        self.next_step = QPushButton()
        self.next_step.clicked.connect(lambda: actions[self._command].trigger())
        close = IconButton("close", "Dismiss", theme.Tone.TEXT)
        close.clicked.connect(self.dismissed)
        row = QHBoxLayout(self)
        row.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.SNUG, theme.TIGHT)
        row.setSpacing(theme.SNUG)
        row.addWidget(self._icon)
        row.addWidget(self.text, 1)
        row.addWidget(self.next_step)
        row.addWidget(self._open)
        row.addWidget(close)

    def paintEvent(self, event: QPaintEvent) -> None:
        ink = theme.colour(self._tone)
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), 1, ink)
            ink.setAlphaF(0.12)
            painter.fillRect(self.rect(), ink)

    def show_notice(self, notice: Notice | None) -> None:
        self.setVisible(notice is not None)
        text = notice.text if notice else ""
        self.text.setText(theme.shortened(theme.one_line(text), _MOST_CHARACTERS))
        self.text.setToolTip(theme.tooltip(text))
        if notice:
            self._tone = theme.Tone(notice.severity or theme.Tone.SUCCESS)
            self.update()
            self._icon.show_state(notice.severity)
            self._open.setVisible(notice.folder is not None)
            self._folder = QUrl.fromLocalFile(str(notice.folder))
            self._command = notice.command
            self.next_step.setVisible(bool(notice.command))
            if action := self._actions.get(notice.command):
                self.next_step.setIcon(action.icon())
                self.next_step.setText(action.iconText())
