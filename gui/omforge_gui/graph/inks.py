"""The graph's colours, for the scheme that is on."""

from PySide6.QtGui import QColor, QGuiApplication

from omforge.views.scene import Family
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
}


class Inks:
    def __init__(self) -> None:
        palette, dark = QGuiApplication.palette(), theme.is_dark()
        self.paper = palette.base().color()
        self.card = palette.alternateBase().color()
        self.text = palette.text().color()
        self.muted = theme.colour(theme.Tone.MUTED)
        self.accent = theme.colour(theme.Tone.NOTE)
        self.wire = QColor("#8b929c" if dark else "#727a86")
        self.found = QColor("#b98a12" if dark else "#ffd43b")
        self.fills = {family: QColor(pair[dark]) for family, pair in _FAMILY_COLOURS.items()}
        self.faded = {
            family: QColor(fill.red(), fill.green(), fill.blue(), 90) for family, fill in self.fills.items()
        }
        # A pale fill would vanish in a box of a few pixels.
        self.specks = {
            family: QColor.fromHsl(fill.hslHue(), fill.hslSaturation() * 3 // 4, 140)
            for family, fill in self.fills.items()
        }
        self.borders = {
            family: fill.lighter(135) if dark else fill.darker(140) for family, fill in self.fills.items()
        }
