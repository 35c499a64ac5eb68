"""Export, compile, the queue and picking a build up, with the questions that they must ask first."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from omforge.diagnostics import Severity
from omforge.protocol import Compile, Export
from omforge.settings.hosts import Host
from omforge_gui.commands.files import finish_typing
from omforge_gui.dialogs import Answer, ask, run_dialog
from omforge_gui.dialogs.folder import FolderDialog
from omforge_gui.hosts.board import ask_board
from omforge_gui.session import notices
from omforge_gui.session.notices import Notice

if TYPE_CHECKING:
    from omforge_gui.hosts.queue_dialog import QueueDialog
    from omforge_gui.main_window import MainWindow


class BuildCommands:
    def __init__(self, window: "MainWindow", worker_command: tuple[str, ...]) -> None:
        self._window, self._session, self._worker_command = window, window.session, worker_command
        self.queue: QueueDialog | None = None

    def export(self) -> None:
        if self._is_ready("export") and (folder := self._ask_folder("Export")):
            self._session.export(folder)

    def compile(self) -> None:
        session = self._session
        if not self._is_ready("compile"):
            return
        sequel = f"atc then builds it for {session.settings.soc_version}, on {session.host.place}."
        with session.work.asking_about_compile():
            settings = ask_board(self._window, session.settings, session.problems)
            if settings and (folder := self._ask_folder("Compile", sequel)):
                session.edit(settings)
                session.export(folder, then_compile=True)

    def pick_up(self, folder: Path, host: Host) -> None:
        self._session.compiler.start(Compile(0, folder, None, host))

    def open_queue(self) -> None:
        from omforge_gui.hosts.queue_dialog import QueueDialog

        finish_typing()
        if self.queue is None:
            session = self._session
            self.queue = QueueDialog(
                self._window, self._worker_command, session.model, session.settings, session.host
            )
            self.queue.form.folder.setText(str(self._window.files.suggest("_builds")))
            self.queue.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            self.queue.finished.connect(self._forget_queue)
        self.queue.show()
        self.queue.activateWindow()

    def may_stop(self) -> bool:
        """A build on another host goes on without the window."""
        if self._session.compiler.ends_with_the_window or self._session.lane.holds(Export):
            work = "export" if self._session.lane.holds(Export) else "compile"
            question, stakes = f"Stop the {work} and quit?", "What it has done so far is lost."
            if (
                ask(self._window, "Still Running", question, stakes, {Answer.Yes: "&Stop and Quit"})
                != Answer.Yes
            ):
                return False
        return self.queue is None or self.queue.close()

    def _forget_queue(self) -> None:
        self.queue = None

    def _is_ready(self, verb: str) -> bool:
        finish_typing()
        self._session.check_files(settled=False)
        if blockers := self._session.export_blockers:
            self._session.tell(notices.failure(f"Not ready to {verb}.", blockers))
            self._window.workspace.reports.show_report("problems")
            if blockers[0].option:
                self._window.workspace.reveal(blockers[0].option)
        return not blockers

    def _ask_folder(self, verb: str, sequel: str = "") -> Path | None:
        session = self._session
        earlier = session.fitting_export
        suggestion = earlier.folder if earlier else self._window.files.suggest("_bundle")
        dialog = FolderDialog(self._window, verb, suggestion, sequel)
        if not run_dialog(dialog):
            return None
        folder, compiling = dialog.folder, session.compiler.job
        if compiling and compiling.folder.resolve() == folder.resolve():
            text = f"atc is compiling {folder}. Choose another folder, or cancel the compile."
            session.tell(Notice(text, Severity.ERROR))
            return None
        return folder
