"""A user at the real window, with the real worker behind it."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox, QPushButton

from omforge.views.scene import Graph
from omforge_gui.main_window import MainWindow
from omforge_gui.session.placeholders import for_graphs
from tests.support.bundles import contents
from tests.support.scenes import boxes_of

CHIP = "Ascend310P3"
PATIENCE = 40_000


class User:
    def __init__(self, qtbot, folder):
        self.qtbot = qtbot
        self._orders = folder / "orders"
        self._orders.mkdir(parents=True)
        script = Path(__file__).with_name("faulty_worker.py")
        self.worker_command = (sys.executable, "-P", str(script), str(self._orders))
        self.window = None

    def start(self):
        self.window = MainWindow(self.worker_command)
        self.window.show()
        return self

    def enlarge(self):
        """The screen of the tests is too small for all the panes at once."""
        self.window.showNormal()
        self.window.resize(1280, 720)

    def quit(self):
        go_on = (QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.Discard)
        answering = self.on_dialog(lambda box: next(filter(None, map(box.button, go_on))).click())
        assert self.window.close()
        answering.stop()
        self.window.deleteLater()

    def make_worker(self, order=None):
        """As it verifies: "linger", "hang", "crash", "raise", or behave."""
        for file in self._orders.iterdir():
            file.unlink()
        if order:
            (self._orders / order).touch()

    def wait(self, condition):
        def check():
            assert condition(), f"Status: {self.status}. Banner: {self.banner} Log: {self.log}"

        self.qtbot.waitUntil(check, timeout=PATIENCE)

    def settle(self):
        self.wait(lambda: not self.window.commands["cancel"].isEnabled())
        views = self.window.workspace.graphs.views.items()
        placeholders = defaultdict(str, for_graphs(self.window.session))  # such a graph gets no answers
        if self.window.worker.ready and not self.window.session.results.lost_by_worker:
            self.wait(lambda: not any(view.asking.busy and not placeholders[graph] for graph, view in views))

    def do(self, command, on_dialog=None):
        action = self.window.commands[command]
        assert action.isEnabled(), action.toolTip()
        answering = self.on_dialog(on_dialog or (lambda dialog: dialog.reject()))
        action.trigger()
        answering.stop()

    def on_dialog(self, answer):
        """Answers each modal dialog until the returned timer is stopped."""

        def look():
            if dialog := QApplication.activeModalWidget():
                try:
                    answer(dialog)
                except BaseException:
                    dialog.reject()
                    raise

        timer = QTimer(self.window, interval=5)
        timer.timeout.connect(look)
        timer.start()
        return timer

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(5, 5), *how))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(5, 5), *how))
        QApplication.processEvents()

    def open(self, model, **changes):
        """`verify=False` spares a test that is about something else the runs of the model."""
        self.drop(model)
        self.edit(**changes)
        self.choose_chip(CHIP)
        self.settle()

    def choose_chip(self, chip):
        picker = self.window.toolbar.chip
        picker.setCurrentIndex(picker.findText(chip))
        picker.textActivated.emit(picker.currentText())

    def choose_host(self, name):
        picker = self.window.toolbar.host
        picker.showPopup()
        picker.hidePopup()
        picker.activated.emit(picker.findData(name))

    def look_at(self, report):
        self.reports.show_report(report)
        return getattr(self.reports, report)

    def press(self, owner, text):
        next(button for button in owner.findChildren(QPushButton) if button.text() == text).click()

    def type_into(self, name, text):
        field = next(f for f in self.window.findChildren(QLineEdit) if f.accessibleName() == name)
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def edit(self, **changes):
        self.window.workspace.form.edited.emit(self.settings.updated(changes))

    def export(self, folder, command="export"):
        def answer(dialog):
            dialog.path.setText(str(folder))
            dialog.confirm.click()

        self.do(command, answer)

    @property
    def settings(self):
        return self.window.session.settings

    @property
    def status(self):
        return self.window.status_line.text.text()

    @property
    def banner(self):
        return self.window.banner.text.text()

    @property
    def graphs(self):
        return self.window.workspace.graphs

    @property
    def reports(self):
        return self.window.workspace.reports

    @property
    def log(self):
        return self.reports.log.text()

    @property
    def command(self):
        return self.reports.command.text.toPlainText()

    @property
    def problems(self):
        return {row.problem.code: row for row in self.reports.problems.rows}

    def scene(self, graph=Graph.PREPARED):
        return self.window.workspace.graphs.views[graph].scene

    def operators(self, graph=Graph.PREPARED):
        scene = self.scene(graph)
        return [box.title for box in boxes_of(scene).values()] if scene else []


def save_to(path):
    def answer(dialog):
        if isinstance(dialog, QFileDialog):
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

    return answer


def saving_to(path, monkeypatch):
    """Every save dialog gets this name, without being shown."""

    def choose(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        return QFileDialog.DialogCode.Accepted

    monkeypatch.setattr(QFileDialog, "exec", choose)


def convert(model, folder, *flags):
    """A fresh `omforge convert`, in a process of its own."""
    command = [sys.executable, "-m", "omforge.cli", "convert", model, "-o", folder, "--compile", "never"]
    result = subprocess.run([*command, *flags], capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, result.stderr
    return contents(folder)
