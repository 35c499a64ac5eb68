"""The error along the graph, on a scale of powers of ten."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from omforge.views.forecast import Forecast, Harm, NodeAccuracy, percent
from omforge_gui import theme
from omforge_gui.theme import Tone

_LOWEST, _HIGHEST = -5, 1  # powers of ten
_MARK_RADIUS = 2.5
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ErrorPlot(QWidget):
    """`picked` has the position of a node in running order."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._nodes: Sequence[NodeAccuracy] = ()
        self._mended: Sequence[NodeAccuracy] = ()
        self._limit = 1.0
        self._selected = 0
        self._hovered: int | None = None
        self.setAccessibleName("Error along the graph")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(5 * self.fontMetrics().height())

    def show_forecast(self, forecast: Forecast) -> None:
        assert forecast.comparison
        self._nodes, self._limit, self._hovered = forecast.comparison.nodes, forecast.error_limit, None
        self._mended = forecast.mend.comparison.nodes if forecast.mend else ()
        self.select(next((self._nodes.index(node) for node in forecast.comparison.worst_nodes(1)), 0))

    def select(self, position: int) -> None:
        self._selected = position
        self.setAccessibleDescription(self.caption)
        self.update()

    @property
    def caption(self) -> str:
        if not self._nodes:
            return "The model has no nodes."
        node = self._nodes[self._marked]
        return f"Error {percent(node.error)} at {node.op} {node.node}"

    def point_of(self, position: int, error: float | None) -> QPointF:
        area = self._area()
        power = _HIGHEST if error is None else min(_HIGHEST, math.log10(max(error, 10.0**_LOWEST)))
        return QPointF(
            area.left() + area.width() * (position + 0.5) / max(1, len(self._nodes)),
            area.bottom() - area.height() * (power - _LOWEST) / (_HIGHEST - _LOWEST),
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_scale(painter)
            self._paint_words(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for nodes, tone in ((self._mended, Tone.SUCCESS), (self._nodes, Tone.NOTE)):
                painter.setPen(QPen(theme.colour(tone), 1))
                painter.drawPolyline(self._curve(nodes))
            self._paint_marks(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = self._position_at(event.position().x())
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pick(self._position_at(event.position().x()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        moves: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Return: 0}
        if event.key() in moves:
            self._hovered = None
            self._pick(self._selected + moves[event.key()])
        else:
            super().keyPressEvent(event)

    @property
    def _marked(self) -> int:
        return self._selected if self._hovered is None else self._hovered

    def _pick(self, position: int) -> None:
        if 0 <= position < len(self._nodes):
            self.select(position)
            self.picked.emit(position)

    def _position_at(self, x: float) -> int:
        area = self._area()
        return max(0, min(len(self._nodes) - 1, int((x - area.left()) / area.width() * len(self._nodes))))

    def _area(self) -> QRectF:
        metrics = self.fontMetrics()
        left, line = metrics.horizontalAdvance("0.001%") + theme.NORMAL + theme.SNUG, metrics.height()
        return QRectF(self.rect()).adjusted(left, line + theme.SNUG, -theme.NORMAL, -line - theme.SNUG)

    def _curve(self, nodes: Sequence[NodeAccuracy]) -> list[QPointF]:
        """The worst of every few pixels' nodes. Exact ones, as those on shapes are, are left out."""
        worst: dict[int, QPointF] = {}
        for position, node in enumerate(nodes):
            if node.error != 0:
                point = self.point_of(position, node.error)
                column = int(point.x()) // 3
                worst[column] = min(point, worst.get(column, point), key=QPointF.y)
        return list(worst.values()) if len(worst) != 1 else [self.point_of(0, 0), *worst.values()]

    def _paint_scale(self, painter: QPainter) -> None:
        area, line = self._area(), self.fontMetrics().height()
        faint = theme.colour(Tone.MUTED)
        faint.setAlphaF(0.2)
        step = 1 if area.height() > line * (_HIGHEST - _LOWEST) else 2
        for power in range(0, _LOWEST - 1, -step):
            y = self.point_of(0, 10.0**power).y()
            painter.setPen(faint)
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(theme.colour(Tone.MUTED))
            painter.drawText(
                QRectF(0, y - line / 2, area.left() - theme.SNUG, line), _RIGHT, percent(10.0**power)
            )
        y = self.point_of(0, self._limit).y()
        painter.setPen(QPen(theme.colour(Tone.WARNING), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))

    def _paint_words(self, painter: QPainter) -> None:
        area, metrics = self._area(), self.fontMetrics()
        painter.setPen(theme.colour(Tone.TEXT))
        caption = metrics.elidedText(self.caption, Qt.TextElideMode.ElideMiddle, int(area.width()))
        painter.drawText(QPointF(area.left(), theme.TIGHT + metrics.ascent()), caption)
        harms = {node.harm for node in self._nodes}
        keys = {
            ("— unmended" if self._mended else "— error", Tone.NOTE): True,
            ("— mended", Tone.SUCCESS): bool(self._mended),
            ("- - limit", Tone.WARNING): True,
            ("● harmful loss", Tone.ERROR): Harm.HARMFUL in harms,
            ("○ harmless overflow", Tone.MUTED): Harm.HARMLESS in harms,
        }
        x = area.left()
        for text, tone in (key for key, shown in keys.items() if shown):
            painter.setPen(theme.colour(tone))
            painter.drawText(QPointF(x, area.bottom() + theme.TIGHT + metrics.ascent()), text)
            x += metrics.horizontalAdvance(text) + theme.NORMAL

    def _paint_marks(self, painter: QPainter) -> None:
        for position, node in enumerate(self._nodes):
            if node.harm:
                colour = theme.colour(Tone.ERROR if node.harm is Harm.HARMFUL else Tone.MUTED)
                painter.setPen(colour)
                painter.setBrush(colour if node.harm is Harm.HARMFUL else Qt.BrushStyle.NoBrush)
                painter.drawEllipse(self.point_of(position, node.error), _MARK_RADIUS, _MARK_RADIUS)
        if self._nodes:
            x, area = self.point_of(self._marked, 0).x(), self._area()
            painter.setPen(
                self.palette().highlight().color() if self.hasFocus() else theme.colour(Tone.MUTED)
            )
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
