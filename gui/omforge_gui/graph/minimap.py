"""The whole drawing in small, with the part that is in view. A click or a drag goes there."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from omforge_gui import theme
from omforge_gui.graph.canvas import Canvas
from omforge_gui.graph.inks import Inks
from omforge_gui.graph.painting import paint_specks

_SIZE = QSize(56, 150)
_INSET = 4


class Minimap(QWidget):
    """Its two axes have scales of their own, as most networks are a hundred times longer than wide."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._picture = QPixmap()
        self._pictured: object = None
        self.setAccessibleName("Map of the graph")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        canvas.moved.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        canvas = self._canvas
        self.setFixedSize(_SIZE.transposed() if canvas.horizontal else _SIZE)
        whole = canvas.atlas.whole.adjusted(theme.WIDE, theme.WIDE, -theme.WIDE, -theme.WIDE)
        self.setVisible(bool(canvas.atlas.scene.boxes) and not canvas.area().contains(whole))

    def _shrinking(self) -> QTransform:
        room, whole = self.rect().adjusted(_INSET, _INSET, -_INSET, -_INSET), self._canvas.atlas.whole
        across, down = room.width() / max(whole.width(), 1), room.height() / max(whole.height(), 1)
        return QTransform(across, 0, 0, down, _INSET, _INSET)

    def paintEvent(self, event: QPaintEvent) -> None:
        canvas, inks = self._canvas, Inks()
        if self._pictured != (state := (canvas.atlas, canvas.emphasis.shading, theme.is_dark(), self.size())):
            self._pictured, self._picture = state, QPixmap(self.size() * self.devicePixelRatioF())
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(inks.card)
            with QPainter(self._picture) as painter:
                painter.setTransform(self._shrinking())
                paint_specks(painter, canvas.atlas.boxes_in(canvas.atlas.whole), canvas.emphasis.shading)
        edge = self.rect().adjusted(0, 0, -1, -1)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(inks.frame)
            painter.drawRect(edge)
            painter.setPen(inks.accent)
            painter.setBrush(QColor(inks.accent.red(), inks.accent.green(), inks.accent.blue(), 40))
            painter.drawRect(self._shrinking().mapRect(canvas.area()).adjusted(-1, -1, 1, 1) & QRectF(edge))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._canvas.setFocus()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._canvas.place(self._shrinking().inverted()[0].map(event.position()), self._canvas.middle())
