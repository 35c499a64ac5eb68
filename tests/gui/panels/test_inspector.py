import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMenu

from omforge.views.details import Entry, Link, NodeDetails, Section
from omforge.views.scene import Graph
from omforge_gui import theme
from omforge_gui.panels.inspector import Inspector

LONG = "/encoder/" + "layer.0/" * 20 + "MatMul"
LINK = Link("fused", "fused", Graph.PREPARED)
DETAILS = NodeDetails(
    "<b>Conv</b>",
    LONG,
    sections=(
        Section("Attributes", (Entry("pads", value="[1, 1]"), Entry("group", value="1", note="default"))),
        Section("History", (Entry("In Prepared", links=(LINK,)),)),
    ),
)


@pytest.fixture
def inspector(qtbot):
    inspector = Inspector()
    qtbot.addWidget(inspector)
    inspector.resize(280, 500)
    inspector.show_details(DETAILS)
    with qtbot.waitExposed(inspector):
        inspector.show()
    return inspector


def test_names_are_text_and_long_ones_give_way_in_the_middle_but_copy_whole(inspector):
    title, name = inspector.toPlainText().splitlines()[:2]
    assert title == "<b>Conv</b>"
    start, end = name.split("…")
    assert start.startswith("/encoder")
    assert end.endswith("MatMul")
    inspector.selectAll()
    inspector.copy()
    assert QApplication.clipboard().text().splitlines()[:3] == ["<b>Conv</b>", LONG, "Attributes"]
    inspector.resize(2000, 500)
    assert LONG in inspector.toPlainText()


def test_attributes_copy_as_text(inspector, qtbot):
    inspector.customContextMenuRequested.emit(inspector.rect().center())
    menu = inspector.findChild(QMenu)
    next(action for action in menu.actions() if action.text() == "Copy Attributes").trigger()
    menu.close()
    assert QApplication.clipboard().text() == "pads = [1, 1]\ngroup = 1 (default)"


def test_a_link_is_followed_by_pointer_and_by_keys(inspector, qtbot):
    heard = []
    inspector.followed.connect(heard.append)
    qtbot.keyClick(inspector, Qt.Key.Key_Tab)
    qtbot.keyClick(inspector, Qt.Key.Key_Return)
    at = inspector.cursorRect(inspector.document().find("fus")).center()
    qtbot.mouseClick(inspector.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert heard == [LINK, LINK]


def test_it_follows_the_scheme(inspector, qapp):
    theme.apply_scheme(theme.Scheme.DARK)
    qapp.processEvents()
    assert inspector.document().find("Attributes").charFormat().foreground().color().lightness() > 200
