"""Controls for one value: a switch, a number, a choice, a line of text or a path."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFileDialog, QHBoxLayout, QPushButton

from omforge.settings.aipp.fields import AIPP_OPTION
from omforge.settings.declaration import Option
from omforge.settings.kinds.scalars import File, Folder, Integer, Place, Text
from omforge.settings.options import parse_option
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge_gui import theme
from omforge_gui.form.control import Control
from omforge_gui.form.widgets import Caption, ComboBox, LineEdit, SpinBox
from omforge_gui.widgets.buttons import IconButton


class _WithFallback(Control):
    """Shows what atc does without the flag while the option is unset, and unsets it at that value."""

    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self._fallback = (
            parse_option(option.name, option.atc.default)
            if option.atc and option.atc.default
            else option.default
        )

    @property
    def number(self) -> int:
        return int(self._fallback if self.value is None else self.value)

    def send_unless_default(self, value: int) -> None:
        self.send(None if value == self._fallback else value)


class SwitchControl(_WithFallback):
    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self.box = QCheckBox(option.label)
        self.box.setMinimumWidth(1)
        self.box.clicked.connect(self._store)
        self.add_field(self.box)

    def draw(self) -> None:
        self.box.setChecked(bool(self.number))

    def _store(self) -> None:
        self.send_unless_default(self.box.isChecked())


class NumberControl(_WithFallback):
    def __init__(self, option: Option, kind: Integer) -> None:
        super().__init__(option)
        self.spin = SpinBox(kind.low, kind.high)
        self.spin.valueChanged.connect(self.send_unless_default)
        self.add_field(self.spin)

    def draw(self) -> None:
        with QSignalBlocker(self.spin):
            self.spin.setValue(self.number)


class ChoiceControl(Control):
    def __init__(self, option: Option, values: Mapping[str, str]) -> None:
        super().__init__(option)
        self._values = values
        self._default = option.atc.default if option.atc else None
        self.combo, self._meaning = ComboBox(), Caption()
        if option.default is None:
            self.combo.addItem(f"Default ({self._text(self._default)})" if self._default else "Default", "")
        for value in values:
            self.combo.addItem(value, value)
        self.combo.activated.connect(self.store)
        self.add_field(self.combo)
        self.column.addWidget(self._meaning)

    def _text(self, value: str) -> str:
        """A bare number says nothing."""
        return f"{value}: {self._values[value]}" if value.isdecimal() else value

    def store(self) -> None:
        self.send(self.combo.currentData())

    def draw(self) -> None:
        self.combo.setCurrentIndex(self.combo.findData(self.option.text(self.value)))

    def draw_hints(self) -> None:
        for index, (value, meaning) in enumerate(self._values.items(), int(self.option.default is None)):
            self.combo.describe_item(
                index, self._text(value), meaning, self.context.why_unavailable(self.option.name, value)
            )
        chosen = self.combo.currentData() or ""
        self._meaning.setText("" if chosen.isdecimal() else self._values.get(chosen, ""))


class TextControl(Control):
    def __init__(self, option: Option, kind: Text) -> None:
        super().__init__(option)
        self.edit = LineEdit("None" if isinstance(kind, File) else kind.allowed)
        self.edit.committed.connect(self.store)
        if kind.suggestions:
            self.edit.complete(kind.suggestions)
        self.line = QHBoxLayout()
        self.line.setSpacing(theme.TIGHT)
        self.line.addWidget(self.edit)
        self.column.addLayout(self.line)
        self.stand_for_option(self.edit)

    def store(self, text: str) -> None:
        self.send(text)

    def draw(self) -> None:
        self.edit.show_text(self.option.text(self.value))

    def draw_hints(self) -> None:
        self.edit.setToolTip(theme.tooltip(self.option.text(self.value)))


class PlaceControl(TextControl):
    """A path may be picked, or typed, since it need not be on this machine."""

    def __init__(self, option: Option, kind: Place) -> None:
        super().__init__(option, kind)
        self.browse = IconButton("folder-open-outline", f"Browse: {option.label}")
        self.browse.clicked.connect(self._browse)
        self.line.addWidget(self.browse)

    def _browse(self) -> None:
        kind, title, start = self.option.kind, self.option.label, self.edit.text()
        if isinstance(kind, File):
            path = QFileDialog.getOpenFileName(
                self, title, start, f"{title} ({kind.patterns});;All files (*)"
            )[0]
        elif isinstance(kind, Folder):
            path = QFileDialog.getExistingDirectory(self, title, start)
        else:
            path = QFileDialog.getSaveFileName(self, title, start)[0].removesuffix(".om")
        if path:
            self.choose(Path(path))

    def choose(self, path: Path) -> None:
        self.edit.setText(str(path))
        self.store(str(path))


class FileControl(PlaceControl):
    def __init__(self, option: Option, kind: File) -> None:
        super().__init__(option, kind)
        self.open_editor = QPushButton("New…", self)
        self.open_editor.clicked.connect(self._edit_file)
        self.open_editor.setVisible(option.name in (AIPP_OPTION, *SIDE_FILES))
        self.line.addWidget(self.open_editor)

    def store(self, text: str) -> None:
        try:
            path = self.option.kind.read(text)
        except ValueError as error:
            self.refused.emit(self.option.name, str(error))
        else:
            self.send(path and Path(path).absolute())

    def draw_hints(self) -> None:
        super().draw_hints()
        self.open_editor.setText("Edit…" if self.value else "New…")
        self.open_editor.setAccessibleName(f"{self.open_editor.text()} {self.option.label}")

    def _edit_file(self) -> None:
        from omforge_gui.editors.open_editor import edit_side_file  # not needed to open the window

        context = self.context
        if path := edit_side_file(
            self.window(), self.option.name, context.effective, context.summary, context.vocabulary
        ):
            self.choose(path)
            self.file_saved.emit()


class SamplesControl(FileControl):
    """No platform's dialog chooses a file or a folder."""

    def __init__(self, option: Option, kind: File) -> None:
        super().__init__(option, kind)
        self.browse.setIcon(theme.icon("file-outline", theme.Tone.MUTED))
        self.browse_folder = IconButton("folder-open-outline", f"Browse for a folder: {option.label}")
        self.browse_folder.clicked.connect(self._browse_folder)
        self.line.addWidget(self.browse_folder)

    def _browse_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, self.option.label, self.edit.text()):
            self.choose(Path(path))
