"""A scene on a panning surface. It says what the pointer and the keys ask for, which its view then does."""

from collections.abc import Callable
from heapq import nsmallest

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolTip

from omforge.views.scene import Box, Form, Scene, shown_name
from omforge.views.viewer import Move
from omforge_gui import theme
from omforge_gui.graph.atlas import Atlas, handle_of, head_of, rect_of
from omforge_gui.graph.home import home_of
from omforge_gui.graph.marks import BADGES, PROBLEMS
from omforge_gui.graph.overlays import paint_legend, paint_signposts, paint_whereabouts
from omforge_gui.graph.painting import TITLES, Emphasis, paint_scene
from omforge_gui.graph.panner import ZOOM_STEP, Panner

Key = Qt.Key
_READABLE_ZOOM = 0.6
_REACH = 3  # pixels by which a click may miss
_ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
# By the step across the flow and along it.
_STEPS = {(-1, 0): Move.BEFORE, (1, 0): Move.AFTER, (0, -1): Move.BACK, (0, 1): Move.ON}
_JUMPS = {Key.Key_Home: Move.FIRST, Key.Key_End: Move.LAST}
_PAN_STEP = 80
_LANDMARKS = 12


class Canvas(Panner):
    picked = Signal(object)
    toggled = Signal(object, bool)
    stepped = Signal(object)
    menu_wanted = Signal(QPoint)
    entered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.atlas = Atlas(Scene())
        self.emphasis = Emphasis()
        self.heading = ""
        self.covered = 0  # pixels of the bottom edge, on the right, that lie under buttons
        self.untouched = True
        self._toggled_by_click = False
        self.setAccessibleName("Graph")
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.clicked.connect(self._click)
        self.moved.connect(self._touch)

    def set_scene(self, scene: Scene) -> None:
        untouched, self.atlas, self.emphasis = self.untouched, Atlas(scene), Emphasis()
        self.extent = self.atlas.whole.size()
        self.set_horizontal(scene.horizontal)
        self.untouched = untouched

    def emphasise(self, emphasis: Emphasis) -> None:
        self.emphasis, box = emphasis, emphasis.selected
        self.setAccessibleDescription(f"{box.title} {shown_name(box.id)}" if box else "")
        self.viewport().update()

    def landmarks(self) -> dict[str, QPointF]:
        """The boxes whose place is best kept, with their pixels: the selection, then the middle ones."""
        area, selected = self.area(), self.emphasis.selected
        centre, reach = area.center(), 4 * area.height()
        near = self.atlas.boxes_in(area) or self.atlas.boxes_in(area.adjusted(-reach, -reach, reach, reach))
        x, y = centre.x(), centre.y()
        boxes = nsmallest(_LANDMARKS, near, key=lambda box: abs(box.x + box.width / 2 - x) + abs(box.y - y))
        if selected and area.intersects(head_of(selected)):
            boxes.insert(0, selected)
        return {box.id: self.to_pixel(self._anchor(box)) for box in boxes}

    def hold(self, box: Box, pixel: QPointF) -> None:
        """Put a box where a landmark was."""
        self.place(self._anchor(box), pixel)

    def go_home(self) -> None:
        """Until the user moves, a resize comes back here."""
        self.zoom = 1.0
        if first := self.atlas.scene.first:
            self.zoom, point = home_of(self.atlas, first, QSizeF(self.viewport().size()))
            self.place(point, self.middle())
        self.untouched = True

    def reveal(self, box: Box) -> None:
        """Readable and in view, with no movement if it is so already."""
        margin, self.untouched = theme.WIDE, False
        if self.zoom < _READABLE_ZOOM:
            self.zoom = 1.0
        elif self.area().adjusted(margin, margin, -margin, -2 * margin).contains(head_of(box)):
            return
        # In the middle, unless that would fill the view with what lies beyond an end.
        centre, half, whole = head_of(box).center(), self.middle() / self.zoom, self.atlas.whole
        if self.horizontal:
            centre.setX(max(min(centre.x(), whole.right() - half.x()), half.x()))
        else:
            centre.setY(max(min(centre.y(), whole.bottom() + margin - half.y()), half.y()))
        self.place(centre, self.middle())

    def _pivot(self) -> QPointF:
        box = self.emphasis.selected
        in_view = box and self.area().contains(head_of(box).center())
        return self.to_pixel(head_of(box).center()) if box and in_view else self.middle()

    def _anchor(self, box: Box) -> QPointF:
        """Where lines come in, which stays put as a block opens."""
        middle = rect_of(box).center()
        return QPointF(box.x, middle.y()) if self.horizontal else QPointF(middle.x(), box.y)

    def _touch(self) -> None:
        self.untouched = False

    def _box_at(self, pixel: QPointF) -> Box | None:
        return self.atlas.box_at(self.to_drawing(pixel), _REACH / self.zoom)

    def _click(self, point: QPointF) -> None:
        box = self.atlas.box_at(point, _REACH / self.zoom)
        self._toggled_by_click = bool(box and box.form != Form.NODE and handle_of(box).contains(point))
        self.untouched &= box is None
        self.picked.emit(box)
        if self._toggled_by_click:
            self.toggled.emit(box, False)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        box = self._box_at(event.position())
        if self._toggled_by_click:
            return
        if box and box.form != Form.NODE:
            self.toggled.emit(box, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        else:
            self.zoom_to(1 if self.zoom < 1 else self.zoom * ZOOM_STEP, event.position())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        box, at = self.emphasis.selected, event.pos()
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self.picked.emit(self._box_at(QPointF(at)))
        elif box:
            self.reveal(box)
            at = self.to_pixel(head_of(box).center()).toPoint()
        self.menu_wanted.emit(self.viewport().mapToGlobal(at))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, shifted = event.key(), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        actions: dict[int, Callable[[], object]] = {
            Key.Key_Plus: self.zoom_in,
            Key.Key_Equal: self.zoom_in,
            Key.Key_Minus: self.zoom_out,
            Key.Key_0: lambda: self.zoom_to(1),
            Key.Key_F: self.fit,
            Key.Key_Backspace: lambda: self.stepped.emit(Move.OUT),
            **dict.fromkeys(
                (Key.Key_Return, Key.Key_Enter, Key.Key_Space), lambda: self.toggled.emit(None, shifted)
            ),
        }
        if key in _ARROWS and shifted:
            self.place(self.area().topLeft(), -QPointF(*_ARROWS[Key(key)]) * _PAN_STEP)
        elif key in _ARROWS:
            x, y = _ARROWS[Key(key)]
            self.stepped.emit(_STEPS[(y, x) if self.horizontal else (x, y)])
        elif key in _JUMPS:
            self.stepped.emit(_JUMPS[Key(key)])
        elif key in (Key.Key_PageUp, Key.Key_PageDown):
            page = (
                QPointF(self.viewport().width(), 0)
                if self.horizontal
                else QPointF(0, self.viewport().height())
            )
            self.place(self.area().topLeft(), page * (0.9 if key == Key.Key_PageUp else -0.9))
        elif key in actions:
            actions[key]()
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.untouched:
            self.go_home()
        else:
            super().resizeEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel, QEvent.Type.NativeGesture):
            self.entered.emit()
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(event.globalPos(), theme.tooltip(self._about(QPointF(event.pos()))), self)
        return True

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn:
            self.entered.emit()
        return super().event(event)

    def _about(self, pixel: QPointF) -> str:
        box, shading = self._box_at(pixel), self.emphasis.shading
        if box is None:
            return ""
        said = [box.title, shown_name(box.id), *shading.notes.get(box.number, ())]
        if (mark := shading.marks[box.number : box.number + 1]) in BADGES and mark not in PROBLEMS:
            said.append(BADGES[mark].word)
        if (tint := shading.tints[box.number : box.number + 1]).isdigit():
            said.append(shading.legend[int(tint)])
        return "\n".join(dict.fromkeys(said))

    def paintEvent(self, event: QPaintEvent) -> None:
        area, view = self.area(), self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), self.palette().base())
            # Whole pixels, or lines would shimmer as they pan.
            painter.translate(self.to_pixel(QPointF()).toPoint())
            painter.scale(self.zoom, self.zoom)
            paint_scene(painter, self.atlas, area, self.zoom, self.emphasis)
            pixels = painter.worldTransform()
            painter.resetTransform()
            painter.setFont(self.font())
            if self.zoom < TITLES:
                blocks = (box for box in self.atlas.frames_in(area) if area.intersects(head_of(box)))
                paint_signposts(painter, ((pixels.mapRect(rect_of(b)).toRect(), b.title) for b in blocks))
            around = self.atlas.frames_in(QRectF(area.center(), area.center()))
            titles = [frame.title for frame in around if not area.intersects(head_of(frame))]
            paint_whereabouts(painter, view, self.heading, titles)
            corner = view.bottomLeft() + QPoint(theme.NORMAL, -theme.NORMAL)
            paint_legend(
                painter, corner, view.width() - 2 * theme.NORMAL - self.covered, self.emphasis.shading
            )
