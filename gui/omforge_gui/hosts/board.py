"""Ask which machine will load a model with dynamic shapes, before hours go into building it for another."""

from collections.abc import Iterable

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings
from omforge.views.builds import BOARD_UNKNOWN
from omforge_gui import theme
from omforge_gui.dialogs import Dialog, run_dialog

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


class BoardDialog(Dialog):
    def __init__(self, parent: QWidget, why: str) -> None:
        super().__init__(parent, "Which Machine Will Run It?", "Continue")
        self.setMinimumWidth(460)
        self.board = QComboBox(placeholderText="Choose the board's system")
        self.board.addItems(list(_BOARDS))
        self.confirm.setEnabled(False)
        self.board.currentIndexChanged.connect(lambda: self.confirm.setEnabled(True))
        row = QFormLayout()
        row.addRow("&Runs on", self.board)
        text = f"{why} Such an .om loads only on the system and processor that it was built for."
        self.body.addWidget(theme.Label(text, wrap=True))
        self.body.addLayout(row)
        self.body.addWidget(theme.Label("'uname -m' on the board names its processor.", theme.Tone.MUTED))
        self.board.setFocus()
