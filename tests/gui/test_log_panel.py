import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from omforge_gui import theme
from omforge_gui.panels.log import LogPanel
from tests.support.window import saving_to

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def log(qtbot):
    panel = LogPanel()
    qtbot.addWidget(panel)
    panel.resize(700, 240)
    panel.show()
    return panel


def numbered(start, stop):
    return "".join(f"[INFO] line {number}.\n" for number in range(start, stop))


def counts(qtbot, log, text):
    qtbot.waitUntil(lambda: log.count.text() == text, timeout=30_000)


def shown(log):
    model = log.view.model()
    return [model.index(row, 1).data() for row in range(model.rowCount())]


def test_it_follows_the_end_until_the_user_scrolls_back(qtbot, log):
    bar = log.view.verticalScrollBar()
    log.add(numbered(0, 500))
    qtbot.waitUntil(lambda: bar.value() == bar.maximum() > 400)
    bar.setValue(7)
    log.add(numbered(500, 3000))
    qtbot.waitUntil(lambda: bar.maximum() > 2900)
    assert bar.value() == 7
    bar.setValue(bar.maximum())
    log.add(numbered(3000, 4000))
    qtbot.waitUntil(lambda: bar.value() == bar.maximum() > 3900)


def test_a_line_is_found_among_a_million_and_shown_in_its_place(qtbot, log):
    for start in range(0, 1_000_000, 50_000):
        log.add(numbered(start, start + 50_000))
    log.search.setText("LINE 777777.")
    counts(qtbot, log, "1 of 1,000,000 lines")
    qtbot.keyClick(log.search, Qt.Key.Key_Return)
    qtbot.keyClick(log.view, Qt.Key.Key_Escape)
    counts(qtbot, log, "1,000,000 lines")
    assert log.view.currentIndex().row() == 777_777
    assert log.view.rowAt(0) < 777_777 < log.view.rowAt(log.view.viewport().height() - 1)


def test_a_search_keeps_up_with_lines_that_arrive_in_pieces(qtbot, log):
    qtbot.keyClicks(log.search, "conv")
    log.add("other\n" * 1023 + "a Conv")
    counts(qtbot, log, "1 of 1,024 lines")
    log.add(" <b>ends</b>\r\nno\nco")
    counts(qtbot, log, "1 of 1,026 lines")
    log.add("nv 卷积")
    counts(qtbot, log, "2 of 1,026 lines")
    assert shown(log) == ["a Conv <b>ends</b>", "conv 卷积"]


def test_errors_and_warnings_can_be_shown_alone(qtbot, log):
    trouble = [
        "[ERROR] GE: bad",
        "..[WARNING] FE: odd",
        "E19999: Inner",
        "[PID: 7] now Slow_Op(W11001): Op x",
    ]
    log.add("\n".join(["[INFO] no ERROR here", *trouble, "ELEPHANT", ""]))
    log.trouble_only.click()
    counts(qtbot, log, "4 of 6 lines")
    assert shown(log) == trouble
    ink = log.view.model().index(0, 1).data(Qt.ItemDataRole.ForegroundRole)
    assert ink == theme.colour(theme.Tone.ERROR)


def test_lines_can_be_copied_and_the_whole_saved(qtbot, log, tmp_path, monkeypatch):
    text = numbered(0, 3000)
    log.add(text)
    counts(qtbot, log, "3,000 lines")
    log.view.selectRow(1023)
    qtbot.keyClick(log.view, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    qtbot.keyClick(log.view, Qt.Key.Key_C, CONTROL)
    assert QApplication.clipboard().text() == numbered(1023, 1025).strip()
    saving_to(tmp_path / "all", monkeypatch)
    log.save.click()
    assert (tmp_path / "all.log").read_text(encoding="utf-8") == text == log.text()


def test_an_endless_line_is_broken_up_and_loses_nothing(qtbot, log):
    for _ in range(10):
        log.add("." * 1000)
    counts(qtbot, log, "3 lines")
    assert "".join(shown(log)) == "." * 10_000


def test_canns_long_prefix_is_hidden_but_kept(qtbot, log):
    line = "[INFO] GE(30741,atc.bin):2025-12-09-16:10:22.539.141 [file.cc:52]30741 Run:it [works]\n"
    log.add(line)
    counts(qtbot, log, "1 line")
    assert (shown(log), log.text()) == (["[INFO] GE 16:10:22 Run:it [works]"], line)
