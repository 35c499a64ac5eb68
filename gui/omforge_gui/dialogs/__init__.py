"""The window's few dialogs: where to export, and settings as text, in and out."""

import os
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.settings.dialects.files import read_settings_text
from omforge.settings.dialects.results import Imported
from omforge.settings.dialects.saving import save_text
from omforge_gui import theme
from omforge_gui.panels.problems import ProblemList
from omforge_gui.panels.text import TextView
from omforge_gui.session.dialects import DIALECTS
from omforge_gui.session.document import Choices
from omforge_gui.session.notices import counted

Button = QDialogButtonBox.StandardButton
_TYPING_PAUSE_MILLISECONDS = 200


class _Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.confirm = self.buttons.button(Button.Ok)
        self.confirm.setText(verb)
        self.body = QVBoxLayout()
        self.body.setSpacing(theme.SNUG)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[theme.LOOSE] * 4)
        column.setSpacing(theme.LOOSE)
        column.addLayout(self.body)
        column.addWidget(self.buttons)


class FolderDialog(_Dialog):
    """A platform's folder chooser cannot suggest a folder that does not exist yet."""

    def __init__(self, parent: QWidget, verb: str, suggestion: Path) -> None:
        super().__init__(parent, verb, verb)
        self._suggestion = suggestion
        self.path = QLineEdit(str(suggestion))
        self.path.setAccessibleName("Folder")
        self.path.setMinimumWidth(460)
        self.path.selectAll()
        self.path.textChanged.connect(lambda text: self.confirm.setEnabled(bool(text.strip())))
        browse = QPushButton("&Browse…", autoDefault=False)
        browse.clicked.connect(self._browse)
        row = QHBoxLayout()
        row.addWidget(self.path)
        row.addWidget(browse)
        hint = "Only the files of an earlier export are replaced."
        self.body.addWidget(theme.Label("Folder for the prepared model, build.sh and the report:"))
        self.body.addLayout(row)
        self.body.addWidget(theme.Label(hint, theme.Tone.MUTED))
        self.path.setFocus()

    @property
    def folder(self) -> Path:
        return self._suggestion.parent / os.path.expanduser(self.path.text().strip())  # noqa: PTH111 (Path would raise on ~nobody)

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Choose a Folder", str(self._suggestion.parent)):
            self.path.setText(str(Path(chosen)))


class PasteDialog(_Dialog):
    """Shows what the text means, with its faults and repairs, before anything is changed."""

    def __init__(self, parent: QWidget, model: Path | None, text: str) -> None:
        super().__init__(parent, "Paste an atc Command", "Import")
        self.resize(720, 520)
        self.imported: Imported | None = None
        self._folder, self._model_name = (model.parent, model.name) if model else (Path.cwd(), "")
        self.text = QPlainTextEdit(text, tabChangesFocus=True)
        self.text.setAccessibleName("Command or config")
        self.text.setFont(theme.monospace_font())
        self.text.setPlaceholderText("atc --model=model.onnx --framework=5 --soc_version=…")
        self.found = theme.ElidedLabel()
        self.problems = ProblemList("Faults in the text, and their repairs, appear here.", linked=False)
        hint = "An atc command, a script or a MindSpore Lite config. It is read, and never run."
        self.body.addWidget(theme.Label(hint, wrap=True))
        self.body.addWidget(self.text, 1)
        self.body.addWidget(self.found)
        self.body.addWidget(self.problems, 1)
        pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        pause.timeout.connect(self._read)
        self.text.textChanged.connect(pause.start)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.accept)
        self.text.setFocus()
        self._read()

    def accept(self) -> None:
        self._read()
        if self.imported:
            super().accept()

    def _read(self) -> None:
        self.imported, text = None, self.text.toPlainText()
        problems: Sequence[Diagnostic] = ()
        found = "Nothing to import yet."
        if text.strip():
            try:
                self.imported = read_settings_text(text, self._folder, self._model_name)
            except OmforgeError as error:
                problems = error.problems
            else:
                problems, names = self.imported.problems, self.imported.settings.changed()
                found = f"{counted(len(names), 'setting')}, in place of the present ones: {', '.join(names)}"
        self.found.setText(found)
        self.problems.show_problems(problems)
        self.confirm.setEnabled(self.imported is not None)


class DialectDialog(_Dialog):
    """The settings as another tool spells them, with what that spelling cannot carry."""

    def __init__(self, parent: QWidget, choices: Choices, suggestion: Path) -> None:
        super().__init__(parent, "Export Settings", "Save…")
        self.resize(720, 520)
        self.saved: Path | None = None
        self._choices, self._suggestion = choices, suggestion
        self.dialect = QComboBox()
        self.dialect.setAccessibleName("Format")
        self.dialect.addItems([dialect.title for dialect in DIALECTS])
        self.dialect.currentIndexChanged.connect(self._show)
        self.text = TextView("Settings as text")
        self.problems = ProblemList("This format carries every setting.", linked=False)
        copy = self.buttons.addButton("&Copy", QDialogButtonBox.ButtonRole.ActionRole)
        copy.clicked.connect(lambda: QApplication.clipboard().setText(self.text.toPlainText()))
        self.body.addWidget(self.dialect)
        self.body.addWidget(self.text, 3)
        self.body.addWidget(self.problems, 2)
        self._show()

    def accept(self) -> None:
        dialect = DIALECTS[self.dialect.currentIndex()]
        path = ask_save_path(self, dialect.title, self._suggestion.with_suffix(dialect.suffix))
        if path:
            try:
                save_text(path, dialect.write(self._choices, path.parent).text)
            except OmforgeError as error:
                self.problems.show_problems(error.problems)
            else:
                self.saved = path
                super().accept()

    def _show(self) -> None:
        exported = DIALECTS[self.dialect.currentIndex()].write(self._choices, self._suggestion.parent)
        self.text.setPlainText(exported.text)
        self.problems.show_problems(exported.problems)


def ask_save_path(parent: QWidget, kind: str, suggestion: Path, *other_suffixes: str) -> Path | None:
    patterns = " ".join(f"*{suffix}" for suffix in (suggestion.suffix, *other_suffixes))
    dialog = QFileDialog(parent, f"Save {kind}", str(suggestion), f"{kind} ({patterns})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # Added by the dialog, so that it asks before overwriting the file that is really written.
    dialog.setDefaultSuffix(suggestion.suffix)
    return Path(dialog.selectedFiles()[0]) if run_dialog(dialog) else None


def run_dialog(dialog: QDialog) -> bool:
    accepted = dialog.exec() == QDialog.DialogCode.Accepted
    dialog.deleteLater()
    return accepted
