"""Paint the part of a scene that is in view, with less detail the further out it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter

from omforge.views.scene import (
    HANDLE_WIDTH,
    LABEL_HEIGHT,
    LINE_HEIGHT,
    PADDING,
    PORTS,
    TITLE_HEIGHT,
    Box,
    Form,
    Stroke,
)
from omforge.views.viewer import PLAIN, Light, Mark, Shading
from omforge_gui import theme
from omforge_gui.graph.atlas import Atlas, rect_of
from omforge_gui.graph.inks import Inks
from omforge_gui.graph.marks import BADGES, GHOSTS, PROBLEMS
from omforge_gui.graph.wires import paint_wires, pen_of

# The zooms from which each is drawn.
_WIRES, TITLES, _SMALL_PRINT = 0.03, 0.33, 0.6
_SMALL_SIZE, _TITLE_SIZE, _FAR_TITLE_SIZE = 10, 12, 16
_MOST_SPECKS = 3000
_BADGE = 16
_DIMMED = 0.3
_CENTRED = Qt.AlignmentFlag.AlignCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


@dataclass
class Emphasis:
    selected: Box | None = None
    routes: Sequence[Stroke] = ()
    shading: Shading = field(default_factory=Shading)


def paint_scene(painter: QPainter, atlas: Atlas, area: QRectF, zoom: float, emphasis: Emphasis) -> None:
    """`painter` is already transformed to the scene's coordinates, of which `area` is in view."""
    _Painting(painter, area.adjusted(-_BADGE, -_BADGE, _BADGE, _BADGE), zoom, emphasis).paint(atlas)


def paint_specks(painter: QPainter, boxes: Sequence[Box], shading: Shading) -> None:
    """Boxes too small to say anything. The painter may scale its two axes differently."""
    inks, scale = Inks(), painter.worldTransform()
    layers: dict[tuple[int, int], list[Box]] = defaultdict(list)
    for box in boxes[:: len(boxes) // _MOST_SPECKS + 1]:
        mark = _at(shading.marks, box)
        if _at(shading.lights, box) == Light.DIMMED or mark in GHOSTS:
            ink = inks.frame
        else:
            ink = inks.of_box(box, shading).speck
        layers[2, ink.rgb()].append(box)
    for box in shading.beacons:
        mark = _at(shading.marks, box)
        layers[5, (theme.colour(BADGES[mark].tone) if mark in PROBLEMS else inks.found).rgb()].append(box)
    painter.setPen(Qt.PenStyle.NoPen)
    for (pixels, rgb), members in layers.items():
        width, height = int(pixels / scale.m11()), int(pixels / scale.m22())
        painter.setBrush(QColor(rgb))
        painter.drawRects([QRect(b.x, b.y, max(b.width, width), max(b.height, height)) for b in members])


def _at(characters: str, box: Box) -> str:
    return characters[box.number] if characters else PLAIN


@cache
def _font(size: int) -> QFont:
    font = QGuiApplication.font()
    font.setPixelSize(size)
    font.setWeight(QFont.Weight.DemiBold if size == _TITLE_SIZE else QFont.Weight.Normal)
    # Hinted widths would not scale with their boxes.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


@lru_cache(maxsize=8192)
def _fitted(text: str, width: float, size: int = _SMALL_SIZE) -> str:
    return QFontMetricsF(_font(size)).elidedText(text, Qt.TextElideMode.ElideMiddle, width)


def _radius(box: Box) -> int:
    return TITLE_HEIGHT // 2 if box.family in PORTS else 4


class _Painting:
    def __init__(self, painter: QPainter, area: QRectF, zoom: float, emphasis: Emphasis) -> None:
        self._painter, self._area, self._zoom, self._emphasis = painter, area, zoom, emphasis
        self._shading = emphasis.shading
        self._inks = Inks()

    def paint(self, atlas: Atlas) -> None:
        painter, inks, area, emphasis = self._painter, self._inks, self._area, self._emphasis
        frames = atlas.frames_in(area) if self._zoom >= _WIRES else []
        self._frames(frames)
        if self._zoom >= _WIRES:
            self._wires(atlas)
        if self._zoom >= TITLES:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for frame in frames:
                self._title(frame, inks.muted)
            if self._zoom >= _SMALL_PRINT:
                self._labels(atlas, frames)
            for box in atlas.boxes_in(area):
                painter.setOpacity(_DIMMED if _at(self._shading.lights, box) == Light.DIMMED else 1)
                self._box(box)
            painter.setOpacity(1)
        else:
            paint_specks(painter, atlas.boxes_in(area), self._shading)
        if emphasis.selected:
            self._ring(emphasis.selected, inks.accent, 2.5, max(2, 3 / self._zoom))

    def _wires(self, atlas: Atlas) -> None:
        painter, inks, area = self._painter, self._inks, self._area
        strokes, dimmed = atlas.strokes_in(area), Light.DIMMED in self._shading.lights
        exact = area.contains(atlas.whole) and self._zoom >= _SMALL_PRINT
        for layer, pen in (
            ([stroke for stroke in strokes if stroke.faint], pen_of(painter, inks.faint_wire)),
            ([s for s in strokes if not s.faint], pen_of(painter, inks.frame if dimmed else inks.wire)),
            (self._emphasis.routes, pen_of(painter, inks.accent, 2)),
        ):
            paint_wires(painter, layer, area, pen, horizontal=atlas.scene.horizontal, exact=exact)

    def _frames(self, frames: list[Box]) -> None:
        """Cut to the view, as one can be a million pixels long. Only the outermost are filled."""
        painter, reach = self._painter, self._area.adjusted(-_BADGE, -_BADGE, _BADGE, _BADGE)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(pen_of(painter, self._inks.frame))
        outer = QRectF()
        for frame in frames:
            seen = rect_of(frame).intersected(reach)
            if not outer.contains(seen):
                outer = seen
                painter.fillRect(seen, self._inks.frame_fill)
            painter.drawRect(seen)

    def _box(self, box: Box) -> None:
        painter, inks, radius = self._painter, self._inks, _radius(box)
        mark, paint = _at(self._shading.marks, box), inks.of_box(box, self._shading)
        if _at(self._shading.lights, box) == Light.FOUND and box != self._emphasis.selected:
            self._ring(box, inks.found, 4, 3)
        removed, small_print = mark in GHOSTS, self._zoom >= _SMALL_PRINT
        # Half a pixel in, so that the border falls on whole pixels at 100%.
        frame = rect_of(box).adjusted(0.5, 0.5, -0.5, -0.5)
        style = Qt.PenStyle.DashLine if removed else Qt.PenStyle.SolidLine
        painter.setPen(pen_of(painter, inks.muted if removed else paint.border, 1, style))
        painter.setBrush(inks.card if removed else paint.fill)
        if box.form == Form.CLOSED:
            painter.drawRoundedRect(frame.adjusted(4, 8, -4, 3), radius, radius)
        painter.drawRoundedRect(frame, radius, radius)
        if small_print and (box.lines or box.caption):
            if box.family not in PORTS:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(inks.card)
                painter.drawRoundedRect(frame.adjusted(0.5, TITLE_HEIGHT - 1, -0.5, -0.5), 3, 3)
            self._lines(box)
        self._title(box, inks.muted if removed else inks.text)
        if mark != PLAIN:
            badge = BADGES[mark]
            if mark in (Mark.ERROR, Mark.WARNING):  # round a note, it would pass for the selection
                self._ring(box, theme.colour(badge.tone), 2, 0)
            corner = QRect(box.x + box.width - _BADGE + 5, box.y - 6, _BADGE, _BADGE)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(inks.paper)
            painter.drawEllipse(corner)
            theme.icon(badge.icon, badge.tone).paint(painter, corner)

    def _title(self, box: Box, ink: QColor) -> None:
        painter, near = self._painter, self._zoom >= _SMALL_PRINT
        size = _TITLE_SIZE if near else _FAR_TITLE_SIZE
        whole = box.form != Form.OPEN and not (near and (box.lines or box.caption))
        room = QRectF(box.x + 1, box.y, box.width - 2, box.height if whole else TITLE_HEIGHT)
        if box.form != Form.NODE and near:
            x, y = box.x + PADDING + 4, box.y + TITLE_HEIGHT / 2
            turn = [QLineF(x - 2, y - 4, x + 2, y), QLineF(x + 2, y, x - 2, y + 4)]
            if box.form == Form.OPEN:
                turn = [QLineF(x - 4, y - 2, x, y + 2), QLineF(x, y + 2, x + 4, y - 2)]
            painter.setPen(pen_of(painter, ink, 1.5))
            painter.drawLines(turn)
            room.setLeft(box.x + PADDING + HANDLE_WIDTH - 2)
        painter.setPen(ink)
        painter.setFont(_font(size))
        leftwards = box.form == Form.OPEN or (box.form == Form.CLOSED and near)
        painter.drawText(room, _LEFT if leftwards else _CENTRED, _fitted(box.title, room.width(), size))

    def _lines(self, box: Box) -> None:
        painter = self._painter
        painter.setFont(_font(_SMALL_SIZE))
        for index, line in enumerate([box.caption, *box.lines] if box.caption else box.lines):
            text, top = _fitted(line, box.width - PADDING - 2), box.y + TITLE_HEIGHT + index * LINE_HEIGHT
            painter.setPen(self._inks.muted if box.caption and not index else self._inks.text)
            if box.family in PORTS:
                painter.drawText(QRectF(box.x, top - 2, box.width, LINE_HEIGHT), _CENTRED, text)
            else:
                painter.drawText(QPointF(box.x + PADDING - 1, top + LINE_HEIGHT - 2), text)

    def _labels(self, atlas: Atlas, frames: list[Box]) -> None:
        painter, insides = self._painter, [rect_of(frame) for frame in frames]
        painter.setFont(_font(_SMALL_SIZE))
        painter.setPen(self._inks.muted)
        for x, y, width, text in atlas.labels_in(self._area):
            room = QRectF(x - 2, y, width + 4, LABEL_HEIGHT)
            framed = any(inside.contains(room) for inside in insides)
            painter.fillRect(room, self._inks.frame_fill if framed else self._inks.paper)
            painter.drawText(room, _CENTRED, _fitted(text, width + 4))

    def _ring(self, box: Box, ink: QColor, width: float, gap: float) -> None:
        self._painter.setPen(pen_of(self._painter, ink, width))
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        radius, ring = _radius(box) + gap, rect_of(box).adjusted(-gap, -gap, gap, gap)
        if ring.intersects(self._area):
            self._painter.drawRoundedRect(ring.intersected(self._area), radius, radius)
