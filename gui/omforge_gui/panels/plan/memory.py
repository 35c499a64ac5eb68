"""A chart of the memory that activations take, kernel by kernel."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from omforge.views import plan_text
from omforge.views.plan_sheet import PlanSheet
from omforge.views.units import size_text
from omforge_gui import theme

_Align = Qt.AlignmentFlag
_STEPS = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
_FILL_ALPHA = 70


class MemoryChart(QWidget):
    """The caption describes the kernel under the pointer, else the selected one, else the peak."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._sheet: PlanSheet | None = None
        self._peak = 0
        self._selected: int | None = None
        self._hovered: int | None = None
        self.setAccessibleName("Memory over the run")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_sheet(self, sheet: PlanSheet) -> None:
        live = [task.live_bytes for task in sheet.tasks]
        self._sheet, self._peak, self._hovered = sheet, live.index(max(live)) if live else 0, None
        self.select(None)

    def select(self, position: int | None) -> None:
        self._selected = position
        self.setAccessibleDescription(self.caption)
        self.update()

    @property
    def caption(self) -> str:
        if self._sheet is None or not self._sheet.tasks:
            return "The model needs no kernel."
        task = self._sheet.tasks[self._marked]
        peak = "Predicted peak: " * (self._marked == self._peak)
        return (
            f"{peak}{size_text(task.live_bytes)} live at kernel {self._marked + 1:,}, {task.op} {task.name}"
        )

    @property
    def _marked(self) -> int:
        return next(at for at in (self._hovered, self._selected, self._peak) if at is not None)

    def plot_area(self) -> QRectF:
        metrics = self.fontMetrics()
        left, line = metrics.horizontalAdvance("888.8 MB") + theme.NORMAL + theme.SNUG, metrics.height()
        return QRectF(self.rect()).adjusted(left, line + theme.LOOSE, -theme.LOOSE, -line - theme.SNUG)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, plot = self.fontMetrics(), self.plot_area()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(theme.colour(theme.Tone.TEXT))
            caption = metrics.elidedText(self.caption, Qt.TextElideMode.ElideRight, self.width() - theme.WIDE)
            painter.drawText(theme.NORMAL, theme.TIGHT + metrics.ascent(), caption)
            if self._sheet and self._sheet.tasks and plot.width() >= 1 and plot.height() >= 1:
                self._draw_axes(painter, plot, self._sheet)
                self._draw_steps(painter, plot, self._sheet)

    def _draw_axes(self, painter: QPainter, plot: QRectF, sheet: PlanSheet) -> None:
        ink, line = theme.colour(theme.Tone.MUTED), self.fontMetrics().height()
        faint = theme.colour(theme.Tone.MUTED)
        faint.setAlpha(_FILL_ALPHA)
        peak = sheet.tasks[self._peak].live_bytes
        for share in (0, 0.5, 1) if plot.height() > 3 * line else (0, 1):
            y = round(plot.bottom() - share * plot.height())
            painter.setPen(faint)
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(ink)
            label = QRectF(0, y - line / 2, plot.left() - theme.SNUG, line)
            painter.drawText(label, _Align.AlignRight, size_text(int(peak * share)) if share else "0")
        below = QRectF(plot.left(), plot.bottom() + theme.TIGHT, plot.width(), line)
        painter.drawText(below, _Align.AlignLeft, "1")
        painter.drawText(below, _Align.AlignHCenter, "kernels in running order")
        painter.drawText(below, _Align.AlignRight, f"{len(sheet.tasks):,}")

    def _draw_steps(self, painter: QPainter, plot: QRectF, sheet: PlanSheet) -> None:
        steps = plan_text.memory_steps(sheet, int(plot.width()))
        width, scale = plot.width() / len(steps), plot.height() / (max(steps) or 1)
        corners = [
            QPointF(plot.left() + (index + side) * width, plot.bottom() - step * scale)
            for index, step in enumerate(steps)
            for side in (0, 1)
        ]
        fill = theme.colour(theme.Tone.NOTE)
        fill.setAlpha(_FILL_ALPHA)
        painter.setPen(theme.colour(theme.Tone.NOTE))
        painter.setBrush(fill)
        painter.drawPolygon(QPolygonF([plot.bottomLeft(), *corners, plot.bottomRight()]))
        x = plot.left() + (self._marked + 0.5) * plot.width() / len(sheet.tasks)
        painter.setPen(QPen(theme.colour(theme.Tone.TEXT), 2 if self.hasFocus() else 1))
        painter.drawLine(QPointF(x, plot.top() - theme.TIGHT), QPointF(x, plot.bottom()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = self._position_at(event.position())
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (position := self._position_at(event.position())) is not None:
            self.picked.emit(position)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in _STEPS or self._sheet is None:
            super().keyPressEvent(event)
        elif 0 <= (position := self._marked + _STEPS[event.key()]) < len(self._sheet.tasks):
            self._hovered = None
            self.picked.emit(position)

    def _position_at(self, point: QPointF) -> int | None:
        plot = self.plot_area()
        if self._sheet is None or not self._sheet.tasks or not plot.left() <= point.x() < plot.right():
            return None
        return int((point.x() - plot.left()) / plot.width() * len(self._sheet.tasks))
