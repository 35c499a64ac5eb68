"""A few numbers side by side."""

from collections.abc import Sequence

from PySide6.QtCore import QLocale, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QHBoxLayout, QWidget

from omforge_gui import theme


class _Number(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def sizeHint(self) -> QSize:
        """The same for all, so that the boxes of different rows line up."""
        room = self.fontMetrics().horizontalAdvance("Height  0000") + theme.WIDE + theme.TIGHT
        return QSize(room, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class NumberRow(QWidget):
    """`edited` carries all the numbers. Those not touched stay as given, however the boxes round them."""

    edited = Signal(tuple)

    def __init__(self, captions: Sequence[str], low: float, high: float, decimals: int = 0) -> None:
        super().__init__()
        self._values: list[float] = [0] * len(captions)
        self.boxes = [_Number() for _ in captions]
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(theme.TIGHT)
        for position, box in enumerate(self.boxes):
            # Files and papers write these numbers with a point, whatever the desktop's language.
            box.setLocale(QLocale.c())
            box.setDecimals(decimals)
            box.setRange(low, high)
            box.setKeyboardTracking(False)
            box.setAlignment(Qt.AlignmentFlag.AlignRight)
            box.valueChanged.connect(lambda value, position=position: self._store(position, value))
            layout.addWidget(box, 1)
        self.set_captions(captions)
        self.setFocusProxy(self.boxes[0])

    def set_captions(self, captions: Sequence[str]) -> None:
        """Boxes past the last caption are hidden."""
        for box, caption in zip(self.boxes, captions, strict=False):
            box.setPrefix(f"{caption}  " if caption else "")
        for position, box in enumerate(self.boxes):
            box.setVisible(position < len(captions))

    def set_values(self, values: Sequence[float]) -> None:
        self._values = list(values)
        for box, value in zip(self.boxes, values, strict=True):
            with QSignalBlocker(box):
                box.setValue(value)

    def _store(self, position: int, value: float) -> None:
        self._values[position] = value if self.boxes[position].decimals() else int(value)
        self.edited.emit(tuple(self._values))
