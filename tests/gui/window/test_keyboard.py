from itertools import groupby

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from omforge.model.example import write_example
from omforge.settings.declaration import Group
from omforge_gui import theme

with_a_forecast = pytest.mark.parametrize("window", [True], indirect=True, ids=["forecast"])


@pytest.fixture
def window(request, user, qtbot, tmp_path):
    user.enlarge()
    user.open(write_example(tmp_path), verify=getattr(request, "param", False))
    user.window.activateWindow()
    qtbot.waitUntil(user.window.isActiveWindow)
    user.window.toolbar.chip.setFocus()
    return user.window


def round_of(qtbot, key):
    start, stops = QApplication.focusWidget(), []
    while start not in stops and len(stops) < 200:
        qtbot.keyClick(QApplication.focusWidget(), key)
        stops.append(QApplication.focusWidget())
    return [stop for stop, _ in groupby(stops)]  # the inspector keeps the focus through its links


@with_a_forecast
def test_tab_goes_round_every_pane_in_the_order_of_reading(window, user, qtbot):
    form = window.workspace.form
    for group in (Group.RUNTIME, Group.PRECISION):  # built in another order than they are read
        form.sections[group].set_open(True)
    for report in ("problems", "plan", "accuracy", "log"):
        user.look_at(report)
        QApplication.processEvents()
        window.toolbar.chip.setFocus()
        stops = round_of(qtbot, Qt.Key.Key_Tab)
        assert len(stops) == len(set(stops))
        assert round_of(qtbot, Qt.Key.Key_Backtab)[:-1] == stops[-2::-1]
        panes = [next(pane for pane in window.panes if pane.isAncestorOf(stop)) for stop in stops]
        assert list(dict.fromkeys(panes)) == [window.toolbar, *window.workspace.panes]
    names = [stop.accessibleName() for stop in stops]
    assert names.index("Search settings") < names.index("Precision mode") < names.index("Device")


def test_tab_into_the_settings_scrolls_to_where_it_lands(window, user, qtbot):
    window.workspace.form.sections[Group.PRECISION].set_open(True)
    user.graphs.tabs.setFocus()
    QApplication.processEvents()
    qtbot.keyClick(user.graphs.tabs, Qt.Key.Key_Backtab)
    assert window.workspace.form.isAncestorOf(QApplication.focusWidget())
    assert not QApplication.focusWidget().visibleRegion().isEmpty()


def test_f6_goes_from_pane_to_pane(window, user):
    for pane in window.workspace.panes:
        user.do("next_pane")
        assert pane.isAncestorOf(QApplication.focusWidget())


def test_enter_in_the_search_goes_to_the_setting_of_that_name(window, user):
    user.type_into("Search settings", "aipp")
    assert QApplication.focusWidget().accessibleName() == "AIPP file"


@with_a_forecast
def test_the_focus_stays_in_problems_when_its_button_has_done_its_work(window, user):
    row = next(row for row in user.look_at("problems").rows if row.problem.remedy)
    button = next(one for one in row.findChildren(QPushButton) if one.text() == row.problem.remedy.label)
    button.setFocus()
    user.qtbot.keyClick(button, Qt.Key.Key_Return)
    user.settle()
    assert row.problem.remedy.changes.keys() <= user.settings.changed().keys()
    assert QApplication.focusWidget() is user.reports.problems


def ringed_share(widget):
    """How much of the left edge of a pane has the colour of the focus."""
    image, ink = widget.grab().toImage(), theme.colour(theme.Tone.NOTE)
    return sum(image.pixelColor(0, y) == ink for y in range(image.height())) / image.height()


def test_a_pane_without_a_frame_is_ringed_while_the_keyboard_is_in_it(window, user, qtbot):
    canvas, problems = user.graphs.view.canvas, user.look_at("problems")
    user.do("source")
    assert (ringed_share(canvas) > 0.9, ringed_share(problems)) == (True, 0)
    user.do("problems")
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
    user.do("inspector_pane")
    QApplication.processEvents()
    assert (ringed_share(canvas), ringed_share(problems) > 0.9) == (0, True)
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.LeftButton, pos=canvas.mapTo(window, QPoint(5, 5)))
    assert (canvas.hasFocus(), ringed_share(canvas)) == (True, 0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_shortcut_to_a_report_marks_its_tab_plainly(window, user, scheme):
    def marked_rows():
        image, ink = user.reports.tabBar().grab().toImage(), theme.colour(theme.Tone.NOTE)
        columns = range(*(getattr(user.reports.tabBar().tabRect(1), end)() for end in ("left", "right")))
        return sum(any(image.pixelColor(x, y) == ink for x in columns) for y in range(image.height()))

    user.do(scheme)
    user.look_at("progress")
    unfocused = marked_rows()
    user.do("progress")
    assert marked_rows() > unfocused + 10
