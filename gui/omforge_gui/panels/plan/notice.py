"""What stands in a page that has nothing to show."""

from PySide6.QtCore import Qt

from omforge_gui import theme


class Notice(theme.Label):
    def __init__(self, text: str = "") -> None:
        super().__init__(text, theme.Tone.MUTED, wrap=True)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setContentsMargins(theme.NORMAL, theme.SNUG, theme.NORMAL, theme.SNUG)
