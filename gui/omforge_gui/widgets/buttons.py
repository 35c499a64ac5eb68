"""Buttons that stand for an action, or have only an icon."""

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QApplication, QPushButton, QToolButton

from omforge_gui import theme


class ActionButton(QPushButton):
    def __init__(self, action: QAction) -> None:
        super().__init__(action.icon(), action.iconText())
        self._action = action
        self.clicked.connect(action.trigger)
        action.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.setEnabled(self._action.isEnabled())
        self.setToolTip(self._action.toolTip())


class PrimaryButton(ActionButton):
    """The one action that a screen leads to, in the accent colour."""

    def __init__(self, action: QAction, icon: str) -> None:
        super().__init__(action)
        self.setIcon(theme.icon(icon, theme.Tone.ON_ACCENT))
        self.setFont(theme.heading_font())
        self._tint()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._tint()
        super().changeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """A style's own mark of the focus is in the accent colour too."""
        super().paintEvent(event)
        if self.hasFocus() and theme.rings_focus(self):
            with QPainter(self) as painter:
                theme.paint_focus(painter, self.rect().adjusted(3, 3, -3, -3), theme.Tone.ON_ACCENT)

    def _tint(self) -> None:
        palette = QPalette()
        accent = QApplication.palette().color(QPalette.ColorGroup.Active, QPalette.ColorRole.Highlight)
        # Fusion lightens a button by half, which would leave the accent too pale for its text.
        deep = QColor.fromHsv(accent.hue(), 255, 140)
        for group in (QPalette.ColorGroup.Active, QPalette.ColorGroup.Inactive):
            palette.setColor(group, QPalette.ColorRole.Button, deep)
            palette.setColor(group, QPalette.ColorRole.ButtonText, theme.colour(theme.Tone.ON_ACCENT))
        self.setPalette(palette)


class IconButton(QToolButton):
    def __init__(self, icon: str, name: str, tone: theme.Tone = theme.Tone.MUTED) -> None:
        super().__init__(autoRaise=True)
        self.setIconSize(QSize(16, 16))
        self.setIcon(theme.icon(icon, tone))
        self.setAccessibleName(name)
        self.setToolTip(theme.tooltip(name))


class ButtonWhileEnabled(QToolButton):
    """For Cancel, which has no meaning while nothing runs."""

    def __init__(self, action: QAction) -> None:
        super().__init__(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setDefaultAction(action)
        action.enabledChanged.connect(self.setVisible)
        if not action.isEnabled():
            self.hide()
