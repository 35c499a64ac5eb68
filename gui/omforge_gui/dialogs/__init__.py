"""What the window's dialogs share: their frame, their questions and the choice of a file to save."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QVBoxLayout, QWidget

from omforge_gui import theme

Answer = QMessageBox.StandardButton


class Dialog(QDialog):
    """A `body` above two buttons: `confirm`, which reads as `verb`, and Cancel."""

    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        button = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(button.Ok | button.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.confirm = self.buttons.button(button.Ok)
        self.confirm.setText(verb)
        self.body = QVBoxLayout()
        self.body.setSpacing(theme.SNUG)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[theme.LOOSE] * 4)
        column.setSpacing(theme.LOOSE)
        column.addLayout(self.body)
        column.addWidget(self.buttons)


def resize_within_screen(dialog: QDialog, width: int, height: int) -> None:
    dialog.resize(QSize(width, height).boundedTo(dialog.screen().availableSize() * 0.88))


def ask(parent: QWidget, title: str, question: str, stakes: str, answers: dict[Answer, str]) -> Answer:
    """Before work is lost. Enter chooses Save if that is among the `answers`, and otherwise Cancel."""
    box = _message(parent, title, question)
    box.setInformativeText(stakes)
    for answer, verb in answers.items():
        box.addButton(answer).setText(verb)
    box.addButton(Answer.Cancel)
    box.setDefaultButton(Answer.Save if Answer.Save in answers else Answer.Cancel)
    chosen = Answer(box.exec())
    box.deleteLater()
    return chosen


def warn(parent: QWidget | None, title: str, text: str) -> None:
    box = _message(parent, title, text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _message(parent: QWidget | None, title: str, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, title, theme.shortened(text, 600), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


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
