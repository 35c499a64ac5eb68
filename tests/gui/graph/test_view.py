from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QImage, QTextDocument, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.views.scene import Changes, Scene, shown_name
from omforge_gui import theme
from omforge_gui.graph.atlas import rect_of
from omforge_gui.graph.image import save_image
from omforge_gui.graph.view import GraphView
from tests.support.scenes import scene_of

Key, Modifier, LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton
HOSTILE = "<b>a&b"


def network(folder, first=0):
    tail = " ".join(f"[n{i}] t{i + 1} = Relu(t{i})" for i in range(first, 60))
    return scene_of(
        f"""g (float[2,4] x) => (float[4,2] t60) {{
            [k] two = Constant<value_float=2.0>() [scale] s = Mul(x, two)
            [left] p = Sigmoid(s) [right] q = Tanh(s) [join] j = Add(p, q)
            ["{HOSTILE}"] t{first} = Transpose(j) {tail} }}""",
        folder,
    )


@pytest.fixture
def view(qtbot, tmp_path):
    view = GraphView()
    qtbot.addWidget(view)
    view.show_scene(network(tmp_path))
    view.resize(700, 600)
    with qtbot.waitExposed(view):
        view.show()
    return view


def pixel(view, name):
    return view.canvas.to_pixel(rect_of(view.canvas.atlas.resolve(name)[1]).center()).toPoint()


def in_view(view, name):
    return view.canvas.viewport().rect().contains(pixel(view, name))


def picture(view):
    return view.canvas.viewport().grab().toImage()


def has_colour(image, colour):
    return colour.rgb() in memoryview(
        image.convertToFormat(QImage.Format.Format_RGB32).bits().tobytes()
    ).cast("I")


def wheel(view, at, notches, modifier=Modifier.NoModifier):
    turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        QPointF(at), QPointF(at), QPoint(), turn, Qt.MouseButton.NoButton, modifier, phase, False
    )
    QApplication.sendEvent(view.canvas.viewport(), event)


def test_it_opens_at_the_input_at_full_size_and_fit_shows_all(view, qtbot):
    assert (view.canvas.zoom, in_view(view, "x"), in_view(view, "t60")) == (1, True, False)
    qtbot.keyClick(view.canvas, Key.Key_F)
    assert in_view(view, "x")
    assert in_view(view, "t60")


def test_a_click_selects_and_highlights_and_one_on_nothing_clears(view, qtbot):
    heard, accent = [], theme.colour(theme.Tone.NOTE)
    view.selected.connect(heard.append)
    qtbot.mouseClick(view.canvas.viewport(), LEFT, pos=pixel(view, "join"))
    assert has_colour(picture(view), accent)
    qtbot.mouseClick(view.canvas.viewport(), LEFT, pos=QPoint(5, 5))
    assert not has_colour(picture(view), accent)
    assert heard == ["join", ""]


def test_a_drag_and_the_wheel_pan_without_selecting(view, qtbot):
    start, surface = pixel(view, "join"), view.canvas.viewport()
    qtbot.mousePress(surface, LEFT, pos=start)
    qtbot.mouseMove(surface, start + QPoint(30, -90))
    qtbot.mouseRelease(surface, LEFT, pos=start + QPoint(30, -90))
    wheel(view, start, -1)
    assert (pixel(view, "join") - start, view.selection) == (QPoint(30, -210), "")


def test_zoom_keeps_what_is_under_the_pointer(view):
    at = pixel(view, "left")
    wheel(view, at, 3, Modifier.ControlModifier)
    assert view.canvas.zoom > 1.5
    assert (pixel(view, "left") - at).manhattanLength() <= 2


def test_keys_move_along_edges_and_rows(view, qtbot):
    def press(key):
        qtbot.keyClick(view.canvas, key)
        return shown_name(view.selection)

    assert [press(Key.Key_Down) for _ in range(3)] == ["x", "scale", "left"]
    assert "right" in (press(Key.Key_Left), press(Key.Key_Right))
    view.select("right")
    assert [press(key) for key in (Key.Key_Down, Key.Key_End, Key.Key_Up)] == ["join", "t60", "n59"]
    assert in_view(view, "n59")
    assert press(Key.Key_Escape) == ""


@pytest.mark.parametrize(
    ("query", "count", "first"),
    [
        ("tanh", "1 of 1", "right"),
        ("n5 relu", "1 of 11", "n5"),
        ("4x2", "1 of 62", HOSTILE),
        ("[2, 4] add", "1 of 1", "join"),
        ("float32 sigmoid", "1 of 1", "left"),
        ("Conv", "No matches", ""),
    ],
)
def test_find(view, query, count, first):
    view.open_find()
    view.find_bar.field.insert(query)
    assert (view.find_bar.count.text(), view.selection) == (count, first)


def test_enter_steps_through_matches_and_escape_closes(view, qtbot):
    view.open_find()
    view.find_bar.field.insert("relu")
    qtbot.keyClick(view.find_bar.field, Key.Key_Return, Modifier.ShiftModifier)
    assert (view.selection, view.find_bar.count.text(), in_view(view, "n59")) == ("n59", "60 of 60", True)
    qtbot.keyClick(view.find_bar.field, Key.Key_Escape)
    assert not view.find_bar.isVisible()


def test_a_folded_node_is_selected_at_its_reader(view):
    view.select("n50")
    assert view.select("k")
    assert (view.selection, in_view(view, "scale")) == ("k", True)
    assert not view.select("absent")


def test_a_new_scene_keeps_the_place_but_a_new_model_starts_afresh(view, tmp_path):
    view.select("n40")
    view.zoom_out()
    before = pixel(view, "n40")
    view.show_scene(network(tmp_path, first=25))
    assert (pixel(view, "n40"), view.selection) == (before, "n40")
    view.show_scene(network(tmp_path, first=41))
    assert (view.selection, in_view(view, "n41")) == ("", True)
    view.show_placeholder("Reading…")
    assert view.placeholder.isVisible()
    view.show_scene(network(tmp_path))
    assert (view.canvas.zoom, in_view(view, "x")) == (1, True)


def test_problems_and_changes_are_marked_and_told_as_plain_text(view):
    error = theme.colour(theme.Tone.ERROR)
    assert not has_colour(picture(view), error)
    view.show_problems([Diagnostic(code="c", summary="It is <i>wrong.", nodes=(HOSTILE, "absent"))])
    view.show_changes(Changes(removed={HOSTILE: "drop"}))
    assert has_colour(picture(view), error)
    at = pixel(view, HOSTILE)
    QApplication.sendEvent(view.canvas.viewport(), QHelpEvent(QHelpEvent.Type.ToolTip, at, at))
    tip = QTextDocument()
    tip.setHtml(QToolTip.text())
    assert tip.toPlainText().splitlines() == [
        "Transpose",
        HOSTILE,
        "It is <i>wrong.",
        "Removed by the rule drop.",
    ]
    view.zoom_to_fit()
    assert has_colour(picture(view), error)


def test_it_follows_the_scheme(view, qapp):
    light = picture(view).pixelColor(3, 3)
    theme.apply_scheme(theme.Scheme.DARK)
    qapp.processEvents()
    assert picture(view).pixelColor(3, 3).lightness() < 64 < light.lightness()


def test_an_empty_graph_takes_every_key(view, qtbot):
    view.show_scene(Scene())
    for key in (Key.Key_Down, Key.Key_Home, Key.Key_End, Key.Key_F, Key.Key_Minus):
        qtbot.keyClick(view.canvas, key)
    assert not picture(view).isNull()
    assert view.selection == ""


def test_pictures_hold_the_whole_graph(tmp_path):
    scene = network(tmp_path)
    save_image(scene, tmp_path / "graph.PNG")
    image = QImage(str(tmp_path / "graph.PNG"))
    assert (image.width(), image.height()) == (2 * scene.width, 2 * scene.height)
    assert image.pixelColor(2 * scene.boxes[-2].x + 8, 2 * scene.boxes[-2].y + 8) != image.pixelColor(1, 1)
    save_image(scene, tmp_path / "graph.svg")
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "graph.svg").getroot().itertext()}
    assert {HOSTILE, "n59", "float32 4×2"} <= texts


@pytest.mark.parametrize(("name", "code"), [("a.gif", "image.format"), ("no/a.png", "image.unwritable")])
def test_a_picture_that_cannot_be_saved_says_why(name, code, tmp_path):
    with pytest.raises(OmforgeError) as refusal:
        save_image(Scene(), tmp_path / name)
    assert refusal.value.problems[0].code == code
