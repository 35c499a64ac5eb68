"""The host picker and the dialogs behind it, with the real worker."""

from contextlib import contextmanager

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox, QWidget

from omforge.diagnostics import Diagnostic
from omforge.model.example import write_example
from omforge.settings.hosts import THIS_COMPUTER, hosts_file, load_hosts, make_host, save_hosts
from omforge.settings.options import Settings
from omforge.settings.pending_builds import PendingBuild, pending_builds
from omforge_gui.hosts.board import ask_board
from omforge_gui.hosts.hosts_dialog import HostsDialog
from omforge_gui.hosts.pick_up import PickUpBar
from omforge_gui.hosts.picker import HostPicker
from omforge_gui.hosts.queue_dialog import QueueDialog
from omforge_gui.worker_client import WORKER_COMMAND
from tests.support.atc import replaying
from tests.support.hosts import build_host, only, survivors
from tests.support.window import PATIENCE

ATLAS = make_host(name="<b>atlas", kind="ssh", address="atlas.invalid")
SETTINGS = Settings(soc_version="Ascend310P3", verify=False)


@pytest.fixture
def machine(request, tmp_path, monkeypatch):
    with build_host(getattr(request, "param", "local"), tmp_path, monkeypatch) as machine:
        yield machine


@pytest.fixture
def parent(qtbot):
    qtbot.addWidget(widget := QWidget())
    return widget


@contextmanager
def answering(answer):
    def look():
        dialog = QApplication.activeModalWidget()
        try:
            answer(dialog)
        finally:
            if dialog.isVisible():
                dialog.reject()

    QTimer.singleShot(0, look)
    yield


def fill(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)


def summaries(dialog):
    return [row.problem.summary for row in dialog.problems.rows]


def rows(dialog):
    items = map(dialog.table.topLevelItem, range(dialog.table.topLevelItemCount()))
    return [tuple(item.text(column) for column in range(4)) for item in items]


def test_a_host_added_from_the_picker_is_chosen_saved_and_remembered(qtbot):
    qtbot.addWidget(picker := HostPicker(WORKER_COMMAND))
    assert (picker.host, picker.currentText()) == (THIS_COMPUTER, "This computer")

    def add(dialog):
        dialog.add.click()
        fill(qtbot, dialog.form.name, "atlas")
        dialog.confirm.click()
        assert "not set up correctly" in summaries(dialog)[0]
        fill(qtbot, dialog.form.address, "me@atlas.invalid")
        fill(qtbot, dialog.form.options, r'-i "C:\my keys\id"')
        dialog.confirm.click()

    with answering(add), qtbot.waitSignal(picker.changed):
        qtbot.keyClick(picker, Qt.Key.Key_End)
    assert (picker.currentText(), load_hosts()["atlas"].options) == ("atlas", ("-i", r"C:\my keys\id"))
    qtbot.addWidget(later := HostPicker(WORKER_COMMAND))
    assert later.host == picker.host


@pytest.mark.parametrize("saved", [False, True])
def test_a_removal_counts_only_once_saved(parent, saved):
    save_hosts([ATLAS])
    dialog = HostsDialog(parent, WORKER_COMMAND, ATLAS.name)
    dialog.remove.click()
    assert not dialog.remove.isEnabled()
    dialog.confirm.click() if saved else dialog.reject()
    assert (ATLAS.name in load_hosts()) != saved


def test_a_broken_file_is_shown_and_cannot_be_saved_over(parent):
    hosts_file().parent.mkdir(parents=True)
    hosts_file().write_bytes(b"[atlas")
    dialog = HostsDialog(parent, WORKER_COMMAND, "local")
    assert ("cannot be read" in summaries(dialog)[0], dialog.confirm.isEnabled()) == (True, False)


@only("ssh")
def test_the_check_shows_what_a_host_has_or_why_it_cannot_build(qtbot, machine, parent):
    dialog = HostsDialog(parent, WORKER_COMMAND, "ssh")

    def check():
        dialog.check.click()
        qtbot.waitUntil(dialog.check.isEnabled, timeout=PATIENCE)
        return " ".join(label.text() for label in dialog.findChildren(QLabel))

    assert "8.1.RC1" in check()
    fill(qtbot, dialog.form.cann, "/nowhere")
    assert "cannot build yet" in check()
    assert summaries(dialog) == ["atc was not found on ssh."]


def test_a_queue_shows_each_build_and_the_problem_of_one_that_fails(qtbot, machine, parent, tmp_path):
    dialog = QueueDialog(parent, WORKER_COMMAND, None, SETTINGS, machine.host)
    assert (dialog.start.isEnabled(), dialog.status.text()) == (False, "Add a model.")
    (tmp_path / "broken.onnx").write_bytes(b"no model")
    dialog.form.add_models([tmp_path / "broken.onnx", write_example(tmp_path)])
    fill(qtbot, dialog.form.folder, str(tmp_path / "out"))
    fill(qtbot, dialog.form.batch_sizes, "1, x")
    assert (dialog.start.isEnabled(), "not a whole number" in dialog.status.text()) == (False, True)
    fill(qtbot, dialog.form.batch_sizes, "1, 4")
    assert dialog.status.text().startswith("4 builds")
    dialog.start.click()
    qtbot.waitUntil(dialog.start.isEnabled, timeout=PATIENCE)
    assert [row[2:] for row in rows(dialog)] == [
        ("1", "Failed"),
        ("4", "Failed"),
        ("1", "Built"),
        ("4", "Built"),
    ]
    assert (dialog.status.text(), "broken.onnx" in summaries(dialog)[0]) == ("2 built, 2 failed", True)
    assert (tmp_path / "out/example_Ascend310P3_bs4/example.om").is_file()


@pytest.mark.parametrize(("machine", "stopped"), [("ssh", True), ("ssh", False)], indirect=["machine"])
def test_stop_ends_a_remote_queue_and_closing_leaves_it_running(qtbot, machine, parent, tmp_path, stopped):
    machine.install(replaying(gate=(gate := tmp_path / "gate")))
    dialog = QueueDialog(parent, WORKER_COMMAND, write_example(tmp_path), SETTINGS, machine.host)
    dialog.show()
    fill(qtbot, dialog.form.batch_sizes, "1 2")
    dialog.start.click()
    qtbot.waitUntil(
        lambda: gate.with_suffix(".pids").exists() and len(survivors(gate)) == 3, timeout=PATIENCE
    )
    if stopped:
        dialog.stop.click()
        qtbot.waitUntil(lambda: dialog.start.isEnabled() and not survivors(gate), timeout=PATIENCE)
        assert ([row[3] for row in rows(dialog)], pending_builds()) == (["Stopped", "Stopped"], [])
    else:
        with answering(lambda box: box.button(QMessageBox.StandardButton.Yes).click()):
            assert dialog.close()
        assert (len(survivors(gate)), len(pending_builds())) == (3, 1)


def test_builds_left_running_are_offered_one_by_one(qtbot, parent, tmp_path):
    save_hosts([ATLAS])
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        PendingBuild(str(tmp_path / name), ATLAS.name, name).remember()
    bar = PickUpBar()
    bar.setParent(parent)
    assert "1 more" in bar.text.text()
    bar.later.click()
    with qtbot.waitSignal(bar.chosen) as chosen:
        bar.pick_up.click()
    assert (chosen.args, bar.isHidden()) == ([tmp_path / "b", ATLAS], True)


@pytest.mark.parametrize(("choice", "cpu"), [(0, "aarch64"), (1, "x86_64"), (2, None)])
def test_the_board_is_asked_for_only_when_it_matters(parent, choice, cpu):
    assert ask_board(parent, SETTINGS, []) is SETTINGS

    def choose(dialog):
        assert not dialog.confirm.isEnabled()
        dialog.board.setCurrentIndex(choice)
        dialog.confirm.click()

    with answering(choose):
        assert ask_board(parent, SETTINGS, [Diagnostic(code="board.unknown", summary="")]).host_env_cpu == cpu
