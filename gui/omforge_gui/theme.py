"""The look that every widget shares: light and dark, status colours, icons, spacing and text."""

import html
import re
from enum import StrEnum

from PySide6.QtCore import QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QIcon,
    QIconEngine,
    QPainter,
    QPaintEvent,
    QPalette,
    QPen,
    QPixmap,
)
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from omforge.diagnostics import Severity
from omforge_gui.widgets.glyphs import draw_glyph

# The one spacing scale: tight within a group, loose between groups.
TIGHT, SNUG, NORMAL, LOOSE, WIDE = 4, 8, 12, 16, 24

Role = QPalette.ColorRole
_WIDEST_LINE = 400


class Scheme(StrEnum):
    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"


class Tone(StrEnum):
    """What a colour means. The first three have the values of `Severity`."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"
    SUCCESS = "success"
    MUTED = "muted"
    TEXT = "text"
    ON_ACCENT = "on accent"


# (light, dark): each reaches 4.5:1 on the window, base and alternate base colours.
_STATUS_COLOURS = {
    Tone.ERROR: ("#b3261e", "#ff948c"),
    Tone.WARNING: ("#8a5300", "#f0b54d"),
    Tone.NOTE: ("#0b5cad", "#85baff"),
    Tone.SUCCESS: ("#186a33", "#6fd08c"),
    Tone.MUTED: ("#5a6069", "#aab0b9"),
}
_PALETTE_TONES = {Tone.TEXT: Role.WindowText, Tone.ON_ACCENT: Role.HighlightedText}
_STATUS_ICONS = {
    Tone.ERROR: "close-circle",
    Tone.WARNING: "alert",
    Tone.NOTE: "information",
    Tone.SUCCESS: "check-circle",
}
# (light, dark), for platforms that cannot change their own colours.
_PALETTE = {
    (Role.Window,): ("#f3f4f6", "#292b2f"),
    (Role.Base, Role.ToolTipBase): ("#ffffff", "#1d1f22"),
    (Role.AlternateBase,): ("#f6f7f9", "#25272b"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1c1e21", "#e8eaed"),
    (Role.Mid,): ("#c9cdd3", "#4a4e56"),
    (Role.PlaceholderText,): _STATUS_COLOURS[Tone.MUTED],
    (Role.Highlight, Role.Accent): ("#1a66c9", "#2f6fce"),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
    (Role.Link, Role.LinkVisited): _STATUS_COLOURS[Tone.NOTE],
}
_BUTTON = ("#f3f4f6", "#383b41")
_DISABLED_TEXT = ("#8b9098", "#7e838b")


def apply_scheme(scheme: Scheme) -> None:
    """Switch at once. Widgets that paint with `colour` hear of it through `QEvent.PaletteChange`."""
    wanted = {Scheme.LIGHT: Qt.ColorScheme.Light, Scheme.DARK: Qt.ColorScheme.Dark}
    hints = QApplication.styleHints()
    hints.setColorScheme(wanted.get(scheme, Qt.ColorScheme.Unknown))
    if hints.colorScheme() == wanted.get(scheme, hints.colorScheme()) != Qt.ColorScheme.Unknown:
        QApplication.setPalette(QPalette())
    else:
        QApplication.setPalette(_own_palette(dark=scheme is Scheme.DARK))


def _own_palette(*, dark: bool) -> QPalette:
    palette = QPalette(QColor(_BUTTON[dark]))
    for roles, colours in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(_DISABLED_TEXT[dark]))
    return palette


def is_dark() -> bool:
    return QApplication.palette().window().color().lightness() < 128


def colour(tone: Tone | Severity) -> QColor:
    """The colour for the present scheme: ask when painting, and do not keep it."""
    tone = Tone(tone)
    if tone in _PALETTE_TONES:
        return QApplication.palette().color(_PALETTE_TONES[tone])
    return QColor(_STATUS_COLOURS[tone][is_dark()])


def icon(name: str, tone: Tone | Severity = Tone.TEXT) -> QIcon:
    """A Material Design icon, such as "folder-open-outline", that follows the scheme by itself."""
    return QIcon(_LiveIcon(name, Tone(tone)))


def status_icon(tone: Tone | Severity) -> QIcon:
    return icon(_STATUS_ICONS[Tone(tone)], tone)


class _LiveIcon(QIconEngine):
    def __init__(self, name: str, tone: Tone) -> None:
        super().__init__()
        self._name, self._tone = name, tone

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        if mode == QIcon.Mode.Disabled:
            ink = QApplication.palette().color(QPalette.ColorGroup.Disabled, Role.Text)
        else:
            ink = colour(Tone.ON_ACCENT if mode == QIcon.Mode.Selected else self._tone)
        draw_glyph(painter, rect, self._name, ink)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _LiveIcon(self._name, self._tone)


def rings_focus(widget: QWidget) -> bool:
    return widget.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)


def paint_focus(painter: QPainter, rect: QRect, tone: Tone = Tone.NOTE) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colour(tone), 1))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(rect).adjusted(0.5, 0.5, -0.5, -0.5), 2, 2)
    painter.restore()


def monospace_font() -> QFont:
    """For shapes, commands and logs."""
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font


def heading_font(*, large: bool = False) -> QFont:
    font = QApplication.font()
    font.setWeight(QFont.Weight.DemiBold)
    if large:
        font.setPointSizeF(font.pointSizeF() * 1.6)
    return font


def tooltip(text: str) -> str:
    """Text for `setToolTip` that wraps, keeps its line breaks and is never read as markup."""
    breakable = re.sub(r"\S{100}(?=\S)", "\\g<0>\u200b", shortened(text, 2000))
    return f'<p style="white-space: pre-wrap">{html.escape(breakable)}</p>' if text else ""


def plain_caption(text: str, most: int = 60) -> str:
    """Text for a button, a menu or a tab, which would take '&' for a mnemonic and a tab for a key."""
    return shortened(one_line(text), most).replace("&", "&&")


def one_line(text: str) -> str:
    return re.sub(r"[\t-\r\x85\u2028\u2029]+", " ", text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}"


class Label(QLabel):
    """Selectable plain text, whatever characters it holds, in a tone that follows the scheme."""

    def __init__(self, text: str = "", tone: Tone | Severity = Tone.TEXT, *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(wrap)
        self.setText(text)
        self.set_tone(tone)

    def set_tone(self, tone: Tone | Severity) -> None:
        self._tone = Tone(tone)
        self._tint()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._tint()
        super().paintEvent(event)

    def _tint(self) -> None:
        ink = colour(self._tone)
        if self.palette().color(QPalette.ColorGroup.Active, Role.WindowText) != ink:
            palette = QPalette()
            for group in (QPalette.ColorGroup.Active, QPalette.ColorGroup.Inactive):
                palette.setColor(group, Role.WindowText, ink)
                palette.setColor(group, Role.Text, ink)
            self.setPalette(palette)


class ElidedLabel(Label):
    """One line that gives way in the middle when it is short of room, with the whole in its tooltip."""

    elide_mode = Qt.TextElideMode.ElideMiddle

    def setText(self, text: str) -> None:
        super().setText(one_line(text))
        self.setToolTip(tooltip(text))

    def sizeHint(self) -> QSize:
        """A long name must not widen its window, or squeeze its neighbours."""
        return super().sizeHint().boundedTo(QSize(_WIDEST_LINE, _WIDEST_LINE))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        shown = self.fontMetrics().elidedText(self.text(), self.elide_mode, room.width())
        if shown == self.text():
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            painter.setPen(colour(self._tone))
            painter.drawText(room, self.alignment(), shown)
