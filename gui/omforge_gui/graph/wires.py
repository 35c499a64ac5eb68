"""Paint a scene's lines."""

from collections.abc import Sequence

from PySide6.QtCore import QLine, QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from omforge.views.scene import Stroke
from omforge_gui.graph.atlas import bounds_of

_CURVES_FROM, _ARROWS_FROM = 0.2, 0.33
# Smooth curves cost by their length. More than this are a fan, which looks the same in straight lines.
_MOST_CURVES = 150


def pen_of(
    painter: QPainter, ink: QColor, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> QPen:
    """It grows with the zoom, but is never thinner than `width` pixels."""
    scale = max(painter.worldTransform().m11() * painter.device().devicePixelRatioF(), 1)
    pen = QPen(ink, width * scale, style, Qt.PenCapStyle.FlatCap)
    pen.setCosmetic(True)
    return pen


def paint_wires(
    painter: QPainter, strokes: Sequence[Stroke], area: QRectF, pen: QPen, *, horizontal: bool, exact: bool
) -> None:
    """Unless it must be `exact`, a fan of lines is simplified."""
    left, top, right, bottom = bounds_of(area)
    zoom = painter.worldTransform().m11()
    seen = [
        stroke
        for stroke in strokes
        if (stroke[1] <= bottom or stroke[3] <= bottom)
        and (stroke[1] >= top or stroke[3] >= top)
        and (stroke[0] <= right or stroke[2] <= right)
        and (stroke[0] >= left or stroke[2] >= left)
    ]
    curves = [stroke for stroke in seen if stroke[0] != stroke[2] and stroke[1] != stroke[3]]
    smooth = zoom >= _CURVES_FROM and (exact or len(curves) <= _MOST_CURVES)
    straight = [s for s in seen if s[0] == s[2] or s[1] == s[3]] if smooth else seen
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, smooth)
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawLines(_distinct(straight, area, zoom, horizontal))
    if smooth and curves:  # SVG has no empty path
        painter.drawPath(_path(curves, horizontal))
    if zoom >= _ARROWS_FROM:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(pen.color())
        for x1, y1, x, y, pointed, _ in seen:
            if pointed and left <= x <= right and top <= y <= bottom:
                back = -6 if (x1 < x if horizontal else y1 < y) else 6
                wings = [QPoint(back, side) if horizontal else QPoint(side, back) for side in (-3, 3)]
                painter.drawConvexPolygon([QPoint(x, y) + corner for corner in (QPoint(), *wings)])
    painter.restore()


def _distinct(strokes: Sequence[Stroke], area: QRectF, zoom: float, horizontal: bool) -> list[QLine]:
    """Cut off at the sides of the view, and only one of those that fall on the same pixels."""
    low, high = (area.top(), area.bottom()) if horizontal else (area.left(), area.right())
    lines = {}
    for x1, y1, x2, y2, _, _ in strokes:
        a1, b1, a2, b2 = (y1, x1, y2, x2) if horizontal else (x1, y1, x2, y2)
        if a1 > a2:
            a1, b1, a2, b2 = a2, b2, a1, b1
        if a1 < low and a1 != a2:
            a1, b1 = int(low), round(b1 + (b2 - b1) * (low - a1) / (a2 - a1))
        if a2 > high and a1 != a2:
            a2, b2 = int(high), round(b1 + (b2 - b1) * (high - a1) / (a2 - a1))
        lines[int(a1 * zoom), int(b1 * zoom), int(a2 * zoom), int(b2 * zoom)] = (a1, b1, a2, b2)
    return [
        QLine(b1, a1, b2, a2) if horizontal else QLine(a1, b1, a2, b2) for a1, b1, a2, b2 in lines.values()
    ]


def _path(curves: Sequence[Stroke], horizontal: bool) -> QPainterPath:
    path = QPainterPath()
    for x1, y1, x2, y2, _, _ in curves:
        path.moveTo(x1, y1)
        if horizontal:
            path.cubicTo((x1 + 3 * x2) / 4, y1, (3 * x1 + x2) / 4, y2, x2, y2)
        else:
            path.cubicTo(x1, (y1 + 3 * y2) / 4, x2, (3 * y1 + y2) / 4, x2, y2)
    return path
