"""Paint the part of a scene that is in view, with less detail the further out it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from PySide6.QtCore import QLine, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPainterPath, QPen

from omforge.views.scene import LABEL_HEIGHT, LINE_HEIGHT, PADDING, TITLE_HEIGHT, Box, Family, Route, Wire
from omforge_gui import theme
from omforge_gui.graph.atlas import Atlas, Segment, rect_of, segments_of
from omforge_gui.graph.inks import Inks
from omforge_gui.graph.marks import ADDED, REMOVED, Marks

# The zooms from which each is drawn.
_WIRES, _CURVES, _TITLES, _SMALL_PRINT = 0.03, 0.2, 0.33, 0.6
_SMALL_SIZE, _TITLE_SIZE, _FAR_TITLE_SIZE = 10, 12, 16
# Further out than titles, boxes are specks that cover each other, and a sample of them looks the same.
_MOST_SPECKS = 5000
# More than this, from far out, would only be a grey blur.
_MOST_FAR_WIRES = 3000
_BADGE = 16
_PORTS = (Family.INPUT, Family.OUTPUT, Family.MISSING)
_CENTRED = Qt.AlignmentFlag.AlignCenter


@dataclass
class Emphasis:
    selected: Box | None = None
    routes: Sequence[Route] = ()
    found: set[str] = field(default_factory=set)
    marks: Marks = field(default_factory=dict)


def paint_scene(painter: QPainter, atlas: Atlas, area: QRectF, zoom: float, emphasis: Emphasis) -> None:
    """`painter` is already transformed to the scene's coordinates, of which `area` is in view."""
    _Painting(painter, area.adjusted(-_BADGE, -_BADGE, _BADGE, _BADGE), zoom, emphasis).paint(atlas)


@cache
def _font(size: int) -> QFont:
    font = QGuiApplication.font()
    font.setPixelSize(size)
    font.setWeight(QFont.Weight.DemiBold if size == _TITLE_SIZE else QFont.Weight.Normal)
    # Hinted widths would not scale with their boxes.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


@lru_cache(maxsize=8192)
def _fitted(text: str, width: int, size: int = _SMALL_SIZE) -> str:
    return QFontMetricsF(_font(size)).elidedText(text, Qt.TextElideMode.ElideMiddle, width)


def _radius(box: Box) -> int:
    return TITLE_HEIGHT // 2 if box.family in _PORTS else 4


class _Painting:
    def __init__(self, painter: QPainter, area: QRectF, zoom: float, emphasis: Emphasis) -> None:
        self._painter, self._area, self._zoom, self._emphasis = painter, area, zoom, emphasis
        self._bounds = int(area.left()), int(area.top()), int(area.right()), int(area.bottom())
        self._inks = Inks()

    def paint(self, atlas: Atlas) -> None:
        boxes, near = atlas.boxes_in(self._area), self._zoom >= _TITLES
        wires = atlas.wires_in(self._area) if self._zoom >= _WIRES else []
        if self._zoom < _CURVES and len(wires) > _MOST_FAR_WIRES:
            wires = []
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing, near)
        self._stroke(
            [segment for wire in wires for segment in atlas.segments(wire)], self._pen(self._inks.wire)
        )
        self._stroke(segments_of(self._emphasis.routes), self._pen(self._inks.accent, 2))
        if near:
            self._arrows([route for wire in wires for route in wire.routes], self._inks.wire)
            self._arrows(self._emphasis.routes, self._inks.accent)
            for box in boxes:
                self._box(box)
        else:
            self._specks(boxes)
        if self._zoom >= _SMALL_PRINT:
            self._labels(wires)
        if selected := self._emphasis.selected:
            self._ring(selected, self._pen(self._inks.accent, 2.5), max(2, 3 / self._zoom))

    def _stroke(self, segments: list[Segment], pen: QPen) -> None:
        left, top, right, bottom = self._bounds
        seen = [
            (x1, y1, x2, y2)
            for x1, y1, x2, y2 in segments
            if y1 <= bottom and y2 >= top and (x1 >= left or x2 >= left) and (x1 <= right or x2 <= right)
        ]
        curves = [segment for segment in seen if segment[0] != segment[2]]
        lines = [QLine(x, max(y1, top), x, min(y2, bottom)) for x, y1, x2, y2 in seen if x == x2]
        painter, path = self._painter, QPainterPath()
        if self._zoom < _CURVES:
            lines += [QLine(*curve) for curve in curves]
        else:
            for x1, y1, x2, y2 in curves:
                path.moveTo(x1, y1)
                path.cubicTo(x1, (y1 + 3 * y2) / 4, x2, (3 * y1 + y2) / 4, x2, y2)
        painter.setPen(pen)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawLines(lines)
        if not path.isEmpty():  # SVG has no empty path
            painter.drawPath(path)

    def _arrows(self, routes: Sequence[Route], ink: QColor) -> None:
        left, top, right, bottom = self._bounds
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(ink)
        for _, points in routes:
            if top <= points[-1] <= bottom and left <= points[-2] <= right:
                x, y = points[-2:]
                tail = y - 6 if points[-3] < y else y + 6
                self._painter.drawConvexPolygon([QPoint(x, y), QPoint(x - 3, tail), QPoint(x + 3, tail)])

    def _specks(self, boxes: list[Box]) -> None:
        inks, emphasis = self._inks, self._emphasis
        by_family = defaultdict(list)
        for box in boxes[:: len(boxes) // _MOST_SPECKS + 1]:
            by_family[box.family].append(box)
        layers = [(inks.specks[family], members, 2) for family, members in by_family.items()]
        by_mark = defaultdict(list)
        for box in boxes if emphasis.marks else ():
            if box.id in emphasis.marks:
                by_mark[emphasis.marks[box.id][0][0]].append(box)
        by_mark.pop(REMOVED, None)
        layers += [(theme.colour(mark.tone), members, 4) for mark, members in by_mark.items()]
        if emphasis.found:
            layers.append((inks.found, [box for box in boxes if box.id in emphasis.found], 4))
        self._painter.setPen(Qt.PenStyle.NoPen)
        for ink, members, pixels in layers:
            least = int(pixels / self._zoom)
            sample = members[:: len(members) // _MOST_SPECKS + 1]
            self._painter.setBrush(ink)
            self._painter.drawRects(
                [QRect(b.x, b.y, max(b.width, least), max(b.height, least)) for b in sample]
            )

    def _box(self, box: Box) -> None:
        painter, inks, radius = self._painter, self._inks, _radius(box)
        marks = [mark for mark, _ in self._emphasis.marks.get(box.id, ())]
        if box.id in self._emphasis.found and box is not self._emphasis.selected:
            self._ring(box, self._pen(inks.found, 4), 3)
        removed, small_print = REMOVED in marks, self._zoom >= _SMALL_PRINT
        # Half a pixel in, so that the border falls on whole pixels at 100%.
        frame = rect_of(box).adjusted(0.5, 0.5, -0.5, -0.5)
        style = Qt.PenStyle.DashLine if removed else Qt.PenStyle.SolidLine
        painter.setPen(self._pen(inks.muted if removed else inks.borders[box.family], 1, style))
        painter.setBrush((inks.faded if removed else inks.fills)[box.family])
        painter.drawRoundedRect(frame, radius, radius)
        if small_print and box.lines and box.family not in _PORTS:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(inks.card)
            painter.drawRoundedRect(frame.adjusted(0.5, TITLE_HEIGHT - 1, -0.5, -0.5), 3, 3)

        painter.setPen(inks.text)
        size = _TITLE_SIZE if small_print else _FAR_TITLE_SIZE
        painter.setFont(_font(size))
        title = QRectF(box.x, box.y, box.width, TITLE_HEIGHT if small_print else box.height)
        painter.drawText(title, _CENTRED, _fitted(box.title, box.width - 2, size))
        if small_print:
            self._lines(box)
        if marks:
            if marks[0] not in (ADDED, REMOVED):
                self._ring(box, self._pen(theme.colour(marks[0].tone), 2), 0)
            badge = QRect(box.x + box.width - _BADGE + 5, box.y - 6, _BADGE, _BADGE)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(inks.paper)
            painter.drawEllipse(badge)
            theme.icon(marks[0].icon, marks[0].tone).paint(painter, badge)

    def _lines(self, box: Box) -> None:
        painter = self._painter
        painter.setFont(_font(_SMALL_SIZE))
        for index, line in enumerate(box.lines):
            text, top = _fitted(line, box.width - PADDING - 2), box.y + TITLE_HEIGHT + index * LINE_HEIGHT
            if box.family in _PORTS:
                painter.drawText(QRectF(box.x, top - 2, box.width, LINE_HEIGHT), _CENTRED, text)
            else:
                painter.setPen(self._inks.text if index else self._inks.muted)
                painter.drawText(QPointF(box.x + PADDING - 1, top + LINE_HEIGHT - 2), text)

    def _labels(self, wires: list[Wire]) -> None:
        painter = self._painter
        painter.setFont(_font(_SMALL_SIZE))
        painter.setPen(self._inks.muted)
        for wire in wires:
            room = QRectF(
                wire.label_x - wire.label_width / 2 - 3, wire.label_y, wire.label_width + 6, LABEL_HEIGHT
            )
            if wire.label_width and room.intersects(self._area):
                painter.fillRect(room, self._inks.paper)
                painter.drawText(room, _CENTRED, _fitted(wire.label, wire.label_width + 6))

    def _ring(self, box: Box, pen: QPen, gap: float) -> None:
        self._painter.setPen(pen)
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        radius = _radius(box) + gap
        self._painter.drawRoundedRect(rect_of(box).adjusted(-gap, -gap, gap, gap), radius, radius)

    def _pen(self, ink: QColor, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
        """It grows with the zoom, but is never thinner than `width` pixels."""
        scale = max(self._zoom * self._painter.device().devicePixelRatioF(), 1)
        pen = QPen(ink, width * scale, style, Qt.PenCapStyle.FlatCap)
        pen.setCosmetic(True)
        return pen
