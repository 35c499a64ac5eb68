"""The frame round every editor: controls and text as two views of one file, its problems, and saving."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QIODevice, QSaveFile, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from omforge.diagnostics import SettingsError
from omforge.settings.side_files.text import Finding, UnreadableError, read_text, worst_first
from omforge_gui import preferences, theme
from omforge_gui.dialogs import Answer, ask, ask_save_path, resize_within_screen
from omforge_gui.editors.pane import ICON_SIZE, Pane

Button = QDialogButtonBox.StandardButton

_TYPING_PAUSE_MS = 300
_TALL_SCREEN = 640


class FileDialog(QDialog):
    """Once accepted, `path` is the file that was saved. Raises SettingsError for a file that is not text."""

    def __init__(
        self,
        parent: QWidget | None,
        pane: Pane,
        *,
        option: str,
        title: str,
        path: Path | None,
        file_name: str,
    ) -> None:
        self._on_disk = _stored_text(path, option)
        super().__init__(parent)
        self.path, self.pane, self._option, self._file_name = path, pane, option, file_name
        self._title = title
        self._unreadable: Finding | None = None
        self._shown: list[Finding] = []
        self.setWindowTitle(f"{title}[*]")
        self._build()
        self.source.setPlainText(pane.text() if self._on_disk is None else self._on_disk)
        self._read_source()
        self._first_text = self.source.toPlainText()
        pane.edited.connect(self._write_source)
        self.source.textChanged.connect(self._source_typed)
        resize_within_screen(self, self.sizeHint().width(), self.sizeHint().height())
        self.restoreGeometry(preferences.layout(option))

    def _build(self) -> None:
        self.source = QPlainTextEdit(tabChangesFocus=True)
        self.source.setAccessibleName("The file's text")
        self.source.setFont(theme.monospace_font())
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._read_source)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.pane, self.pane.windowTitle())
        self.tabs.addTab(self.source, "Te&xt")
        self.tabs.currentChanged.connect(self._finish_typing)

        self.problems = QListWidget()
        self.problems.setWordWrap(True)
        self.problems.setIconSize(ICON_SIZE)
        self.problems.setSpacing(theme.TIGHT // 2)
        self.problems.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.problems.setAccessibleName("Problems")
        self.problems.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        lines = 5 if self.screen().availableSize().height() >= _TALL_SCREEN else 2
        self.problems.setFixedHeight(lines * self.fontMetrics().lineSpacing() + theme.NORMAL)
        self.problems.itemClicked.connect(self._reveal)
        self.problems.itemActivated.connect(self._reveal)

        self.status = theme.ElidedLabel(tone=theme.Tone.MUTED)
        buttons = QDialogButtonBox(Button.Save | Button.Cancel)
        self.save = buttons.button(Button.Save)
        save_as = buttons.addButton("Save &As…", QDialogButtonBox.ButtonRole.ActionRole)
        save_as.setVisible(self.path is not None)
        save_as.clicked.connect(lambda: self._save(None))
        buttons.accepted.connect(lambda: self._save(self.path))
        buttons.rejected.connect(self.reject)
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save.click)

        footer = QHBoxLayout()
        footer.addWidget(self.status, 1)
        footer.addWidget(buttons)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(*[theme.NORMAL] * 4)
        layout.setSpacing(theme.SNUG)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.problems)
        layout.addLayout(footer)

    def _source_typed(self) -> None:
        self.setWindowModified(self.source.toPlainText() != self._first_text)
        self._pause.start()

    def _finish_typing(self) -> None:
        if self._pause.isActive():
            self._read_source()

    def _read_source(self) -> None:
        self._pause.stop()
        try:
            self.pane.load(self.source.toPlainText())
            self._unreadable = None
        except UnreadableError as error:
            found = error.finding
            self._unreadable = replace(found, summary=f"Line {found.line or 1}: {found.summary}")
            self.tabs.setCurrentWidget(self.source)
        self.tabs.setTabEnabled(0, self._unreadable is None)
        self.tabs.setTabToolTip(0, "Mend the text first." if self._unreadable else "")
        self._show_problems()

    def _write_source(self) -> None:
        self.source.setPlainText(self.pane.text())
        self._pause.stop()
        self._show_problems()

    def _show_problems(self) -> None:
        self._shown = [self._unreadable] if self._unreadable else worst_first(self.pane.findings())
        self.problems.clear()
        for finding in self._shown:
            QListWidgetItem(
                theme.status_icon(finding.severity), f"{finding.severity.title()}: {finding}", self.problems
            )
        if not self._shown:
            QListWidgetItem(theme.status_icon(theme.Tone.SUCCESS), "No problems.", self.problems)
        self.status.set_tone(theme.Tone.MUTED)
        self.status.setText(str(self.path) if self.path else "A new file: Save asks where to put it.")

    def _show_not_saved(self, reason: str) -> None:
        self.status.set_tone(theme.Tone.ERROR)
        self.status.setText(f"Not saved: {reason}")

    def _reveal(self, item: QListWidgetItem) -> None:
        if self._unreadable:
            line = self.source.document().findBlockByNumber(max(self._unreadable.line - 1, 0))
            self.source.setTextCursor(QTextCursor(line))
            self.source.setFocus()
        elif self._shown:
            finding = self._shown[self.problems.row(item)]
            self.tabs.setCurrentIndex(0)
            self.pane.reveal(finding)

    def _commit_input(self) -> None:
        """A cell or a number that is being typed is taken when it loses the focus."""
        self.problems.setFocus()
        self._finish_typing()

    def _save(self, path: Path | None) -> None:
        self._commit_input()
        if self._unreadable or not self.pane.can_save():
            self._show_not_saved("mend the errors above first.")
            return
        untouched = path is not None and self._on_disk is not None and not self.isWindowModified()
        if path is None:
            path = self._ask_where()
        elif not untouched and not self._may_overwrite(path):
            return
        if path is not None and (untouched or self._write(path)):
            self.path = path
            self.accept()

    def _ask_where(self) -> Path | None:
        beside_model = next(iter(preferences.recent_files()), Path()).parent
        return ask_save_path(self, self._title, self.path or beside_model / self._file_name)

    def _may_overwrite(self, path: Path) -> bool:
        try:
            if _stored_text(path, self._option) in (self._on_disk, None):
                return True
        except SettingsError:
            pass  # it was readable when it was opened, so it has changed
        question, stakes = "Replace the file?", "Another program has changed it, and those changes are lost."
        return ask(self, "Save", question, stakes, {Answer.Yes: "&Replace"}) == Answer.Yes

    def _write(self, path: Path) -> bool:
        file = QSaveFile(str(path))
        if file.open(QIODevice.OpenModeFlag.WriteOnly):
            file.write(self.source.toPlainText().encode("utf-8"))
            if file.commit():
                return True
        self._show_not_saved(f"{file.errorString()}. Choose another place.")
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter commits a cell or a number; it must not also close the dialog."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def reject(self) -> None:
        self._commit_input()
        if self.isWindowModified():
            question, stakes = "Discard your changes?", "They have not been saved."
            if ask(self, "Close", question, stakes, {Answer.Discard: "&Discard"}) != Answer.Discard:
                return
        super().reject()

    def done(self, result: int) -> None:
        preferences.remember_layout(self._option, self.saveGeometry())
        super().done(result)


def _stored_text(path: Path | None, option: str) -> str | None:
    return read_text(path, option) if path and path.exists() else None
