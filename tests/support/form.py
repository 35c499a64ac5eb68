"""Using the settings form as a person does: with the mouse and the keyboard."""

from unittest.mock import patch

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QLabel, QPushButton, QTextEdit

from omforge.settings.checks import check_settings
from omforge.settings.options import OPTIONS, Settings
from omforge.views.rules import Vocabulary
from omforge_gui.form.settings_form import SettingsForm


class User:
    """Has a form open, and keeps and checks its settings as the window does."""

    def __init__(self, qtbot, summary=None, vocabulary=None, **options):
        self.summary, self.edits = summary, 0
        self.form = SettingsForm()
        qtbot.addWidget(self.form)
        self.form.resize(340, 640)
        self.form.set_model(summary, vocabulary or Vocabulary())
        self.load(Settings(**{"soc_version": "Ascend310P3"} | options))
        self.form.edited.connect(self._keep)
        with qtbot.waitActive(self.form):
            self.form.show()
            self.form.activateWindow()

    def load(self, settings):
        self.form.set_settings(settings)
        self._check(settings)

    def _keep(self, settings):
        self.edits += 1
        self._check(settings)

    def _check(self, settings):
        self.settings = settings
        self.form.show_problems(check_settings(settings, self.summary))

    @property
    def changed(self):
        """As text, and without the chip."""
        values = self.settings.changed()
        return {name: OPTIONS[name].text(values[name]) for name in values if name != "soc_version"}

    def control(self, option):
        return self.form.reveal(option).control

    def unfold(self, option):
        row = self.form.reveal(option)
        if row.messages.more.isVisible() and not row.messages.more.isChecked():
            click(row.messages.more)
        QApplication.processEvents()
        return row

    def reads(self, option):
        """All the text beside an option."""
        row = self.unfold(option)
        labels = [label.text() for label in row.findChildren(QLabel) if label.isVisible()]
        messages = [text.toPlainText() for text in row.findChildren(QTextEdit) if text.isVisible()]
        return " ".join(filter(None, labels + messages))

    def press(self, option, text):
        (button,) = [
            b for b in self.unfold(option).findChildren(QPushButton) if b.isVisible() and b.text() == text
        ]
        click(button)

    def browse(self, option, path):
        with (
            patch.object(QFileDialog, "getOpenFileName", return_value=(str(path), "")),
            patch.object(QFileDialog, "getExistingDirectory", return_value=str(path)),
        ):
            click(self.control(option).browse)

    def tick(self, option, name):
        view = self.control(option).list
        view.setCurrentItem(view.findItems(name, Qt.MatchFlag.MatchExactly)[0])
        QTest.keyClick(view, Qt.Key.Key_Space)


def click(button):
    QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))


def type_in(field, text, *, finish=True):
    field.setFocus()
    field.selectAll()
    QTest.keyClick(field, Qt.Key.Key_Delete)
    QTest.keyClicks(field, text)
    if finish:
        QTest.keyClick(field, Qt.Key.Key_Return)


def choose(combo, value):
    """By an item's value, or its text."""
    combo.showPopup()
    view = combo.view()
    view.setCurrentIndex(combo.model().index(max(combo.findData(value), combo.findText(value)), 0))
    window = combo.window()
    QTest.keyClick(view, Qt.Key.Key_Return)
    window.activateWindow()  # the offscreen platform does not, after a popup
    QApplication.processEvents()


def click_cell(grid, row, column):
    """Returns the editor that opens."""
    QApplication.processEvents()
    index = grid.model().index(row, column)
    grid.scrollTo(index)
    QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=grid.visualRect(index).center())
    return grid.indexWidget(index)


def fill(grid, row, *texts, column=0):
    for position, text in enumerate(texts, column):
        editor = click_cell(grid, row, position)
        QApplication.processEvents()
        if isinstance(editor, QComboBox):
            choose(editor, text)
        else:
            type_in(editor, text, finish=False)
            if popup := QApplication.activePopupWidget():
                popup.close()
            QTest.keyClick(editor, Qt.Key.Key_Return)
        QApplication.processEvents()


def enter_gears(user, option, *gears):
    editor = user.control(option)
    choose(editor.kind, option)
    for row, gear in enumerate(gears):
        fill(editor.grid, row, *gear.split(","))
