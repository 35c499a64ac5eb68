"""Ask which machine will load a model with dynamic shapes, before hours go into building it for another."""

from collections.abc import Iterable

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings
from omforge.views.builds import BOARD_UNKNOWN
from omforge_gui import theme
from omforge_gui.dialogs import run_dialog

Button = QDialogButtonBox.StandardButton
_BOARDS = {
    "Linux on aarch64 (Arm)": {"host_env_os": "linux", "host_env_cpu": "aarch64"},
    "Linux on x86_64": {"host_env_os": "linux", "host_env_cpu": "x86_64"},
    "The same as the build host": {},
}


def ask_board(parent: QWidget, settings: Settings, problems: Iterable[Diagnostic]) -> Settings | None:
    """None if the user cancels."""
    question = next((problem for problem in problems if problem.code == BOARD_UNKNOWN), None)
    if question is None:
        return settings
    dialog = BoardDialog(parent, question.cause)
    return settings.updated(_BOARDS[dialog.board.currentText()]) if run_dialog(dialog) else None


class BoardDialog(QDialog):
    def __init__(self, parent: QWidget, why: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Which Machine Will Run It?")
        self.setMinimumWidth(460)
        self.board = QComboBox(placeholderText="Choose the board's system")
        self.board.addItems(list(_BOARDS))
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.confirm = buttons.button(Button.Ok)
        self.confirm.setText("Continue")
        self.confirm.setEnabled(False)
        self.board.currentIndexChanged.connect(lambda: self.confirm.setEnabled(True))
        row = QFormLayout()
        row.addRow("&Runs on", self.board)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[theme.LOOSE] * 4)
        column.setSpacing(theme.NORMAL)
        text = f"{why} Such an .om loads only on the system and processor that it was built for."
        column.addWidget(theme.Label(text, wrap=True))
        column.addLayout(row)
        column.addWidget(theme.Label("'uname -m' on the board names its processor.", theme.Tone.MUTED))
        column.addWidget(buttons)
