import pytest
from PySide6.QtGui import QAction, QFontMetrics, QTextDocument
from PySide6.QtWidgets import QCheckBox

from omforge.chips.socs import PRODUCT_TITLES
from omforge_gui import theme
from omforge_gui.form.chip_picker import ChipPicker
from omforge_gui.theme import Scheme, Tone
from omforge_gui.widgets.buttons import PrimaryButton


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
    box = QCheckBox()
    qtbot.addWidget(box)
    image, ground = box.grab().toImage(), box.palette().window().color()
    across = (image.pixelColor(x, image.height() // 2) for x in range(image.width()))
    assert max(contrast(pixel, ground) for pixel in across) >= 3


def test_a_tooltip_shows_markup_as_text():
    shown = QTextDocument()
    shown.setHtml(theme.tooltip("<b>x</b> &amp;\nnext"))
    assert shown.toPlainText() == "<b>x</b> &amp;\nnext"


@pytest.mark.parametrize("scheme", [Scheme.LIGHT, Scheme.DARK])
def test_the_primary_button_is_readable_as_fusion_draws_it(qtbot, scheme):
    theme.apply_scheme(scheme)
    button = PrimaryButton(QAction("Export"), "chip")
    qtbot.addWidget(button)
    image = button.grab().toImage()
    beside_text = (image.pixelColor(3, y) for y in range(image.height() // 4, image.height() * 3 // 4))
    assert min(contrast(theme.colour(Tone.ON_ACCENT), pixel) for pixel in beside_text) >= 4.5


def test_the_chip_list_shows_its_headings_whole(qtbot):
    picker = ChipPicker()
    qtbot.addWidget(picker)
    picker.showPopup()
    widest = max(map(QFontMetrics(theme.heading_font()).horizontalAdvance, PRODUCT_TITLES.values()))
    assert picker.view().viewport().width() > widest
    picker.hidePopup()
