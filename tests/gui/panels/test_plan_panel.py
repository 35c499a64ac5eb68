"""The Plan panel, under the user's mouse and keys."""

import csv

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from omforge.views.plan import Engine
from omforge.views.plan_sheet import ChipOutcome
from omforge.views.plan_text import CHIP_HEADINGS, TASK_HEADINGS
from omforge_gui.panels.plan.panel import PlanPanel
from tests.support.sheets import sheet_of, task, totals
from tests.support.window import saving_to

LEFT = Qt.MouseButton.LeftButton
TASKS = (
    task("first", 900, 100),
    task("<b>second</b>", 2000, 5_000_000, op="Mod", engine=Engine.AICPU),
    task("third", None, 300),
    task("fourth", 80, 200),
)
OUTCOMES = (
    ChipOutcome("Ascend310P3", totals(microseconds=900)),
    ChipOutcome("Ascend310B4", obstacle="It has no bfloat16."),
    ChipOutcome("Ascend910B3", totals(microseconds=80)),
)


@pytest.fixture
def panel(qtbot):
    panel = PlanPanel()
    qtbot.addWidget(panel)
    panel.resize(1000, 240)
    panel.show()
    panel.show_sheet(sheet_of(*TASKS, labels=("batch 1", "batch 8"), case=1))
    return panel


def turn_to(panel, title):
    panel.tabs.setCurrentIndex([panel.tabs.tabText(n) for n in range(panel.tabs.count())].index(title))
    QApplication.processEvents()


def column(table, index):
    return [table.model().index(row, index).data() for row in range(table.model().rowCount())]


def names(panel):
    return column(panel.kernels.table, TASK_HEADINGS.index("Name"))


def click_heading(qtbot, table, index):
    header = table.horizontalHeader()
    qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(index) + 12, 6))


def click_row(qtbot, table, row):
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center())


def test_the_summary_is_labelled_as_a_prediction(panel):
    text = " ".join(label.text() for label in panel.summary.findChildren(QLabel))
    assert "Estimated time 1.5 to 6 ms or more" in text
    assert "nothing here was compiled" in text
    assert "unofficial tables of 2022" in text


def test_times_sort_as_numbers_and_a_click_goes_to_the_kernel(panel, qtbot):
    turn_to(panel, "Kernels")
    table = panel.kernels.table
    for _ in range(2):
        click_heading(qtbot, table, TASK_HEADINGS.index("Estimated time"))
    assert names(panel) == ["<b>second</b>", "first", "fourth", "third"]
    chosen = []
    panel.kernel_chosen.connect(chosen.append)
    click_row(qtbot, table, 2)
    qtbot.keyClick(table, Qt.Key.Key_Up)
    click_heading(qtbot, table, 0)
    assert chosen == ["fourth", "first"]
    assert table.position == 0
    assert "&lt;b&gt;second" in table.model().index(1, 0).data(Qt.ItemDataRole.ToolTipRole)


def test_the_selection_follows_the_graph_without_an_echo(panel, qtbot):
    with qtbot.assertNotEmitted(panel.kernel_chosen):
        panel.select_kernel("third")
        assert panel.kernels.table.position == 2
        assert "third" in panel.memory.caption
        panel.select_kernel("")
    assert panel.kernels.table.position is None


def test_a_filter_finds_by_engine_or_says_that_nothing_matches(panel, qtbot):
    turn_to(panel, "Kernels")
    qtbot.keyClicks(panel.kernels.search, "ai cpu")
    assert names(panel) == ["<b>second</b>"]
    qtbot.keyClicks(panel.kernels.search, "x")
    assert panel.kernels.nothing.isVisible()


def test_a_large_plan_is_worded_only_where_it_is_seen(panel, monkeypatch):
    from omforge.views import plan_text

    worded, original = set(), plan_text.task_cells
    monkeypatch.setattr(plan_text, "task_cells", lambda sheet, at: worded.add(at) or original(sheet, at))
    panel.show_sheet(sheet_of(*(task(f"k{n}", n + 1) for n in range(10_000))))
    turn_to(panel, "Kernels")
    panel.kernels.table.sortByColumn(TASK_HEADINGS.index("Share"), Qt.SortOrder.DescendingOrder)
    panel.grab()
    assert panel.kernels.table.model().index(0, 0).data() == "10000"
    assert len(worded) < 200


def test_export_writes_every_kernel_or_says_why_not(panel, tmp_path, monkeypatch):
    for path in (tmp_path / "kernels.csv", tmp_path / "absent" / "kernels.csv"):
        saving_to(path, monkeypatch)
        panel.kernels.export.click()
    lines = (tmp_path / "kernels.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [row["operator"] for row in csv.DictReader(lines)] == ["Add", "Mod", "Add", "Add"]
    box = panel.findChild(QMessageBox)
    assert "cannot be saved" in box.text()
    box.close()


def test_the_chart_names_the_peak_and_leads_to_kernels(panel, qtbot):
    turn_to(panel, "Memory")
    chart, chosen = panel.memory, []
    panel.kernel_chosen.connect(chosen.append)
    assert chart.caption.startswith("Predicted peak: 5.0 MB live at kernel 2")
    plot, image = chart.plot_area().toRect(), chart.grab().toImage()
    filled = [
        image.pixelColor(plot.left() + plot.width() * (3 * n + 1) // 12, plot.top() + 8)
        != panel.palette().base().color()
        for n in range(4)
    ]
    assert filled == [False, True, False, False]
    qtbot.mouseClick(chart, LEFT, pos=QPoint(plot.right() - 5, plot.center().y()))
    qtbot.keyClick(chart, Qt.Key.Key_Left)
    assert chosen == ["fourth", "third"]


def test_gears_are_offered_only_where_there_are_several(panel, qtbot):
    with qtbot.waitSignal(panel.case_chosen) as chosen:
        qtbot.keyClick(panel.cases, Qt.Key.Key_Up)
    assert chosen.args == [0]
    panel.show_sheet(sheet_of(*TASKS))
    assert not panel.cases.isVisible()


def test_chips_are_compared_and_one_is_made_the_target(panel, qtbot):
    turn_to(panel, "Chips")
    chips = panel.chips
    with qtbot.waitSignal(panel.comparison_wanted) as wanted:
        chips.compare.click()
    assert wanted.args == [("Ascend310P3", "Ascend310B4", "Ascend910B3")]
    panel.show_comparison(OUTCOMES)
    click_heading(qtbot, chips.table, CHIP_HEADINGS.index("Estimated time"))
    assert column(chips.table, 1) == ["40 to 160 µs", "0.45 to 1.8 ms", "no plan"]
    assert not chips.target.isEnabled()
    click_row(qtbot, chips.table, 0)
    with qtbot.waitSignal(panel.chip_chosen) as chosen:
        chips.target.click()
    assert chosen.args == ["Ascend910B3"]
    panel.show_sheet(sheet_of(*TASKS, chip="Ascend910B3"))
    assert chips.table.isVisible()
    # Any other change of the settings makes it stale.
    panel.show_sheet(sheet_of(*TASKS[:2], chip="Ascend910B3"))
    assert not chips.table.isVisible()


@pytest.mark.parametrize("page", ["Summary", "Kernels", "Memory", "Chips"])
def test_an_empty_plan_and_no_plan_say_so(panel, page):
    panel.show_sheet(sheet_of())
    turn_to(panel, page)
    panel.grab()
    assert panel.kernels.nothing.text() == panel.memory.caption == "The model needs no kernel."
    panel.show_placeholder("Choose a chip.")
    assert [label.text() for label in panel.findChildren(QLabel) if label.isVisible()] == ["Choose a chip."]
