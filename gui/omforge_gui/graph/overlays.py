"""What lies over the drawing and does not move with it: the legend, and where in the blocks the view is."""

from collections.abc import Iterable
from functools import reduce

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QPainter

from omforge.views.viewer import Shading
from omforge_gui import theme
from omforge_gui.graph.inks import Inks
from omforge_gui.graph.marks import BADGES, Badge

_LEAST_SIGNED = QSize(24, 16)


def paint_legend(painter: QPainter, corner: QPoint, width: int, shading: Shading) -> None:
    """In as few rows of that width as it takes, up from their bottom left corner."""
    inks, metrics = Inks(), painter.fontMetrics()
    entries: list[tuple[int | Badge, str]] = [
        (tint, word) for tint, word in enumerate(shading.legend) if word
    ]
    entries += [(BADGES[mark], f"{BADGES[mark].word}: {count:,}") for mark, count in shading.counts.items()]
    side, x, y = metrics.height(), 0, 0
    placed = []
    for sign, text in entries:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, max(width - side, side))
        length = side + theme.TIGHT + metrics.horizontalAdvance(text)
        if x and x + length > width:
            x, y = 0, y + side + 2
        placed.append((sign, text, QRect(x, y, length, side)))
        x += length + theme.NORMAL
    if not placed:
        return
    origin = corner - QPoint(0, y + side)
    _plate(painter, reduce(QRect.united, (room for _, _, room in placed)).translated(origin))
    for sign, text, room in placed:
        square = QRect(room.topLeft() + origin, QSize(side, side))
        if isinstance(sign, Badge):
            theme.icon(sign.icon, sign.tone).paint(painter, square)
        else:
            paint = inks.of_tint(sign, shading)
            painter.setPen(paint.border)
            painter.setBrush(paint.fill)
            painter.drawRect(square.adjusted(1, 2, -3, -2))
        painter.setPen(inks.text)
        painter.drawText(square.right() + theme.TIGHT, square.top() + metrics.ascent(), text)


def paint_whereabouts(painter: QPainter, view: QRect, heading: str, around: list[str]) -> None:
    """`around` are the titles of what the view is in, outermost first."""
    if heading or around:
        metrics = painter.fontMetrics()
        width = view.width() * 3 // 4 - metrics.horizontalAdvance(heading)
        path = metrics.elidedText(" / ".join(around), Qt.TextElideMode.ElideLeft, width)
        text = ": ".join(filter(None, (heading, path)))
        room = QRect(theme.NORMAL, theme.NORMAL, metrics.horizontalAdvance(text) + 2, metrics.height())
        _plate(painter, room)
        painter.setPen(Inks().text)
        painter.drawText(room, Qt.AlignmentFlag.AlignCenter, text)


def paint_signposts(painter: QPainter, blocks: Iterable[tuple[QRect, str]]) -> None:
    """The titles of blocks, from too far out to read their own. The first to want a place has it."""
    metrics, inks, taken = painter.fontMetrics(), Inks(), list[QRect]()
    for block, title in blocks:
        if block.width() >= _LEAST_SIGNED.width() and block.height() >= _LEAST_SIGNED.height():
            text = metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, max(block.width(), 120))
            room = QRect(block.x() + 1, block.y() + 1, metrics.horizontalAdvance(text) + 4, metrics.height())
            if not any(map(room.intersects, taken)):
                taken.append(room)
                painter.fillRect(room, inks.frame_fill)
                painter.setPen(inks.text)
                painter.drawText(room, Qt.AlignmentFlag.AlignCenter, text)


def _plate(painter: QPainter, room: QRect) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(Inks().frame)
    painter.setBrush(Inks().card)
    painter.drawRect(room.adjusted(-theme.TIGHT, -theme.TIGHT, theme.TIGHT, theme.TIGHT - 1))
