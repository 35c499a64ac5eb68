import pytest
from PySide6.QtCore import Qt

from omforge.views.scene import Graph
from tests.support.forecasts import FAULTS


@pytest.fixture
def panel(user, tmp_path):
    user.open(FAULTS["variance"].save(tmp_path))
    return user.look_at("accuracy")


def shown_rows(table):
    model = table.model()
    return [
        [model.index(row, at).data() for at in range(model.columnCount())] for row in range(model.rowCount())
    ]


def test_a_fault_is_shown_mended_and_leads_to_its_node_until_the_forecast_is_off(user, panel, qtbot):
    assert panel.verdict.text().startswith("Mended, predicted on synthetic inputs")
    assert "at Mul square" in panel.plot.caption
    worst = shown_rows(panel.nodes)[0]
    assert (worst[0], worst[2]) == ("square", "first wrong, needs fp32")
    assert shown_rows(panel.outputs)[0][-1] == "wrong unless mended"

    qtbot.mouseClick(panel.plot, Qt.MouseButton.LeftButton, pos=panel.plot.point_of(2, 0.01).toPoint())
    qtbot.keyClick(panel.plot, Qt.Key.Key_Right)
    graphs = user.window.workspace.graphs
    user.wait(lambda: (graphs.graph, graphs.view.selection) == (Graph.PREPARED, "root"))

    user.edit(forecast=False)
    user.wait(lambda: panel.placeholder.isVisible() and "off" in panel.placeholder.text())


def test_with_a_chosen_precision_the_mend_is_one_click_away(user, panel):
    user.edit(precision_mode="force_fp16")
    user.wait(lambda: panel.verdict.text().startswith("Wrong results") and panel.mend.isVisible())
    user.press(panel, "Keep 3 nodes in fp32")
    user.wait(lambda: panel.verdict.text().startswith("Accurate") and panel.verdict.isVisible())
    assert user.settings.fp32_nodes == ("square", "mean", "root")
    assert not panel.mend.isVisible()


def test_modes_are_compared_on_demand_and_one_is_taken(user, panel, qtbot):
    panel.tabs.setCurrentIndex(3)
    user.press(panel, "Compare")
    user.wait(panel.modes.isVisible)
    rows = shown_rows(panel.modes)
    assert (rows[0][0], rows[0][-1], panel.use_mode.isEnabled()) == ("force_fp16", "wrong", False)
    right = next(at for at, row in enumerate(rows) if row[-1] == "right")
    centre = panel.modes.visualRect(panel.modes.model().index(right, 0)).center()
    qtbot.mouseClick(panel.modes.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    user.press(panel, "Use Mode")
    assert user.settings.precision_mode == rows[right][0]
