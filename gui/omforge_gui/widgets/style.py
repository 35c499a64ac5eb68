"""Mends Fusion: faint outlines and marks of the focus, the current tab, cramped lists and dated icons."""

from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QColor, QPainter, QPalette
from PySide6.QtWidgets import (
    QProxyStyle,
    QStyle,
    QStyleHintReturn,
    QStyleOption,
    QStyleOptionComplex,
    QWidget,
)

from omforge_gui import theme

_FIELD, _FRAME = "#858a93", "#666b74"
_OUTLINED = {
    QStyle.PrimitiveElement.PE_IndicatorCheckBox: "#c4c9d1",
    QStyle.PrimitiveElement.PE_IndicatorRadioButton: "#c4c9d1",
    QStyle.PrimitiveElement.PE_FrameLineEdit: _FIELD,
    QStyle.PrimitiveElement.PE_Frame: _FRAME,
    QStyle.PrimitiveElement.PE_FrameMenu: _FRAME,
    QStyle.PrimitiveElement.PE_PanelMenu: _FRAME,
}
_TURNED_OFF = {
    QStyle.StyleHint.SH_DialogButtonBox_ButtonsHaveIcons,
    QStyle.StyleHint.SH_ComboBox_Popup,  # a list drops down and scrolls, and does not cover the screen
}


class MendedFusion(QProxyStyle):
    def __init__(self) -> None:
        super().__init__("fusion")

    def styleHint(
        self,
        hint: QStyle.StyleHint,
        option: QStyleOption | None = None,
        widget: QWidget | None = None,
        returnData: QStyleHintReturn | None = None,  # noqa: N803
    ) -> int:
        if hint == QStyle.StyleHint.SH_Table_GridLineColor and option:
            return option.palette.mid().color().rgb() - (1 << 32)  # as a signed integer
        return 0 if hint in _TURNED_OFF else super().styleHint(hint, option, widget, returnData)

    def sizeFromContents(
        self, kind: QStyle.ContentsType, option: QStyleOption, size: QSize, /, widget: QWidget | None = None
    ) -> QSize:
        size = super().sizeFromContents(kind, option, size, widget)  # type: ignore[arg-type]  # it takes None
        return size + QSize(0, theme.TIGHT) if kind == QStyle.ContentsType.CT_ItemViewItem else size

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
        elif (
            element == QStyle.ControlElement.CE_TabBarTabLabel
            and option.state & QStyle.StateFlag.State_HasFocus
        ):
            _paint_focus(painter, option, option.rect.adjusted(3, 3, -3, -3))  # Qt's own bypasses a proxy

    def drawPrimitive(
        self,
        element: QStyle.PrimitiveElement,
        option: QStyleOption,
        painter: QPainter,
        widget: QWidget | None = None,
    ) -> None:
        if element == QStyle.PrimitiveElement.PE_FrameFocusRect:
            _paint_focus(painter, option, option.rect)
            return
        original = _outline(option, _OUTLINED.get(element))
        super().drawPrimitive(element, option, painter, widget)
        if original is not None:
            option.palette = original

    def drawComplexControl(
        self,
        control: QStyle.ComplexControl,
        option: QStyleOptionComplex,
        painter: QPainter,
        widget: QWidget | None = None,
    ) -> None:
        original = _outline(option, _FIELD if control == QStyle.ComplexControl.CC_SpinBox else None)
        super().drawComplexControl(control, option, painter, widget)
        if original is not None:
            option.palette = original


def _paint_focus(painter: QPainter, option: QStyleOption, rect: QRect) -> None:
    if option.state & QStyle.StateFlag.State_KeyboardFocusChange:
        theme.paint_focus(painter, rect)


def _outline(option: QStyleOption, colour: str | None) -> QPalette | None:
    """Fusion darkens the window's colour for an outline. Returns the palette to put back, if it changed."""
    if colour is None or not theme.is_dark():
        return None
    original, lighter = QPalette(option.palette), QPalette(option.palette)
    lighter.setColor(QPalette.ColorRole.Window, QColor(colour))
    option.palette = lighter
    return original
