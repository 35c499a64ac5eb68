"""Settings on their way out, as text."""

from pathlib import Path

from PySide6.QtWidgets import QApplication, QComboBox, QDialogButtonBox, QFormLayout, QWidget

from omforge.diagnostics import OmforgeError
from omforge.settings.dialects.saving import save_text
from omforge_gui.dialogs import Dialog, ask_save_path, resize_within_screen
from omforge_gui.panels.problems import ProblemList
from omforge_gui.panels.text import TextView
from omforge_gui.session.dialects import DIALECTS
from omforge_gui.session.document import Choices


class DialectDialog(Dialog):
    """The settings as another tool spells them, with what that spelling cannot carry."""

    def __init__(self, parent: QWidget, choices: Choices, suggestion: Path) -> None:
        super().__init__(parent, "Export Settings", "Save…")
        resize_within_screen(self, 720, 520)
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
        row = QFormLayout()
        row.addRow("&Format", self.dialect)
        self.body.addLayout(row)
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
