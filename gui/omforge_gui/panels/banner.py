"""The strip that says what just happened, without taking the keyboard as a dialog would."""

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QToolButton, QWidget

from omforge_gui import theme
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.session.notices import Notice


class Banner(QWidget):
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text = theme.Label(wrap=True)
        self.text.setMinimumWidth(1)
        self._icon = StatusIcon()
        self._folder = QUrl()
        self._open = QPushButton(theme.icon("folder-outline"), "Open Folder")
        self._open.clicked.connect(lambda: QDesktopServices.openUrl(self._folder))
        close = QToolButton(autoRaise=True, icon=theme.icon("close"))
        close.setToolTip("Dismiss")
        close.setAccessibleName("Dismiss")
        close.clicked.connect(self.dismissed)
        row = QHBoxLayout(self)
        row.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.SNUG, theme.TIGHT)
        row.setSpacing(theme.SNUG)
        row.addWidget(self._icon)
        row.addWidget(self.text, 1)
        row.addWidget(self._open)
        row.addWidget(close)

    def show_notice(self, notice: Notice | None) -> None:
        self.setVisible(notice is not None)
        self.text.setText(notice.text if notice else "")
        if notice:
            self._icon.show_state(notice.severity)
            self._open.setVisible(notice.folder is not None)
            self._folder = QUrl.fromLocalFile(str(notice.folder))
