"""Opens the editor that fits a file option."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtWidgets import QWidget

from omforge.diagnostics import SettingsError
from omforge.settings.aipp.target import target_of
from omforge.settings.input_shapes import resolve_shapes
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge.views.rules import Vocabulary
from omforge_gui.dialogs import warn
from omforge_gui.editors.file_dialog import FileDialog
from omforge_gui.editors.table_pane import TablePane


def create_editor(
    parent: QWidget | None,
    option: str,
    settings: Settings,
    summary: ModelSummary | None,
    vocabulary: Vocabulary,
) -> FileDialog:
    """Raises SettingsError if the file is there but cannot be read as text."""
    shapes = None
    with suppress(SettingsError):  # the settings form shows these; the editor does without the shapes
        shapes = resolve_shapes(settings, summary) if summary else None
    target, path = target_of(settings, summary, shapes), getattr(settings, option)
    if kind := SIDE_FILES.get(option):
        table = TablePane(kind, vocabulary.nodes, target.product)
        return FileDialog(parent, table, option=option, title=kind.title, path=path, file_name=kind.file_name)

    from omforge_gui.editors.aipp_pane import AippPane  # brings NumPy and Pillow

    title = "AIPP preprocessing"
    return FileDialog(parent, AippPane(target), option=option, title=title, path=path, file_name="aipp.cfg")


def edit_side_file(
    parent: QWidget | None,
    option: str,
    settings: Settings,
    summary: ModelSummary | None,
    vocabulary: Vocabulary,
) -> Path | None:
    """The file that was saved, or None if the user cancelled."""
    try:
        dialog = create_editor(parent, option, settings, summary, vocabulary)
    except SettingsError as error:
        warn(parent, "Cannot Edit the File", str(error))
        return None
    saved = dialog.path if dialog.exec() else None
    dialog.deleteLater()
    return saved
