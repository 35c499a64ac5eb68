"""The window: wires the session to its workers and to the widgets that show it."""

import traceback
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QMainWindow, QStackedLayout, QVBoxLayout, QWidget

from omforge.diagnostics import Severity
from omforge.protocol import BuildProgressed, Reply
from omforge_gui import preferences, theme
from omforge_gui.commands.menus import fill_menus
from omforge_gui.frame.bars import StatusLine, Toolbar
from omforge_gui.frame.tab_order import step_focus
from omforge_gui.frame.welcome import Welcome
from omforge_gui.hosts.pick_up import PickUpBar
from omforge_gui.mirror import Mirror
from omforge_gui.panels.banner import Banner
from omforge_gui.session.notices import Notice
from omforge_gui.session.session import Session
from omforge_gui.worker_client import WORKER_COMMAND, WorkerClient

if TYPE_CHECKING:
    from omforge_gui.commands.builds import BuildCommands
    from omforge_gui.commands.files import FileCommands
    from omforge_gui.frame.workspace import Workspace

# How often files are looked at, and a running stage's time is shown afresh.
_TICK_MILLISECONDS = 300
# Ending a build takes a call to its host.
_MILLISECONDS_TO_END_A_BUILD = 60_000
_FIRST_SIZE = QSize(1440, 900)
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class MainWindow(QMainWindow):
    def __init__(self, worker_command: tuple[str, ...] = WORKER_COMMAND) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        theme.apply_scheme(preferences.scheme())
        self.worker = WorkerClient(self, worker_command)
        self._compile_worker = WorkerClient(self, worker_command, _MILLISECONDS_TO_END_A_BUILD)
        self.mirror = Mirror()
        self.session = Session(self.worker, self._compile_worker, self.mirror.refresh, preferences.chip())
        self._worker_command = worker_command
        self.commands = fill_menus(self)
        self._lay_out()
        self._connect_workers()
        self._ticker = QTimer(self, interval=_TICK_MILLISECONDS)
        self._ticker.timeout.connect(self._tick)
        self._ticker.start()
        self.mirror.refresh()
        self.worker.start()
        QTimer.singleShot(_TICK_MILLISECONDS, self, lambda: (self.workspace, self.files))

    @cached_property
    def workspace(self) -> "Workspace":
        """Built once the empty window is on screen, while the user looks for a file."""
        from omforge_gui.frame.workspace import Workspace

        workspace = Workspace(self.session, self.mirror, self.commands)
        workspace.chip_wanted.connect(self.toolbar.choose_chip)
        self._pages.addWidget(workspace)
        return workspace

    @cached_property
    def files(self) -> "FileCommands":
        from omforge_gui.commands.files import FileCommands

        return FileCommands(self, self.session)

    @cached_property
    def builds(self) -> "BuildCommands":
        from omforge_gui.commands.builds import BuildCommands

        return BuildCommands(self, self._worker_command)

    @property
    def has_work(self) -> bool:
        session, document = self.session, self.session.document
        shown = session.model or session.shows_only_a_build or session.lane.jobs
        return bool(shown or document.project or document.modified or session.problems)

    @property
    def panes(self) -> list[QWidget]:
        """In the order of reading."""
        middle = self.workspace.panes if self.has_work else [self.welcome]
        return [self.toolbar, *middle, self.pick_up, self.banner, self.status_line]

    def report_fault(self, _kind: object, error: BaseException, _stack: object) -> None:
        """For `sys.excepthook`: a window has no terminal to print to."""
        text = f"omforge ran into a fault of its own: {error!r}. Please report it, with the text of the Log."
        self.banner.show_notice(Notice(text, Severity.ERROR, command="log"))
        self._log("".join(traceback.format_exception(error)))

    def _lay_out(self) -> None:
        self.toolbar = Toolbar(self.session, self.mirror, self.commands, self._worker_command)
        self.addToolBar(self.toolbar)
        self.status_line = StatusLine(self.session, self.mirror, self.commands)
        self.setStatusBar(self.status_line)
        self.banner = Banner(self.commands)
        self.banner.dismissed.connect(self.banner.hide)
        self.banner.dismissed.connect(lambda: self.session.tell(None))
        self.pick_up = PickUpBar()
        self.pick_up.chosen.connect(lambda folder, host: self.builds.pick_up(folder, host))
        self.welcome = Welcome(self.commands)
        self.welcome.file_chosen.connect(lambda path: self.files.open_paths([path]))
        self._pages = QStackedLayout()
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(centre := QWidget())
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(self._pages, 1)
        column.addWidget(self.pick_up)
        column.addWidget(self.banner)  # below, where it moves nothing from under the pointer
        if not self.restoreGeometry(preferences.layout("window")):
            self._take_first_size()
        self.mirror.bind(lambda: self.session.notice, self.banner.show_notice)
        self.mirror.bind(lambda: self.session.compiler.is_busy, self._offer_pick_up)
        self.mirror.bind(lambda: self.has_work, self._show_page)
        self.mirror.bind(lambda: self.session.document.project or self.session.subject, self._show_title)
        self.mirror.bind(lambda: self.session.document.modified, self.setWindowModified)

    def _take_first_size(self) -> None:
        self.resize((self.screen().availableSize() * 0.9).boundedTo(_FIRST_SIZE))
        if self.width() < _FIRST_SIZE.width():
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def _connect_workers(self) -> None:
        self.worker.replied.connect(self.session.work.receive)
        self.worker.died.connect(self.session.work.worker_died)
        self._compile_worker.replied.connect(self._hear_compiler)
        self._compile_worker.died.connect(self.session.compiler.worker_died)
        for worker in (self.worker, self._compile_worker):
            worker.logged.connect(self._log)

    def _show_page(self, has_work: bool) -> None:
        self._pages.setCurrentWidget(self.workspace if has_work else self.welcome)
        if not has_work:
            self.welcome.show_recent(preferences.recent_files())
            self.welcome.setFocus()

    def _show_title(self, file: Path | None) -> None:
        name = theme.one_line(file.name).replace("[*]", "[*][*]") if file else ""  # doubled, it is itself
        self.setWindowTitle(f"{name}[*] – omforge" if name else "omforge[*]")

    def _offer_pick_up(self, is_compiling: bool) -> None:
        if is_compiling:
            self.pick_up.hide()
        else:
            self.pick_up.refresh()

    def _hear_compiler(self, reply: Reply) -> None:
        if isinstance(reply, BuildProgressed):
            self._log(reply.event.log)
        self.session.compiler.receive(reply)

    def _log(self, text: str) -> None:
        if text:
            self.workspace.reports.log.add(text)

    def _tick(self) -> None:
        self.session.check_files()
        if self.session.lane.jobs or self.session.compiler.job:
            self.mirror.refresh()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return step_focus(self.panes, forward=forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.banner.dismissed.emit()
        elif event.key() in _ENTER and isinstance(button := self.focusWidget(), QAbstractButton):
            button.click()  # Qt does this only in dialogs
        super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _local_files(event.mimeData()) or (event.mimeData().hasText() and not event.mimeData().hasUrls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        # Later, since a question asked now would freeze the program that the drag came from.
        if paths := _local_files(event.mimeData()):
            QTimer.singleShot(0, self, partial(self.files.open_paths, paths))
        else:
            QTimer.singleShot(0, self, partial(self.files.paste_settings, event.mimeData().text()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self.builds.may_stop() and self.files.may_discard()):
            event.ignore()
            return
        preferences.remember_layout("window", self.saveGeometry())
        self._ticker.stop()
        self.worker.stop()
        self._compile_worker.stop()


def _local_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
