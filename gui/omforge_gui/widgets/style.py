"""Mends what Fusion leaves hard to see: check boxes and fields in the dark, and the current tab."""

from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter, QPalette
from PySide6.QtWidgets import QProxyStyle, QStyle, QStyleOption, QWidget

from omforge_gui import theme

_OUTLINED = {
    QStyle.PrimitiveElement.PE_IndicatorCheckBox: "#c4c9d1",
    QStyle.PrimitiveElement.PE_IndicatorRadioButton: "#c4c9d1",
    QStyle.PrimitiveElement.PE_FrameLineEdit: "#858a93",
}


class OutlinedFusion(QProxyStyle):
    def __init__(self) -> None:
        super().__init__("fusion")

    def drawControl(
        self,
        element: QStyle.ControlElement,
        option: QStyleOption,
        painter: QPainter,
        widget: QWidget | None = None,
    ) -> None:
        super().drawControl(element, option, painter, widget)
        if (
            element == QStyle.ControlElement.CE_TabBarTabShape
            and option.state & QStyle.StateFlag.State_Selected
        ):
            top = QRect(option.rect.left() + 1, option.rect.top(), option.rect.width() - 2, 2)
            painter.fillRect(top, theme.colour(theme.Tone.NOTE))

    def drawPrimitive(
        self,
        element: QStyle.PrimitiveElement,
        option: QStyleOption,
        painter: QPainter,
        widget: QWidget | None = None,
    ) -> None:
        if element not in _OUTLINED or not theme.is_dark():
            super().drawPrimitive(element, option, painter, widget)
            return
        original, lighter = QPalette(option.palette), QPalette(option.palette)
        lighter.setColor(QPalette.ColorRole.Window, QColor(_OUTLINED[element]))
        option.palette = lighter
        super().drawPrimitive(element, option, painter, widget)
        option.palette = original
