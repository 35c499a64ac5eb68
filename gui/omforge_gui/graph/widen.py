"""A button that gives the graph the room of the panes round it."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QWidget

from omforge_gui import theme
from omforge_gui.widgets.buttons import IconButton


class WidenButton(IconButton):
    """It lets go when one of those panes is called back, as a setting is by its problem."""

    def __init__(self) -> None:
        super().__init__("arrow-expand", "Widen the graph", theme.Tone.TEXT)
        self._neighbours: tuple[QWidget, ...] = ()
        self._hidden: list[QWidget] = []
        self.setCheckable(True)
        self.setToolTip("Widen the graph over the settings and reports (W)")
        self.toggled.connect(self._widen)

    def set_neighbours(self, *panes: QWidget) -> None:
        self._neighbours = panes

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShowToParent:
            self.setChecked(False)
        return False

    def _widen(self, wide: bool) -> None:
        for pane in self._hidden:
            pane.removeEventFilter(self)
            pane.show()
        self._hidden = [pane for pane in self._neighbours if wide and not pane.isHidden()]
        for pane in self._hidden:
            pane.hide()
            pane.installEventFilter(self)
