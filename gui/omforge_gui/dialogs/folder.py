"""Where to export."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QPushButton, QWidget

from omforge.settings.typed_text import with_home
from omforge_gui import theme
from omforge_gui.dialogs import Dialog


class FolderDialog(Dialog):
    """A platform's folder chooser cannot suggest a folder that does not exist yet."""

    def __init__(self, parent: QWidget, verb: str, suggestion: Path, sequel: str = "") -> None:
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
        if sequel:
            self.body.addWidget(theme.ElidedLabel(sequel))
        self.path.setFocus()

    @property
    def folder(self) -> Path:
        return self._suggestion.parent / with_home(self.path.text().strip())

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Choose a Folder", str(self._suggestion.parent)):
            self.path.setText(str(Path(chosen)))
