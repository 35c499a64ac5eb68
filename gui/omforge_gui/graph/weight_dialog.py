"""One weight: its statistics, its histogram and its values, a page at a time."""

import math
import re
from pathlib import Path

from PySide6.QtCore import QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from omforge.views.scene import shape_text
from omforge.views.weights import (
    PAGE_VALUES,
    PageRead,
    ReadPage,
    SaveWeight,
    Weigh,
    Weighed,
    WeightId,
    WeightReply,
)
from omforge_gui import theme
from omforge_gui.dialogs import ask_save_path

Align = Qt.AlignmentFlag
_COLUMNS = 8


class Histogram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.counts: tuple[int, ...] = ()
        self.ends = (0.0, 0.0)
        self.setMinimumSize(260, 130)
        self.setAccessibleName("Histogram")

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.counts:
            return
        floor, step = self.height() - self.fontMetrics().height() - 2, self.width() / len(self.counts)
        with QPainter(self) as painter:
            for index, count in enumerate(self.counts):
                # A lone outlier is what breaks half precision, so it must show.
                height = max(floor * count / max(self.counts), 2) if count else 0
                painter.fillRect(
                    QRectF(index * step, floor - height, step - 1, height), theme.colour(theme.Tone.NOTE)
                )
            painter.setPen(theme.colour(theme.Tone.MUTED))
            painter.drawLine(0, floor, self.width(), floor)
            for end, side in zip(self.ends, (Align.AlignLeft, Align.AlignRight), strict=True):
                painter.drawText(self.rect(), side | Align.AlignBottom, f"{end:.4g}")


class WeightDialog(QDialog):
    asked = Signal(object)

    def __init__(self, parent: QWidget, weight: WeightId) -> None:
        super().__init__(parent)
        self.weight = weight
        self.setWindowTitle("Weight")
        self.name, self.kind = theme.ElidedLabel(), theme.Label()
        self.name.setFont(theme.heading_font())
        self.note = theme.Label("Reading…", theme.Tone.MUTED, wrap=True)
        self.facts, self.histogram = QFormLayout(), Histogram()
        self.table = QTableWidget()
        self.table.setAccessibleName("Values")
        self.table.setFont(theme.monospace_font())
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setTabKeyNavigation(False)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.page = QSpinBox(minimum=1, maximum=1)
        self.page.setKeyboardTracking(False)
        self.page.valueChanged.connect(lambda number: self.asked.emit(ReadPage(weight, number - 1)))
        label = QLabel("&Page")
        label.setBuddy(self.page)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.save = buttons.addButton("&Save as .npy…", QDialogButtonBox.ButtonRole.ActionRole)
        self.save.clicked.connect(self._save)
        buttons.rejected.connect(self.reject)
        for button in (self.save, buttons.button(QDialogButtonBox.StandardButton.Close)):
            button.setAutoDefault(False)  # Enter belongs to the page number

        summary, foot, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        self.facts.setVerticalSpacing(theme.TIGHT // 2)
        self.facts.addRow("Type", self.kind)
        summary.setSpacing(theme.WIDE)
        summary.addLayout(self.facts)
        summary.addWidget(self.histogram, 1)
        for part, stretch in ((label, 0), (self.page, 0), (self.note, 1), (buttons, 0)):
            foot.addWidget(part, stretch)
        column.addWidget(self.name)
        column.addLayout(summary)
        column.addWidget(self.table, 1)
        column.addLayout(foot)
        self.resize(1040, 600)

    def start(self) -> None:
        self.show()
        self.asked.emit(ReadPage(self.weight, 0))
        self.asked.emit(Weigh(self.weight))

    def receive(self, reply: WeightReply) -> None:
        if isinstance(reply, PageRead):
            self._show_page(reply)
        elif isinstance(reply, Weighed):
            while self.facts.rowCount() > 1:
                self.facts.removeRow(1)
            for label, text in reply.facts.items():
                self.facts.addRow(label, theme.Label(text))
            self.histogram.counts, self.histogram.ends = reply.histogram, reply.ends
            self.histogram.update()
            self.note.setText("")
        else:
            self.note.setText(reply.text)
            self.note.set_tone(theme.Tone.ERROR if reply.failed else theme.Tone.MUTED)

    def _show_page(self, page: PageRead) -> None:
        self.name.setText(page.name)
        self.kind.setText(f"{page.dtype} {shape_text(page.shape)}")
        pages = max(math.ceil(math.prod(page.shape) / PAGE_VALUES), 1)
        with QSignalBlocker(self.page):
            self.page.setMaximum(pages)
            self.page.setSuffix(f" of {pages:,}")
        first, rows = page.page * PAGE_VALUES, math.ceil(len(page.values) / _COLUMNS)
        self.table.clear()
        self.table.setColumnCount(_COLUMNS)
        self.table.setRowCount(rows)
        self.table.setHorizontalHeaderLabels([f"+{column}" for column in range(_COLUMNS)])
        self.table.setVerticalHeaderLabels(
            [_index(first + row * _COLUMNS, page.shape) for row in range(rows)]
        )
        for at, text in enumerate(page.values):
            cell = QTableWidgetItem(text)
            cell.setTextAlignment(Align.AlignRight | Align.AlignVCenter)
            cell.setToolTip(theme.tooltip(f"{_index(first + at, page.shape)} = {text}"))
            self.table.setItem(*divmod(at, _COLUMNS), cell)

    def _save(self) -> None:
        stem = re.sub(r"[^\w.-]+", "_", self.name.text()).strip("._")[-100:] or "weight"
        if path := ask_save_path(self, "NumPy array", Path(f"{stem}.npy")):
            self.note.setText("Saving…")
            self.asked.emit(SaveWeight(self.weight, path))


def _index(flat: int, shape: tuple[int, ...]) -> str:
    index = []
    for size in reversed(shape):
        flat, place = divmod(flat, size)
        index.append(place)
    return str(index[::-1])
