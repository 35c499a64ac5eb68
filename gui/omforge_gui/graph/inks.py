"""The graph's colours, for the scheme that is on."""

from functools import cache
from typing import NamedTuple

from PySide6.QtGui import QColor, QGuiApplication

from omforge.views.scene import Box, Family
from omforge.views.viewer import PLAIN, Shading
from omforge_gui import theme

# The colour of a box's title, (light, dark). Text of the scheme's own colour reaches 4.5:1 on each.
_FAMILY_COLOURS = {
    Family.INPUT: ("#d9dde3", "#4a4f58"),
    Family.OUTPUT: ("#d9dde3", "#4a4f58"),
    Family.MISSING: ("#ffb4ad", "#8c2a24"),
    Family.LAYER: ("#a9cbfa", "#2a5599"),
    Family.ACTIVATION: ("#fbc9a8", "#8a4620"),
    Family.NORMALIZATION: ("#b0e3b8", "#28663a"),
    Family.POOLING: ("#a5e1e3", "#1a6469"),
    Family.ARITHMETIC: ("#d6cdf7", "#55468f"),
    Family.MOVEMENT: ("#f3e09b", "#6b5a17"),
    Family.SHAPE: ("#e9e5dc", "#47443d"),
    Family.QUANTIZATION: ("#f7c6e2", "#7d3762"),
    Family.CONTROL: ("#d0e79c", "#4d6318"),
    Family.CUSTOM: ("#bfc9da", "#3c4a63"),
    Family.BLOCK: ("#cfdcee", "#36475f"),
}
_CATEGORIES = [
    _FAMILY_COLOURS[family]
    for family in (
        Family.LAYER,
        Family.ACTIVATION,
        Family.NORMALIZATION,
        Family.QUANTIZATION,
        Family.MOVEMENT,
        Family.ARITHMETIC,
        Family.POOLING,
        Family.CONTROL,
        Family.CUSTOM,
    )
]
_SCALE = [
    ("#f6f1e2", "#3d3b36"),
    ("#fbe5a8", "#5c4d1f"),
    ("#fcc878", "#7d5214"),
    ("#f9a066", "#9c4518"),
    ("#f2756b", "#b3261e"),
]
_UNCOLOURED = ("#eceef1", "#34373c")


class Paint(NamedTuple):
    fill: QColor
    border: QColor
    speck: QColor


@cache
def _paint(colours: tuple[str, str], dark: bool) -> Paint:
    fill = QColor(colours[dark])
    # A pale fill would vanish in a box of a few pixels.
    speck = QColor.fromHsl(fill.hslHue(), fill.hslSaturation() * 3 // 4, 140)
    return Paint(fill, fill.lighter(135) if dark else fill.darker(140), speck)


class Inks:
    def __init__(self) -> None:
        palette, dark = QGuiApplication.palette(), theme.is_dark()
        self._dark = dark
        self.paper = palette.base().color()
        self.card = palette.alternateBase().color()
        self.text = palette.text().color()
        self.muted = theme.colour(theme.Tone.MUTED)
        self.accent = theme.colour(theme.Tone.NOTE)
        self.wire = QColor("#8b929c" if dark else "#727a86")
        self.faint_wire = QColor("#57554f" if dark else "#cbc6ba")
        self.found = QColor("#b98a12" if dark else "#ffd43b")
        self.frame = QColor("#49566a" if dark else "#bcc9db")
        self.frame_fill = QColor("#22262c" if dark else "#f8fafd")

    def of_box(self, box: Box, shading: Shading) -> Paint:
        if not shading.tints:
            return _paint(_FAMILY_COLOURS[box.family], self._dark)
        tint = shading.tints[box.number]
        return _paint(_UNCOLOURED, self._dark) if tint == PLAIN else self.of_tint(int(tint), shading)

    def of_tint(self, tint: int, shading: Shading) -> Paint:
        if not shading.graded:
            return _paint(_CATEGORIES[tint], self._dark)
        return _paint(_SCALE[tint * (len(_SCALE) - 1) // (len(shading.legend) - 1)], self._dark)
