"""A scene on a panning surface, with a selection that the pointer and the keys move."""

from collections import Counter
from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from omforge.views.scene import Box, Scene, shown_name
from omforge_gui import theme
from omforge_gui.graph.atlas import Atlas, rect_of
from omforge_gui.graph.marks import BY_URGENCY, Marks
from omforge_gui.graph.painting import Emphasis, paint_scene
from omforge_gui.graph.panner import ZOOM_STEP, Panner

Key = Qt.Key
_READABLE_ZOOM = 0.6
_REACH = 3  # pixels by which a click may miss
_PANS = {Key.Key_Left: (1, 0), Key.Key_Right: (-1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}
_PAN_STEP = 80


class Canvas(Panner):
    selected = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.atlas = Atlas(Scene())
        self.selection = ""
        self.emphasis = Emphasis()
        self._legend: Counter[str] = Counter()
        self._untouched = True
        self.setAccessibleName("Graph")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.clicked.connect(self._pick)
        self.moved.connect(self._touch)

    def set_scene(self, scene: Scene) -> None:
        """Whatever was nearest the middle, or selected and in view, stays where it is."""
        area, old = self.area(), self.atlas
        self.atlas, self.extent = Atlas(scene), QSizeF(scene.width, scene.height)
        if self._untouched or not old.scene.boxes or not scene.boxes:
            self.go_home()
        elif kept := [box for box in self._landmarks(old) if box.id in self.atlas.by_id]:
            box = min(kept, key=lambda box: (rect_of(box).center() - area.center()).manhattanLength())
            self.place(rect_of(self.atlas.by_id[box.id]).center(), self.to_pixel(rect_of(box).center()))
        else:
            self.go_home()
        found = self.atlas.resolve(self.selection) if self.selection else None
        if found:
            self._emphasise(found[1])
        else:
            self.choose("", None)

    def _landmarks(self, old: Atlas) -> list[Box]:
        area, selected = self.area(), self.emphasis.selected
        if selected and selected.id in self.atlas.by_id and area.intersects(rect_of(selected)):
            return [selected]
        reach = 4 * area.height()
        return old.boxes_in(area.adjusted(-reach, -reach, reach, reach))

    def set_marks(self, marks: Marks) -> None:
        self.emphasis.marks = marks
        self._legend = Counter(word for said in marks.values() for word in {mark.word for mark, _ in said})
        self.viewport().update()

    def set_found(self, boxes: list[Box]) -> None:
        self.emphasis.found = {box.id for box in boxes}
        self.viewport().update()

    def go_home(self) -> None:
        """At full size, at the first input. Until the user moves, a resize comes back here."""
        self.zoom = 1.0
        if first := self.atlas.first():
            area, middle = self.area(), rect_of(first).center().x()
            top = max(first.y - area.height() / 3, 0)
            boxes = self.atlas.boxes_in(QRectF(0, top, self.extent.width(), area.height()))
            left, right = min(box.x for box in boxes), max(box.x + box.width for box in boxes)
            slack = max((area.width() - first.width) / 2 - theme.WIDE, 0)
            centre = min(max((left + right) / 2, middle - slack), middle + slack)
            self.place(QPointF(centre, top), QPointF(self.middle().x(), 0))
        self._untouched = True

    def choose(self, name: str, box: Box | None) -> None:
        changed, self.selection = name != self.selection, name
        self._emphasise(box)
        self._untouched &= box is None
        if changed:
            self.selected.emit(name)

    def reveal(self, box: Box) -> None:
        """Readable and in view, with no movement if it is so already."""
        margin = theme.WIDE
        if self.zoom < _READABLE_ZOOM:
            self.zoom = 1.0
        elif self.area().adjusted(margin, margin, -margin, -2 * margin).contains(rect_of(box)):
            return
        self.place(rect_of(box).center(), self.middle())

    def _emphasise(self, box: Box | None) -> None:
        self.emphasis.selected = box
        linked = self.atlas.entering(box) + self.atlas.leaving(box) if box else []
        self.emphasis.routes = [route for _, route in linked]
        self.setAccessibleDescription(f"{box.title} {shown_name(box.id)}" if box else "")
        self.viewport().update()

    def _touch(self) -> None:
        self._untouched = False

    def _pick(self, point: QPointF) -> None:
        box = self.atlas.box_at(point, _REACH / self.zoom)
        self.choose(box.id if box else "", box)

    def go_to(self, box: Box | None) -> None:
        if box:
            self.reveal(box)
            self.choose(box.id, box)

    def _neighbour(self, key: Key) -> Box | None:
        box, area = self.emphasis.selected, self.area()
        if box is None:
            return min(self.atlas.boxes_in(area), key=lambda box: box.y < area.top(), default=None)
        if key in (Key.Key_Left, Key.Key_Right):
            return self.atlas.beside(box, -1 if key == Key.Key_Left else 1)
        linked = self.atlas.entering(box) if key == Key.Key_Up else self.atlas.leaving(box)
        x = rect_of(box).center().x()
        others = (other for other, _ in linked)
        return min(others, key=lambda o: (abs(rect_of(o).center().x() - x), abs(o.y - box.y)), default=None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, boxes = event.key(), self.atlas.scene.boxes
        actions: dict[Key, Callable[[], None]] = {
            Key.Key_Plus: self.zoom_in,
            Key.Key_Equal: self.zoom_in,
            Key.Key_Minus: self.zoom_out,
            Key.Key_0: lambda: self.zoom_to(1),
            Key.Key_F: self.fit,
            Key.Key_Home: lambda: self.go_to(self.atlas.first()),
            Key.Key_End: lambda: self.go_to(boxes[-1] if boxes else None),
            Key.Key_Escape: lambda: self.choose("", None),
        }
        if key in _PANS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.place(self.area().topLeft(), QPointF(*_PANS[Key(key)]) * _PAN_STEP)
        elif key in _PANS:
            self.go_to(self._neighbour(Key(key)))
        elif key in actions:
            actions[Key(key)]()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_to(1 if self.zoom < 1 else self.zoom * ZOOM_STEP, event.position())

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._untouched:
            self.go_home()
        else:
            super().resizeEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(event.globalPos(), theme.tooltip(self._about(QPointF(event.pos()))), self)
        return True

    def _about(self, pixel: QPointF) -> str:
        box = self.atlas.box_at(self.to_drawing(pixel), _REACH / self.zoom)
        if box is None:
            return ""
        said = [sentence for _, sentence in self.emphasis.marks.get(box.id, ())]
        return "\n".join(dict.fromkeys([box.title, shown_name(box.id), *said]))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), self.palette().base())
            # Whole pixels, or lines would shimmer as they pan.
            painter.translate(self.to_pixel(QPointF()).toPoint())
            painter.scale(self.zoom, self.zoom)
            paint_scene(painter, self.atlas, self.area(), self.zoom, self.emphasis)
            painter.resetTransform()
            self._paint_legend(painter)
            if self.hasFocus() and self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange):
                painter.setPen(theme.colour(theme.Tone.NOTE))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(self.viewport().rect().adjusted(0, 0, -1, -1))

    def _paint_legend(self, painter: QPainter) -> None:
        painter.setFont(self.font())
        painter.setPen(theme.colour(theme.Tone.MUTED))
        side, y = self.fontMetrics().height(), self.viewport().height() - theme.TIGHT
        for mark in reversed([mark for mark in BY_URGENCY if self._legend[mark.word]]):
            text = f"{mark.word.title()}: {self._legend[mark.word]:,}"
            y -= side + theme.TIGHT
            line = QRect(theme.SNUG, y, side + theme.TIGHT + self.fontMetrics().horizontalAdvance(text), side)
            painter.fillRect(line.adjusted(-theme.SNUG, -2, theme.TIGHT, 2), self.palette().base())
            theme.icon(mark.icon, mark.tone).paint(painter, QRect(line.x(), y, side, side))
            painter.drawText(line, Qt.AlignmentFlag.AlignRight, text)
