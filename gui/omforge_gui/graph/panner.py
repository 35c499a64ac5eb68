"""A surface that pans by drag, wheel or trackpad, and zooms about the pointer."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSignalBlocker, QSizeF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QNativeGestureEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QScrollBar

_MOST_ZOOM = 4.0
_LEAST_ZOOM = 0.1  # or less, where it takes that to see the whole
ZOOM_STEP = 1.25
_WHEEL_NOTCH = 120


class Panner(QAbstractScrollArea):
    """The middle of the view always stays over the drawing, so that it cannot be lost."""

    clicked = Signal(QPointF)
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.zoom = 1.0
        self.extent = QSizeF()
        self._corner = QPointF()
        self._top_middle = QPointF()
        self._pressed: QPointF | None = None
        self._held: QPointF | None = None
        for bar in (self.verticalScrollBar(), self.horizontalScrollBar()):
            bar.setSingleStep(40)
            bar.valueChanged.connect(self._follow_bar)
        self.set_horizontal(False)

    def set_horizontal(self, horizontal: bool) -> None:
        """One bar, along the flow. Bars that came and went would resize the view in the middle of a zoom."""
        self.horizontal = horizontal
        on, off = Qt.ScrollBarPolicy.ScrollBarAlwaysOn, Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        self.setHorizontalScrollBarPolicy(on if horizontal else off)
        self.setVerticalScrollBarPolicy(off if horizontal else on)

    def area(self) -> QRectF:
        """The part of the drawing that is in view."""
        return QRectF(self._corner, QSizeF(self.viewport().size()) / self.zoom)

    def to_drawing(self, pixel: QPointF) -> QPointF:
        return self._corner + pixel / self.zoom

    def to_pixel(self, point: QPointF) -> QPointF:
        return (point - self._corner) * self.zoom

    def middle(self) -> QPointF:
        return QRectF(self.viewport().rect()).center()

    def place(self, point: QPointF, pixel: QPointF) -> None:
        """Bring a point of the drawing to a pixel of the view."""
        centre = point + (self.middle() - pixel) / self.zoom
        centre.setX(min(max(centre.x(), 0), self.extent.width()))
        centre.setY(min(max(centre.y(), 0), self.extent.height()))
        self._corner = centre - self.middle() / self.zoom
        self._top_middle = QPointF(centre.x(), self._corner.y())
        bar, view = self._bar(), self.viewport().size()
        with QSignalBlocker(bar):
            # The bar runs from the first edge to the last, or as far as a drag has gone past either.
            start = round((self._corner.x() if self.horizontal else self._corner.y()) * self.zoom)
            page = view.width() if self.horizontal else view.height()
            last = (
                round((self.extent.width() if self.horizontal else self.extent.height()) * self.zoom) - page
            )
            bar.setRange(*((min(start, 0), max(start, last)) if last > 0 else (start, start)))
            bar.setPageStep(page)
            bar.setValue(start)
        self.viewport().update()
        self.moved.emit()

    def zoom_to(self, zoom: float, pixel: QPointF | None = None) -> None:
        pixel = self._pivot() if pixel is None else pixel
        point = self.to_drawing(pixel)
        self.zoom = min(max(zoom, min(self._fitting_zoom(), _LEAST_ZOOM)), _MOST_ZOOM)
        self.place(point, pixel)

    def zoom_in(self) -> None:
        self.zoom_to(self.zoom * ZOOM_STEP)

    def zoom_out(self) -> None:
        self.zoom_to(self.zoom / ZOOM_STEP)

    def fit(self) -> None:
        self.zoom = min(self._fitting_zoom(), 1)
        self.place(QRectF(QPointF(), self.extent).center(), self.middle())

    def _pivot(self) -> QPointF:
        """The pixel to zoom about where no pointer says."""
        return self.middle()

    def _fitting_zoom(self) -> float:
        view, extent = self.viewport(), self.extent.expandedTo(QSizeF(1, 1))
        return min(max(view.width(), 1) / extent.width(), max(view.height(), 1) / extent.height())

    def _bar(self) -> QScrollBar:
        return self.horizontalScrollBar() if self.horizontal else self.verticalScrollBar()

    def _follow_bar(self) -> None:
        start, corner = self._bar().value() / self.zoom, self._corner
        self.place(QPointF(start, corner.y()) if self.horizontal else QPointF(corner.x(), start), QPointF())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.place(self._top_middle, QPointF(self.middle().x(), 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_to(self.zoom * ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH), event.position())
            return
        shift = event.angleDelta() if event.pixelDelta().isNull() else event.pixelDelta()
        sideways = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        # A wheel goes along the flow, and two fingers go where they move.
        if sideways != (self.horizontal and event.pixelDelta().isNull()) and not shift.x():
            shift = shift.transposed()
        self.place(self._corner, QPointF(shift))

    def viewportEvent(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_to(self.zoom * (1 + event.value()), event.position())
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._pressed, self._held = event.position(), self.to_drawing(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None or not event.buttons():
            return
        pressed = self._pressed
        if (
            pressed is None
            or (event.position() - pressed).manhattanLength() >= QApplication.startDragDistance()
        ):
            self._pressed = None
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self.place(self._held, event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.to_drawing(event.position()))
        self._pressed = self._held = None
        self.viewport().unsetCursor()
