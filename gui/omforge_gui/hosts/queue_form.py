"""What a queue is to build."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from omforge.chips.socs import all_chips
from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.options import Settings
from omforge.settings.queue_text import MOST_AT_ONCE, read_batch_sizes
from omforge.settings.typed_text import with_home
from omforge.views.builds import QueueOrder
from omforge_gui import theme

_PATH = Qt.ItemDataRole.UserRole


class QueueForm(QWidget):
    edited = Signal()

    def __init__(self, model: Path | None, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._start = model.parent if model else Path.home()
        self.models, self.chips = QListWidget(), QListWidget()
        self.models.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        for name in sorted(all_chips(), key=lambda name: name != settings.soc_version):
            chosen = Qt.CheckState.Checked if name == settings.soc_version else Qt.CheckState.Unchecked
            QListWidgetItem(name, self.chips).setCheckState(chosen)
        self.chips.setMinimumWidth(self.chips.sizeHintForColumn(0) + theme.WIDE)
        self.models.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.models.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.batch_sizes = QLineEdit(placeholderText="Such as 1, 4, 8. Empty keeps the shapes as set")
        self.at_once = QSpinBox(minimum=1, maximum=MOST_AT_ONCE)
        self.at_once.setToolTip("Builds that run at once share the host's kernel workers.")
        self.folder = QLineEdit(str(self._start / "builds"))
        self._lay_out()
        self.chips.itemChanged.connect(self.edited)
        for field in (self.batch_sizes, self.folder):
            field.textChanged.connect(self.edited)
        self.add_models([model] if model else [])

    def add_models(self, paths: list[Path]) -> None:
        for path in paths:
            if path not in self._models():
                item = QListWidgetItem(path.name, self.models)
                item.setData(_PATH, str(path))
                item.setToolTip(theme.tooltip(str(path)))
        self.edited.emit()

    def order(self) -> QueueOrder:
        """Raises SettingsError, which says what is lacking."""
        items = map(self.chips.item, range(self.chips.count()))
        chips = tuple(item.text() for item in items if item.checkState() is Qt.CheckState.Checked)
        folder = self.folder.text().strip()
        for given, request in (
            (self._models(), "Add a model."),
            (chips, "Tick a chip."),
            (folder, "Name a folder."),
        ):
            if not given:
                raise SettingsError(Diagnostic(code="queue.incomplete", summary=request))
        return QueueOrder(
            models=self._models(),
            chips=chips,
            batch_sizes=read_batch_sizes(self.batch_sizes.text()),
            settings=self._settings,
            folder=self._start / with_home(folder),
            at_once=self.at_once.value(),
        )

    def _models(self) -> tuple[Path, ...]:
        return tuple(Path(self.models.item(row).data(_PATH)) for row in range(self.models.count()))

    def _lay_out(self) -> None:
        buttons, place = QHBoxLayout(), QHBoxLayout()
        place.addWidget(self.folder)
        for row, text, act in (
            (buttons, "&Add…", self._browse_models),
            (buttons, "&Remove", self._remove_models),
            (place, "Br&owse…", self._browse_folder),
        ):
            row.addWidget(button := QPushButton(text, autoDefault=False))
            button.clicked.connect(act)
        models, chips = _titled("&Models", self.models), _titled("C&hips", self.chips)
        models.addLayout(buttons)
        folder_label = QLabel("&Folder")
        folder_label.setBuddy(self.folder)
        rows = QFormLayout()
        rows.setSpacing(theme.SNUG)
        rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.ExpandingFieldsGrow)
        rows.addRow("&Batch sizes", self.batch_sizes)
        rows.addRow("A&t once", self.at_once)
        rows.addRow(folder_label, place)
        columns = QHBoxLayout(self)
        columns.setContentsMargins(0, 0, 0, 0)
        columns.setSpacing(theme.LOOSE)
        columns.addLayout(models, 3)
        columns.addLayout(chips, 2)
        columns.addLayout(rows, 5)

    def _browse_models(self) -> None:
        chosen, _ = QFileDialog.getOpenFileNames(self, "Add Models", str(self._start), "ONNX models (*.onnx)")
        self.add_models(list(map(Path, chosen)))

    def _remove_models(self) -> None:
        for item in self.models.selectedItems():
            self.models.takeItem(self.models.row(item))
        self.edited.emit()

    def _browse_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Choose a Folder", str(self._start)):
            self.folder.setText(str(Path(chosen)))


def _titled(title: str, items: QListWidget) -> QVBoxLayout:
    label, column = QLabel(title), QVBoxLayout()
    label.setBuddy(items)
    column.setSpacing(theme.TIGHT)
    column.addWidget(label)
    column.addWidget(items)
    return column
