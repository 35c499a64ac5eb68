import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QInputDialog, QMenu, QWidget

from omforge.settings.options import Settings
from omforge.views.scene import Graph
from omforge_gui.graph import weight_dialog
from tests.support.pane import Desk
from tests.support.scenes import layers, source_of

SOFTMAX = "/net/layer.9/attention/n2"


@pytest.fixture
def desk(qtbot, tmp_path):
    return Desk(qtbot).show(source_of(layers(12), tmp_path), soc_version="Ascend310P3")


def choose(desk, *labels):
    """From the selection's menu, opened by its key. Returns whether the entry was ticked."""
    QApplication.sendEvent(
        desk.canvas, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint())
    )
    desk.settle()
    opened = menu = next(menu for menu in desk.view.findChildren(QMenu) if menu.isVisible())
    for label in labels:
        action = next(action for action in menu.actions() if label in action.text().replace("&", ""))
        menu = action.menu()
    ticked = action.isChecked()
    action.trigger()
    opened.close()
    return ticked


def changes_by(desk, action):
    with desk.qtbot.waitSignal(desk.pane.remedied) as heard:
        action()
    return heard.args[0].changes


def test_a_selection_finds_its_counterpart_under_another_tab(desk):
    desk.go_to(SOFTMAX)
    desk.pane.tabs.setCurrentIndex(1)
    assert (desk.settle().pane.graph, desk.view.selection, desk.in_view(SOFTMAX)) == (
        Graph.PREPARED,
        SOFTMAX,
        True,
    )
    desk.pane.set_placeholder(Graph.PREPARED, "Choose a chip.")
    assert (desk.view.scene, desk.view.placeholder.text()) == (None, "Choose a chip.")


def test_compared_graphs_open_select_and_move_together(desk, qtbot):
    prepared = desk.pane.views[Graph.PREPARED]

    def are_level():
        return (desk.settle().pixel(SOFTMAX) - desk.pixel(SOFTMAX, prepared)).manhattanLength() <= 16

    desk.pane.compare.click()
    desk.go_to(SOFTMAX)
    assert (prepared.isVisible(), prepared.selection) == (True, SOFTMAX)
    qtbot.waitUntil(are_level)
    desk.canvas.zoom_to(1.5)
    desk.canvas.place(desk.canvas.area().topLeft(), QPointF(10, 40))
    assert (prepared.canvas.zoom, are_level()) == (1.5, True)


def test_a_rule_shows_its_own_changes_and_enter_steps_through_them(desk, qtbot):
    desk.pane.compare.click()
    desk.settle()
    rules = desk.pane.rules
    only_removes = rules.findItems("0", Qt.MatchFlag.MatchExactly, 3)
    rules.setCurrentItem(only_removes[1])
    assert desk.settle().view.selection == "/net/layer.0/attention/n3"
    qtbot.keyClick(rules, Qt.Key.Key_Return)
    assert desk.settle().view.selection == "/net/layer.1/attention/n3"
    desk.pane.compare.click()
    assert not desk.settle().view.sight.shading.marks
    assert not rules.isVisible()


def test_widening_hides_the_neighbours_until_one_is_called_back(desk, qtbot):
    form, reports, closed = panes = [QWidget(desk.pane) for _ in range(3)]
    for pane in panes:
        pane.setVisible(pane is not closed)
    desk.pane.widen.set_neighbours(*panes)
    desk.press(Qt.Key.Key_W)
    assert (form.isVisible(), reports.isVisible()) == (False, False)
    form.show()
    assert (desk.pane.widen.isChecked(), reports.isVisible(), closed.isVisible()) == (False, True, False)


@pytest.mark.parametrize(
    ("width", "before", "during"), [(700, False, True), (700, True, True), (1200, False, False)]
)
def test_compare_widens_a_narrow_pane_for_as_long_as_it_lasts(desk, width, before, during):
    pane = desk.pane
    pane.resize(width, 600)
    pane.widen.setChecked(before)
    pane.compare.click()
    assert pane.widen.isChecked() == during
    pane.compare.click()
    assert pane.widen.isChecked() == before


def test_turning_one_graph_turns_them_all_and_the_next_model(desk, qtbot, tmp_path):
    with qtbot.waitSignal(desk.pane.turned, check_params_cb=bool):
        desk.press(Qt.Key.Key_H)
    assert desk.pane.views[Graph.PREPARED].scene.horizontal
    desk.pane.start_afresh()
    assert desk.show(source_of(layers(2), tmp_path)).view.scene.horizontal


def test_every_rule_that_fired_says_what_it_does(qtbot, tmp_path):
    text = "g (float[2] x) => (float[2] y) { c = Constant<value_float=2.0>() t = Mul(x, c) y = Relu(t) }"
    desk = Desk(qtbot).show(source_of(text, tmp_path), soc_version="Ascend310P3", out_nodes=["t"])
    desk.pane.compare.click()
    said = {firing.rule: firing.summary for firing in desk.settle().view.sight.firings}
    assert {"cut", "lift-constant"} <= set(said)
    assert all(said.values())


def test_every_tab_that_is_offered_can_be_reached(desk, qapp):
    for graph in (Graph.PLAN, Graph.COMPILED, Graph.SOURCE):
        desk.pane.set_placeholder(graph, "Not yet.")
    qapp.processEvents()
    last = desk.pane.tabs.tabRect(3)
    assert last.width() > 40
    assert desk.pane.tabs.rect().contains(last.center())


def test_colouring_has_a_legend(desk):
    colours, before = desk.pane.colours, desk.canvas.grab().toImage()
    colours.activated.emit(colours.findText("Data type"))
    assert desk.settle().view.sight.shading.legend[0] == "float32"
    assert colours.currentText() == "Data type"
    assert desk.canvas.grab().toImage() != before


@pytest.mark.parametrize(
    ("label", "before", "after"),
    [
        ("an Output", {}, {"out_nodes": ("t9attention2",)}),
        ("an Input", {"out_nodes": ["t9attention2"]}, {"cut_inputs": ("t9attention2",), "out_nodes": ()}),
        ("Keep", {"keep_nodes": ["end"]}, {"keep_nodes": ("end", SOFTMAX)}),
        ("Keep", {"keep_nodes": [SOFTMAX]}, {"keep_nodes": ()}),
        ("fp32", {"fp16_nodes": [SOFTMAX]}, {"fp32_nodes": (SOFTMAX,), "fp16_nodes": ()}),
    ],
)
def test_the_menu_changes_settings(desk, label, before, after):
    desk.pane.set_settings(settings := Settings(**before))
    desk.go_to(SOFTMAX)
    changed = settings.updated(changes_by(desk, lambda: choose(desk, label)))
    assert {name: getattr(changed, name) for name in after} == after


@pytest.mark.parametrize(("typed", "expected"), [("0", {SOFTMAX: {"axis": "0"}}), (" ", {})])
def test_an_attribute_is_overridden_and_restored(desk, typed, expected):
    desk.pane.set_settings(Settings(node_attributes={SOFTMAX: {"axis": "1"}}))
    desk.go_to(SOFTMAX)
    choose(desk, "Override", "axis")
    dialog = desk.view.findChild(QInputDialog)
    assert dialog.textValue() == "1"
    dialog.setTextValue(typed)
    assert changes_by(desk, dialog.accept) == {"node_attributes": expected}


def test_a_weight_opens_from_the_inspector_and_saves(desk, qtbot, tmp_path, monkeypatch):
    desk.go_to("/net/layer.0/attention/n0")
    inspector = desk.pane.inspector
    inspector.show()
    at = inspector.cursorRect(inspector.document().find("values and")).center()
    qtbot.mouseClick(inspector.viewport(), Qt.MouseButton.LeftButton, pos=at)
    dialog = desk.settle().pane.weight_dialog
    assert (dialog.kind.text(), dialog.table.item(0, 3).text()) == ("float32 2×2", "4.0")
    assert (sum(dialog.histogram.counts), dialog.grab().isNull()) == (4, False)
    monkeypatch.setattr(weight_dialog, "ask_save_path", lambda parent, kind, name: tmp_path / name)
    dialog.save.click()
    desk.settle()
    assert (np.load(tmp_path / "w.npy").tolist(), dialog.note.text()) == (
        [[1, 2], [3, 4]],
        "Saved w.npy as float32.",
    )


def test_the_orientation_outlives_the_window(user, tmp_path):
    model = source_of(layers(1), tmp_path).path
    user.drop(model)
    user.settle()
    user.window.workspace.graphs.view.turn()
    user.settle()
    user.quit()
    user.start().drop(model)
    user.settle()
    assert user.window.workspace.graphs.view.scene.horizontal
