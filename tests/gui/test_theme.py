import pytest
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QCheckBox

from omforge_gui import theme
from omforge_gui.theme import Scheme, Tone
from omforge_gui.widgets.style import OutlinedFusion


def luminance(colour):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.getRgbF()[:3]]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def contrast(one, other):
    darker, lighter = sorted((luminance(one), luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("scheme", [Scheme.LIGHT, Scheme.DARK])
@pytest.mark.parametrize("tone", Tone)
def test_every_tone_is_readable(qapp, scheme, tone):
    theme.apply_scheme(scheme)
    palette = qapp.palette()
    grounds = [palette.window(), palette.base(), palette.alternateBase()]
    for ground in [palette.highlight()] if tone is Tone.ON_ACCENT else grounds:
        assert contrast(theme.colour(tone), ground.color()) >= 4.5


def test_icons_and_labels_follow_a_switch(qtbot):
    icon, label = theme.icon("circle"), theme.Label("Wrong", Tone.ERROR)
    qtbot.addWidget(label)
    for scheme in (Scheme.DARK, Scheme.LIGHT):
        theme.apply_scheme(scheme)
        assert theme.is_dark() == (scheme is Scheme.DARK)
        assert icon.pixmap(32).toImage().pixelColor(16, 16) == theme.colour(Tone.TEXT)
        label.grab()
        assert label.palette().windowText().color() == theme.colour(Tone.ERROR)


def test_an_empty_check_box_can_be_seen_in_the_dark(qtbot):
    theme.apply_scheme(Scheme.DARK)
    box, style = QCheckBox(), OutlinedFusion()
    qtbot.addWidget(box)
    style.setParent(box)
    box.setStyle(style)
    image, ground = box.grab().toImage(), box.palette().window().color()
    across = (image.pixelColor(x, image.height() // 2) for x in range(image.width()))
    assert max(contrast(pixel, ground) for pixel in across) >= 3


def test_a_tooltip_shows_markup_as_text():
    shown = QTextDocument()
    shown.setHtml(theme.tooltip("<b>x</b> &amp;\nnext"))
    assert shown.toPlainText() == "<b>x</b> &amp;\nnext"
