"""What the file dialog needs from the table and from the AIPP form."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QWidget

from omforge.settings.side_files.text import Finding

ICON_SIZE = QSize(16, 16)


class Pane(QWidget):
    """Shows a file's text as controls. `edited` is emitted for the user's changes only."""

    edited = Signal()

    def load(self, text: str) -> None:
        """Raises UnreadableError, and then shows what it showed before."""
        raise NotImplementedError

    def text(self) -> str:
        raise NotImplementedError

    def findings(self) -> list[Finding]:
        raise NotImplementedError

    def can_save(self) -> bool:
        """False while the file is wrong in itself. One that only misfits this model can be saved."""
        raise NotImplementedError

    def reveal(self, finding: Finding) -> None:
        raise NotImplementedError
