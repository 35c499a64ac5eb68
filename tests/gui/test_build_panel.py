import pytest
from PySide6.QtCore import Qt

from omforge.views.build_results import BuildResults, FusionPass, Precheck, RefusedNode, Tuning
from omforge.views.comparison import Measure, NodeDifference, PlanComparison
from omforge_gui.panels.build import BuildPanel

COMPARISON = PlanComparison(
    case="Ascend310P3",
    totals=(Measure("Kernels", 10, 12), Measure("Memory", 3_000_000, 2_000_000, True), Measure("W", 5, None)),
    kernels=(Measure("Conv2D", 3, 3),),
    nodes=9,
    same_engine=8,
    differences=(NodeDifference("fused", "Mod", "AI Core", "AI CPU", ("mod",)),),
    caveats=(),
)
RESULTS = BuildResults(
    (FusionPass("Pad", False, 3, 1, 0),),
    Precheck(9, (RefusedNode("<b>x", "X", "No plugin.", ("x",)),)),
    (Tuning("Operator tuning", 10.5, 8.4, "25%", "tuning successful", 60, 2),),
)


@pytest.fixture
def panel(qtbot):
    panel = BuildPanel()
    qtbot.addWidget(panel)
    panel.show()
    panel.show_build(RESULTS, COMPARISON)
    return panel


def open_page(panel, title):
    panel.pages.setCurrentItem(panel.pages.findItems(title, Qt.MatchFlag.MatchStartsWith)[0])
    items = map(panel.table.topLevelItem, range(panel.table.topLevelItemCount()))
    return ["|".join(map(item.text, range(panel.table.columnCount()))) for item in items]


@pytest.mark.parametrize(
    ("title", "rows"),
    [
        ("Against", ["Kernels|10|12|+2", "Memory|3.0 MB|2.0 MB|−1.0 MB", "W|5|not stated|"]),
        ("Kernels", ["Conv2D|3|3|same"]),
        ("Precheck", ["<b>x|X|No plugin."]),
        ("Fusions", ["Pad|graph|3|1|0"]),
        ("Tuning", ["Operator tuning|tuning successful|10.500 ms|8.400 ms|25%|60 s|2"]),
    ],
)
def test_each_report_has_a_page(panel, title, rows):
    assert open_page(panel, title) == rows


def test_a_difference_leads_to_its_source_node(qtbot, panel):
    open_page(panel, "Differences")
    place = panel.table.visualItemRect(panel.table.topLevelItem(0)).topLeft()
    with qtbot.waitSignal(panel.node_chosen) as chosen:
        qtbot.mouseClick(panel.table.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert chosen.args == ["mod"]


def test_with_no_build_it_says_what_will_appear(panel):
    panel.show_build(BuildResults(), None)
    assert panel.caption.text().startswith("After a compile")
    assert not panel.table.isVisible()
