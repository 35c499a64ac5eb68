"""Material Design icons, from the font that qtawesome ships.

qtawesome itself is not imported: it loads eleven more fonts and, through qtpy, every enumeration of Qt,
which took over a third of the window's start-up.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPainter


def draw_glyph(painter: QPainter, rect: QRect, name: str, ink: QColor) -> None:
    family, codes = _icon_font()
    font = QFont(family)
    font.setPixelSize(max(1, round(0.96 * min(rect.width(), rect.height()))))
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    painter.save()
    painter.setFont(font)
    painter.setPen(ink)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, chr(int(codes[name], 16)))
    painter.restore()


@cache
def _icon_font() -> tuple[str, dict[str, str]]:
    """Its family, and each icon's code point in hexadecimal."""
    package = find_spec("qtawesome")
    assert package
    fonts = Path(str(package.origin)).with_name("fonts")
    font, codes = (next(fonts.glob(f"materialdesignicons6-*.{suffix}")) for suffix in ("ttf", "json"))
    (family,) = QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(font)))
    return family, json.loads(codes.read_bytes())
