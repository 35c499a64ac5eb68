"""The stages of the latest run, with their real counts and times."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QProgressBar,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from omforge.views.builds import BuildEvent
from omforge.views.progress import ProgressEvent
from omforge_gui import theme
from omforge_gui.session.timeline import State, Step
from omforge_gui.theme import Tone
from omforge_gui.widgets.buttons import ButtonWhileEnabled

_STAGE, _PROGRESS, _TIME, _MESSAGE = range(4)
_ICONS = {
    State.RUNNING: ("progress-clock", Tone.NOTE),
    State.DONE: ("check", Tone.SUCCESS),
    State.FAILED: ("close", Tone.ERROR),
    State.CANCELLED: ("cancel", Tone.WARNING),
}


class ProgressPanel(QWidget):
    def __init__(self, *cancels: QAction) -> None:
        super().__init__()
        self.heading = theme.ElidedLabel()
        top = QHBoxLayout()
        top.addStrut(self.fontMetrics().height() + theme.NORMAL)  # room for a button, there or not
        top.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.SNUG, theme.TIGHT)
        top.addWidget(self.heading, 1)
        for action in cancels:
            top.addWidget(ButtonWhileEnabled(action))
        self.table = QTreeWidget(columnCount=4)
        self.table.setRootIsDecorated(False)
        self.table.setHeaderHidden(True)
        self.table.setAccessibleName("Stages")
        self.table.setFrameShape(QFrame.Shape.NoFrame)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for column, sample in enumerate(("MMMMemory and time", "100,000 of 100,000 MM", "M1000.0 s")):
            self.table.setColumnWidth(column, self.fontMetrics().horizontalAdvance(sample))
        column_layout = QVBoxLayout(self)
        column_layout.setContentsMargins(0, 0, 0, 0)
        column_layout.setSpacing(0)
        column_layout.addLayout(top)
        column_layout.addWidget(self.table)

    def showEvent(self, event: QShowEvent) -> None:
        self.table.scrollToBottom()

    def show_steps(self, steps: Sequence[Step]) -> None:
        while self.table.topLevelItemCount() > len(steps):
            self.table.takeTopLevelItem(len(steps))
        for index, step in enumerate(steps):
            item = self.table.topLevelItem(index)
            if item is None:
                item = QTreeWidgetItem(self.table)
                self.table.scrollToItem(item)
            self._show_step(item, step)

    def _show_step(self, item: QTreeWidgetItem, step: Step) -> None:
        event = step.event
        count = _count(event)
        item.setIcon(_STAGE, theme.icon(*_ICONS[step.state]))
        item.setText(_STAGE, event.stage.capitalize())
        item.setText(_PROGRESS, count if count and step.state is State.DONE else step.state)
        item.setText(_TIME, f"{step.seconds:.1f} s")
        message = event.status() if isinstance(event, BuildEvent) else event.message
        item.setText(_MESSAGE, f"   {message}")
        item.setToolTip(_MESSAGE, theme.tooltip(message))
        for column in (_PROGRESS, _TIME):
            item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        bar = self.table.itemWidget(item, _PROGRESS)
        if step.state is not State.RUNNING or not event.total:
            self.table.removeItemWidget(item, _PROGRESS)
            return
        if not isinstance(bar, QProgressBar):
            bar = QProgressBar(maximum=1000)
            bar.setAutoFillBackground(True)
            self.table.setItemWidget(item, _PROGRESS, bar)
        bar.setValue(1000 * event.done // event.total)  # counts of bytes outgrow the bar's integers
        bar.setFormat(count)


def _count(event: ProgressEvent) -> str:
    """Millions, as of the bytes that go to a host, are too long for the column."""
    if event.total >= 1_000_000:
        return f"{event.done / event.total:.0%}"
    return f"{event.done:,} of {event.total:,}" if event.total else ""
