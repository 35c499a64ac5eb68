"""The commands that read or write files, with the questions that they must ask first."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from omforge.diagnostics import OmforgeError
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.dialects.project import save_project
from omforge.settings.dialects.results import Imported
from omforge.views.scene import Scene
from omforge_gui import preferences
from omforge_gui.dialogs import Answer, ask, ask_save_path, run_dialog
from omforge_gui.dialogs.dialect import DialectDialog
from omforge_gui.dialogs.paste import PasteDialog
from omforge_gui.graph.image import save_image
from omforge_gui.session import files, importing, notices
from omforge_gui.session.document import Choices, Document
from omforge_gui.session.notices import Notice
from omforge_gui.session.session import Session

_MODELS = "ONNX models (*.onnx)"
_SETTINGS = " ".join(f"*{suffix}" for suffix in (files.PROJECT_SUFFIX, *files.SETTINGS_SUFFIXES))


class FileCommands:
    def __init__(self, window: QWidget, session: Session) -> None:
        self._window, self._session = window, session

    def open_paths(self, paths: Iterable[Path]) -> None:
        """Settings go last, so that those dropped with a model apply to it."""
        for path in sorted((path.absolute() for path in paths), key=files.is_foreign_settings):
            if unreadable := files.why_name_is_unusable(path):
                self._session.tell(unreadable)
            elif files.is_foreign_settings(path):
                self._import(path)
            elif files.is_project(path):
                self._open_project(path)
            elif files.is_compiled(path):
                self._open_compiled(path)
            elif files.keeps_settings(self._session, path) or self.may_discard():
                self._remember(path)
                files.open_model(self._session, path)

    def open(self) -> None:
        kinds = f"Models and projects (*.onnx *{files.PROJECT_SUFFIX} *.om *.om2);;Dumps of atc (*.json)"
        if path := self._ask_open_path("Open", kinds):
            self.open_paths([path])

    def open_example(self) -> None:
        if self.may_discard():
            self._session.work.write_example(preferences.example_folder())

    def replace_model(self) -> None:
        if path := self._ask_open_path("Use These Settings for Another Model", _MODELS):
            self._remember(path)
            self._session.change(Choices(path, self._session.settings))

    def close(self) -> None:
        if self.may_discard():
            files.close(self._session)

    def save(self) -> bool:
        return self._save_to(self._session.document.project)

    def save_as(self) -> bool:
        return self._save_to(None)

    def may_discard(self) -> bool:
        finish_typing()
        if not self._session.document.modified:
            return True
        project = self._session.document.project
        question = f"Save the changes to {project.name}?" if project else "Save these settings as a project?"
        answers = {Answer.Save: "&Save" if project else "&Save…", Answer.Discard: "&Discard"}
        answer = ask(self._window, "Unsaved Settings", question, "They are lost otherwise.", answers)
        return self.save() if answer == Answer.Save else answer == Answer.Discard

    def import_settings(self) -> None:
        if path := self._ask_open_path("Import Settings", f"Projects, configs and scripts ({_SETTINGS})"):
            self._import(path)

    def paste_settings(self, text: str = "") -> None:
        copied = QApplication.clipboard().text()
        dialog = PasteDialog(self._window, self._session, text or (copied if "atc " in copied else ""))
        if run_dialog(dialog) and dialog.imported:
            self._take(dialog.imported)

    def export_settings(self) -> None:
        finish_typing()
        dialog = DialectDialog(self._window, self._session.document.choices, self.suggest(".cfg"))
        if run_dialog(dialog) and dialog.saved:
            self._session.tell(Notice(f"Saved {dialog.saved}.", folder=dialog.saved.parent))

    def save_graph(self, scene: Scene | None) -> None:
        if scene and (path := ask_save_path(self._window, "Image", self.suggest(".png"), ".svg")):
            with self._reporting("The image was not saved."):
                save_image(scene, path)
                self._session.tell(Notice(f"Saved {path}.", folder=path.parent))

    def suggest(self, ending: str) -> Path:
        """Beside the project or the model, unless that is out of sight, as a download cache is."""
        session = self._session
        origin = session.document.project or session.model or Path.home() / "settings"
        hidden = origin == session.example or any(part.startswith(".") for part in origin.parent.parts)
        return (Path.home() if hidden else origin.parent) / f"{origin.stem}{ending}"

    def _open_compiled(self, path: Path) -> None:
        if self.may_discard():
            self._remember(path)
            files.open_compiled(self._session, path)

    def _open_project(self, path: Path) -> None:
        if self.may_discard():
            with self._reporting(f"{path.name} was not opened."):
                imported = read_settings_file(path)
                self._remember(path)
                self._session.open(
                    Document(Choices(imported.model, imported.settings), path), imported.problems
                )

    def _import(self, path: Path) -> None:
        with self._reporting(f"Nothing was imported from {path.name}."):
            self._take(read_settings_file(path, self._session.model_name))

    def _take(self, imported: Imported) -> None:
        had_model = self._session.model is not None
        importing.import_settings(self._session, imported)
        if self._session.model and not had_model:
            self._remember(self._session.model)

    def _save_to(self, project: Path | None) -> bool:
        finish_typing()
        project = project or ask_save_path(self._window, "Project", self.suggest(files.PROJECT_SUFFIX))
        if project:
            with self._reporting("The project was not saved."):
                save_project(project, self._session.settings, self._session.model)
                self._session.document.saved_as(project)
                self._remember(project)
                self._session.tell(None)
                return True
        return False

    def _ask_open_path(self, title: str, kinds: str) -> Path | None:
        recent = preferences.recent_files()
        folder = recent[0].parent if recent else Path.cwd()
        chosen, _ = QFileDialog.getOpenFileName(self._window, title, str(folder), f"{kinds};;All files (*)")
        return Path(chosen) if chosen else None

    def _remember(self, path: Path) -> None:
        if os.access(path, os.R_OK):
            preferences.remember_file(path)

    @contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
        except OmforgeError as error:
            self._session.tell(notices.failure(what, error.problems))


def finish_typing() -> None:
    """A shortcut or a toolbar button does not move the focus, so the field being edited has not committed."""
    if focused := QApplication.focusWidget():
        focused.clearFocus()
        focused.setFocus()
