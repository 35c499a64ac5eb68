"""Settings on their way in, as text."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QTextOption
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.settings.dialects.files import read_settings_text
from omforge.settings.dialects.results import Imported
from omforge_gui import theme
from omforge_gui.dialogs import Dialog, resize_within_screen
from omforge_gui.form.widgets import Caption
from omforge_gui.panels.problems import ProblemList
from omforge_gui.session import importing
from omforge_gui.session.session import Session

_TYPING_PAUSE_MILLISECONDS = 200


class PasteDialog(Dialog):
    """Shows what the text means, with its faults and repairs, before anything is changed."""

    def __init__(self, parent: QWidget, session: Session, text: str) -> None:
        super().__init__(parent, "Paste an atc Command", "Import")
        resize_within_screen(self, 720, 520)
        self.imported: Imported | None = None
        self._session = session
        self.text = QPlainTextEdit(text, tabChangesFocus=True)
        self.text.setAccessibleName("Command or config")
        self.text.setFont(theme.monospace_font())
        self.text.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)  # or a flag parts from its dashes
        self.text.setPlaceholderText("atc --model=model.onnx --framework=5 --soc_version=…")
        self.found = Caption(tone=theme.Tone.TEXT)
        self.problems = ProblemList("Faults in the text, and their repairs, appear here.", linked=False)
        hint = "An atc command, a script or a MindSpore Lite config. It is read, and never run."
        self.body.addWidget(theme.Label(hint, wrap=True))
        self.body.addWidget(self.text, 2)
        self.body.addWidget(self.problems, 3)
        self.body.addWidget(self.found)
        pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        pause.timeout.connect(self._read)
        self.text.textChanged.connect(pause.start)
        for key in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(key), self).activated.connect(self.accept)
        self.confirm.setToolTip(QKeySequence("Ctrl+Return").toString(QKeySequence.SequenceFormat.NativeText))
        self.text.setFocus()
        self._read()

    def accept(self) -> None:
        self._read()
        if self.imported:
            super().accept()

    def _read(self) -> None:
        self.imported, text, session = None, self.text.toPlainText(), self._session
        problems: Sequence[Diagnostic] = ()
        found = "Nothing to import yet."
        if text.strip():
            try:
                folder = session.model.parent if session.model else Path.cwd()
                self.imported = read_settings_text(text, folder, session.model_name)
            except OmforgeError as error:
                problems = error.problems
            else:
                problems = importing.faults_of(session, self.imported)
                found = importing.outlook(session, self.imported)
        self.found.setText(theme.shortened(theme.one_line(found), 400))
        self.problems.show_problems(problems)
        self.confirm.setEnabled(self.imported is not None)
