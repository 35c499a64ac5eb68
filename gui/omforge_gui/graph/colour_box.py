"""The list of what a graph can be coloured by."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from omforge_gui import theme

_BY_OPERATOR = "Operator"


class ColourBox(QComboBox):
    """The colouring by operator has the name ""."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._names: tuple[str, ...] | None = None
        self.setAccessibleName("Colour by")
        self.setToolTip("Colour by")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(11)
        self.activated.connect(lambda index: self.chosen.emit(self.itemText(index) if index else ""))

    def offer(self, names: tuple[str, ...], current: str) -> None:
        if names != self._names:
            self._names = names
            self.clear()
            for name in (_BY_OPERATOR, *names):
                self.addItem(theme.icon("palette-outline"), name)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + theme.WIDE)
        self.setCurrentIndex(max(self.findText(current), 0))
