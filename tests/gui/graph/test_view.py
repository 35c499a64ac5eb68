from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QImage, QTextDocument, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.views.details import NodeDetails
from omforge.views.diagram import Diagram
from omforge.views.progress import ignore_progress
from omforge.views.scene import Graph, Scene, shown_name
from omforge.views.viewer import Look, Stop
from omforge_gui import theme
from omforge_gui.graph.image import save_image
from tests.support.pane import Desk
from tests.support.scenes import boxes_of, layers, source_of

Key, Modifier, LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton
HOSTILE = "<b>a&b"


def network(folder, first=0):
    tail = " ".join(f"[n{i}] t{i + 1} = Relu(t{i})" for i in range(first, 60))
    return source_of(
        f"""g (float[2,4] x) => (float[4,2] t60) {{
            [k] two = Constant<value_float=2.0>() [scale] s = Mul(x, two)
            [left] p = Sigmoid(s) [right] q = Tanh(s) [join] j = Add(p, q)
            ["{HOSTILE}"] t{first} = Transpose(j) {tail} }}""",
        folder,
    )


@pytest.fixture
def desk(qtbot, tmp_path):
    return Desk(qtbot).show(network(tmp_path))


@pytest.fixture
def stack(qtbot, tmp_path):
    return Desk(qtbot).show(source_of(layers(12), tmp_path))


def picture(desk):
    return desk.canvas.viewport().grab().toImage()


def has_colour(desk, tone):
    image = picture(desk).copy(0, 0, 700, 500).convertToFormat(QImage.Format.Format_RGB32)
    return theme.colour(tone).rgb() in memoryview(image.bits().tobytes()).cast("I")


def wheel(desk, at, notches, modifier=Modifier.NoModifier):
    turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        QPointF(at), QPointF(at), QPoint(), turn, Qt.MouseButton.NoButton, modifier, phase, False
    )
    QApplication.sendEvent(desk.canvas.viewport(), event)


def test_it_opens_at_the_input_at_full_size_and_fit_shows_all(desk):
    assert (desk.canvas.zoom, desk.in_view("x"), desk.in_view("t60")) == (1, True, False)
    assert desk.view.minimap.isVisible()
    desk.press(Key.Key_F)
    assert (desk.in_view("x"), desk.in_view("t60"), desk.view.minimap.isVisible()) == (True, True, False)


def test_it_opens_with_no_input_under_the_map(qtbot, tmp_path):
    tail = " ".join(f"t{i + 1} = Relu(t{i})" for i in range(30))
    names = ["attention_mask", "input_ids", "token_type_ids"]
    inputs = ", ".join(f"float[batch,sequence] {name}" for name in names)
    desk = Desk(qtbot).show(
        source_of(f"g ({inputs}) => (t30) {{ t0 = Sum({','.join(names)}) {tail} }}", tmp_path)
    )
    desk.pane.resize(round(desk.view.scene.width) + 20, 400)
    QApplication.processEvents()
    boxes = [box for box in boxes_of(desk.view.scene).values() if box.title in names]
    edges = [desk.canvas.to_pixel(QPointF(x, 0)).x() for box in boxes for x in (box.x, box.x + box.width)]
    assert 0 < min(edges) < max(edges) < desk.view.minimap.x()


def test_the_picture_stays_put_when_the_shapes_follow(qtbot, tmp_path):
    text = """g (float[N,1111,2222,3333] x) => (y) {
        [a] a = Relu(x) [b] b = Tanh(a) c = Neg(x) d = Abs(c) e = Exp(d) y = Sum(b, e, x) }"""
    desk = Desk(qtbot)
    desk.viewer.show_source(source_of(text, tmp_path), ignore_progress)
    before, width = desk.settle().canvas.landmarks(), desk.view.scene.width
    desk.viewer.infer_shapes(ignore_progress)
    middle = next(iter(before))
    assert (desk.settle().canvas.landmarks()[middle], desk.canvas.untouched) == (before[middle], True)
    assert desk.view.scene.width > width


def test_a_click_selects_and_highlights_and_one_on_nothing_clears(desk, qtbot):
    desk.click("join")
    assert has_colour(desk, theme.Tone.NOTE)
    assert desk.pane.inspector.toPlainText().startswith("Add\njoin")
    qtbot.mouseClick(desk.canvas.viewport(), LEFT, pos=QPoint(5, 5))
    assert not has_colour(desk.settle(), theme.Tone.NOTE)
    assert desk.pane.inspector.toPlainText().startswith("Model")


def test_a_drag_the_wheel_and_the_map_pan_without_selecting(desk, qtbot):
    start, surface, minimap = desk.pixel("join"), desk.canvas.viewport(), desk.view.minimap
    qtbot.mousePress(surface, LEFT, pos=start)
    qtbot.mouseMove(surface, start + QPoint(30, -90))
    qtbot.mouseRelease(surface, LEFT, pos=start + QPoint(30, -90))
    wheel(desk, start, -1)
    assert desk.pixel("join") - start == QPoint(30, -210)
    qtbot.mouseClick(minimap, LEFT, pos=QPoint(minimap.width() // 2, minimap.height() - 5))
    assert (desk.in_view("t60"), desk.settle().view.selection) == (True, "")


def test_a_narrow_view_opens_further_out(desk, qapp):
    desk.canvas.setFixedWidth(200)
    qapp.processEvents()
    assert 0.75 <= desk.canvas.zoom < 1
    assert desk.in_view("x")


def test_keys_zoom_about_the_selection(desk):
    desk.go_to("n5")
    desk.press(Key.Key_F)
    desk.press(Key.Key_0)
    assert (desk.canvas.zoom, desk.in_view("n5")) == (1, True)


def test_zoom_keeps_what_is_under_the_pointer(desk):
    at = desk.pixel("left")
    wheel(desk, at, 3, Modifier.ControlModifier)
    assert desk.canvas.zoom > 1.5
    assert (desk.pixel("left") - at).manhattanLength() <= 2


@pytest.mark.parametrize(
    ("turns", "on", "back", "sides"),
    [
        (0, Key.Key_Down, Key.Key_Up, (Key.Key_Left, Key.Key_Right)),
        (1, Key.Key_Right, Key.Key_Left, (Key.Key_Up, Key.Key_Down)),
    ],
    ids=["vertical", "horizontal"],
)
def test_keys_move_along_lines_and_across_them(desk, turns, on, back, sides):
    for _ in range(turns):
        desk.press(Key.Key_H)
    assert (desk.view.scene.width > desk.view.scene.height) == bool(turns)
    assert [shown_name(desk.press(key)) for key in (Key.Key_Home, on, on)] == ["x", "scale", "left"]
    assert "right" in map(desk.press, sides)
    assert [shown_name(desk.press(key)) for key in (on, Key.Key_End, back)] == ["join", "t60", "n59"]
    assert desk.in_view("n59")
    assert desk.press(Key.Key_Escape) == ""


def test_keys_pressed_before_the_worker_answers_all_count(desk, qtbot):
    for key in (Key.Key_Home, Key.Key_Down, Key.Key_Down):
        qtbot.keyClick(desk.canvas, key)
    assert len(desk.queries) == 1
    assert desk.press(Key.Key_Down) == "join"


def test_enter_steps_through_matches_and_escape_closes(desk, qtbot):
    bar = desk.view.find_bar
    desk.view.open_find()
    bar.field.insert("relu")
    qtbot.keyClick(bar.field, Key.Key_Return, Modifier.ShiftModifier)
    assert (desk.settle().view.selection, bar.count.text(), desk.in_view("n59")) == ("n59", "60 of 60", True)
    bar.field.insert("x")
    desk.settle()
    assert bar.count.text() == "No matches"
    qtbot.keyClick(bar.field, Key.Key_Escape)
    assert not bar.isVisible()


def test_a_block_opens_where_it_is_by_double_click_and_closes_by_keys(stack, qtbot):
    before, above = stack.titles, stack.pixel("layer.1")
    qtbot.mouseDClick(stack.canvas.viewport(), LEFT, pos=stack.pixel("layer.2"))
    qtbot.mouseRelease(stack.canvas.viewport(), LEFT)  # or Qt holds the button down in later tests
    assert stack.settle().titles.count("attention") == 1
    assert abs(stack.pixel("layer.1").y() - above.y()) < 20
    stack.press(Key.Key_Down)
    stack.press(Key.Key_Return)
    assert "Softmax" in stack.titles
    assert shown_name(stack.press(Key.Key_Backspace)) == "net/layer.2"
    stack.press(Key.Key_Return)
    assert stack.titles == before
    stack.press(Key.Key_E)
    assert stack.titles.count("Softmax") == 12


def test_a_layout_that_is_given_up_changes_nothing(stack, qtbot):
    before = stack.titles
    qtbot.keyClick(stack.canvas, Key.Key_E)
    qtbot.waitUntil(stack.view.status.isVisible)
    qtbot.keyClick(stack.canvas, Key.Key_Escape)
    assert [type(query) for query in stack.queries] == [Look, Stop]
    stack.settle().press(Key.Key_Home)
    assert (stack.titles, stack.view.status.isVisible()) == (before, False)


def test_a_rerun_keeps_the_place_and_the_open_blocks_but_a_new_model_starts_afresh(stack, tmp_path):
    name = "/net/layer.9/output/n2"
    stack.go_to(name)
    stack.view.zoom_out()
    before = stack.pixel(name)
    stack.show(source_of(layers(12, first=2), tmp_path))
    assert (stack.pixel(name), stack.view.selection) == (before, name)
    stack.pane.start_afresh()
    assert stack.view.placeholder.isVisible()
    stack.show(source_of(layers(12), tmp_path))
    assert (stack.canvas.zoom, stack.in_view("x"), "Tanh" in stack.titles) == (1, True, False)


def test_what_a_dead_worker_left_unanswered_is_asked_of_the_next(desk, tmp_path):
    desk.pane.go_to("k")
    desk.queries.clear()
    assert desk.show(network(tmp_path)).view.selection == "k"
    assert desk.in_view("scale")


def test_problems_are_marked_and_told_as_plain_text(desk):
    assert not has_colour(desk, theme.Tone.ERROR)
    desk.pane.show_problems([Diagnostic(code="c", summary="It is <i>wrong.", nodes=(HOSTILE, "absent"))])
    assert has_colour(desk.settle(), theme.Tone.ERROR)
    at = desk.pixel(HOSTILE)
    QApplication.sendEvent(desk.canvas.viewport(), QHelpEvent(QHelpEvent.Type.ToolTip, at, at))
    tip = QTextDocument()
    tip.setHtml(QToolTip.text())
    assert tip.toPlainText().splitlines() == ["Transpose", HOSTILE, "It is <i>wrong."]
    desk.view.zoom_to_fit()
    assert has_colour(desk, theme.Tone.ERROR)


def test_it_follows_the_scheme(desk, qapp):
    light = picture(desk).pixelColor(3, 3)
    theme.apply_scheme(theme.Scheme.DARK)
    qapp.processEvents()
    assert picture(desk).pixelColor(3, 3).lightness() < 64 < light.lightness()


def test_an_empty_graph_takes_every_key(qtbot):
    desk = Desk(qtbot)
    desk.viewer.show(Graph.SOURCE, Diagram([], lambda name: NodeDetails("Empty", name)), ignore_progress)
    for key in (Key.Key_Down, Key.Key_Home, Key.Key_End, Key.Key_F, Key.Key_Minus, Key.Key_Return, Key.Key_H):
        assert desk.press(key) == ""
    assert (picture(desk).isNull(), desk.view.status.text()) == (False, "")


def test_pictures_hold_the_whole_graph(desk, tmp_path):
    scene = desk.view.scene
    save_image(scene, tmp_path / "graph.PNG")
    image = QImage(str(tmp_path / "graph.PNG"))
    assert (image.width(), image.height()) == (2 * scene.width, 2 * scene.height)
    last = boxes_of(scene)["n59"]
    assert image.pixelColor(2 * last.x + 8, 2 * last.y + 8) != image.pixelColor(1, 1)
    save_image(scene, tmp_path / "graph.svg")
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "graph.svg").getroot().itertext()}
    assert {HOSTILE, "n59", "float32 4×2"} <= texts


@pytest.mark.parametrize(("name", "code"), [("a.gif", "image.format"), ("no/a.png", "image.unwritable")])
def test_a_picture_that_cannot_be_saved_says_why(name, code, tmp_path):
    with pytest.raises(OmforgeError) as refusal:
        save_image(Scene(), tmp_path / name)
    assert refusal.value.problems[0].code == code
