"""Build models for several chips and batch sizes, while the main window stays free."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.protocol import QueueChanged, Reply, RunQueue
from omforge.settings.hosts import Host, HostKind
from omforge.settings.options import Settings
from omforge.settings.typed_text import counted
from omforge.views.builds import QueueEntry, QueueState
from omforge_gui import theme
from omforge_gui.dialogs import Answer, ask, resize_within_screen
from omforge_gui.hosts.errand import Errand
from omforge_gui.hosts.queue_form import QueueForm
from omforge_gui.panels.problems import ProblemList

Role = QDialogButtonBox.ButtonRole
_COLUMNS = {"Model": 190, "Chip": 130, "Batch": 60, "State": 110, "Detail": 0}
_STATE, _DETAIL = 3, 4


class QueueDialog(QDialog):
    """Every build has `settings` but for its chip and batch size."""

    def __init__(
        self,
        parent: QWidget,
        worker_command: tuple[str, ...],
        model: Path | None,
        settings: Settings,
        host: Host,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Queue on {theme.shortened(host.place, 60)}")
        resize_within_screen(self, 940, 640)
        self._host = host
        self._entries: dict[Path, QueueEntry] = {}
        self._items: dict[Path, QTreeWidgetItem] = {}
        self._errand = Errand(self, worker_command)
        self._errand.replied.connect(self._hear)
        self._errand.ended.connect(self._ended)
        self.form = QueueForm(model, settings)
        self.form.edited.connect(self._count)
        self._lay_out()
        self._count()

    def reject(self) -> None:
        """Closing comes here too, and is refused if this returns with the dialog still open."""
        if self._errand.job:
            local = self._host.kind is HostKind.LOCAL
            running = "are stopped" if local else "continue on their host, and can be picked up"
            stakes = f"Builds that are running {running}. Those that wait are dropped."
            if ask(self, "Still Running", "Close the queue?", stakes, {Answer.Yes: "C&lose"}) != Answer.Yes:
                return
        self._errand.leave()
        super().reject()

    def _lay_out(self) -> None:
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setAccessibleName("Builds")
        self.table.setHeaderLabels(list(_COLUMNS))
        for index, width in enumerate(_COLUMNS.values()):
            self.table.setColumnWidth(index, width)
        self.table.currentItemChanged.connect(self._show_current)
        self.table.itemActivated.connect(self._open_current)
        empty = "Start lists the builds above. Select one to see its problems, or open it to see its folder."
        self.problems = ProblemList(empty, linked=False)
        self.status = theme.ElidedLabel()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.start = buttons.addButton("&Start", Role.AcceptRole)
        self.start.clicked.connect(self._start)
        self.stop = buttons.addButton("Sto&p", Role.ActionRole)
        self.stop.clicked.connect(self._errand.cancel)
        foot = QHBoxLayout()
        foot.addWidget(self.status, 1)
        foot.addWidget(buttons)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[theme.LOOSE] * 4)
        column.setSpacing(theme.NORMAL)
        column.addWidget(self.form, 3)
        column.addWidget(self.table, 4)
        column.addWidget(self.problems, 2)
        column.addLayout(foot)

    def _count(self) -> None:
        try:
            order = self.form.order()
        except SettingsError as error:
            self._show_status(str(error), can_start=False)
        else:
            builds = counted(order.size, "build")
            self._show_status(f"{builds} on {self._host.place}, with the window's other settings.")

    def _show_status(self, text: str, *, can_start: bool = True) -> None:
        running = self._errand.job is not None
        self.status.setText(text)
        self.form.setEnabled(not running)
        self.start.setEnabled(can_start and not running)
        self.stop.setEnabled(running)

    def _start(self) -> None:
        self._entries, self._items = {}, {}
        self.table.clear()
        self._errand.start(RunQueue(0, self.form.order(), self._host))
        self._show_status("Starting…")

    def _hear(self, reply: Reply) -> None:
        if isinstance(reply, QueueChanged):
            self._show_entry(reply.entry)
            self._show_tally()

    def _ended(self, problems: Sequence[Diagnostic]) -> None:
        for entry in list(self._entries.values()):
            if entry.state in (QueueState.WAITING, QueueState.RUNNING):
                self._show_entry(replace(entry, state=QueueState.STOPPED, detail=""))
        self._show_tally()
        if problems:
            self.problems.show_problems(problems)

    def _show_tally(self) -> None:
        counts = Counter(entry.state for entry in self._entries.values())
        tally = ", ".join(f"{counts[state]} {state}" for state in QueueState if counts[state])
        self._show_status(tally or "Nothing was built.")

    def _show_entry(self, entry: QueueEntry) -> None:
        before, self._entries[entry.folder] = self._entries.get(entry.folder), entry
        if before is None:
            texts = [entry.model.name, entry.chip, str(entry.batch_size or "")]
            self._items[entry.folder] = QTreeWidgetItem(self.table, texts)
        item = self._items[entry.folder]
        item.setIcon(_STATE, _icon(entry))
        item.setText(_STATE, entry.state.capitalize())
        item.setText(_DETAIL, entry.detail)
        item.setToolTip(_DETAIL, theme.tooltip(f"{entry.detail}\n{entry.folder}".strip()))
        if entry.state is QueueState.FAILED and self.table.currentItem() is None:
            self.table.setCurrentItem(item)
        elif item is self.table.currentItem() and before and before.problems != entry.problems:
            self._show_current()

    def _current(self) -> QueueEntry | None:
        row = self.table.currentIndex().row()
        return list(self._entries.values())[row] if 0 <= row < len(self._entries) else None

    def _show_current(self) -> None:
        self.problems.show_problems(entry.problems if (entry := self._current()) else ())

    def _open_current(self) -> None:
        if entry := self._current():
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(entry.folder)))


def _icon(entry: QueueEntry) -> QIcon:
    if entry.state is QueueState.BUILT:
        warned = any(problem.severity is Severity.WARNING for problem in entry.problems)
        return theme.status_icon(Severity.WARNING if warned else theme.Tone.SUCCESS)
    if entry.state is QueueState.FAILED:
        return theme.status_icon(Severity.ERROR)
    names = {QueueState.RUNNING: "progress-clock", QueueState.STOPPED: "stop-circle-outline"}
    return theme.icon(names.get(entry.state, "dots-horizontal"), theme.Tone.MUTED)
