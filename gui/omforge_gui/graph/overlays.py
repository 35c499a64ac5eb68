"""What lies over the drawing and does not move with it: the legend, and where in the blocks the view is."""

from collections.abc import Iterable

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter

from omforge.views.viewer import Shading
from omforge_gui import theme
from omforge_gui.graph.inks import Inks
from omforge_gui.graph.marks import BADGES

_LEAST_SIGNED = QSize(24, 16)


def paint_legend(painter: QPainter, view: QRect, shading: Shading) -> None:
    inks, metrics = Inks(), painter.fontMetrics()
    tints = [(tint, word) for tint, word in enumerate(shading.legend) if word]
    texts = [word for _, word in tints]
    texts += [f"{BADGES[mark].word}: {count:,}" for mark, count in shading.counts.items()]
    if not texts:
        return
    side, pitch = metrics.height(), metrics.height() + 2
    width = min(max(map(metrics.horizontalAdvance, texts)), view.width() // 3)
    left, top = theme.SNUG + theme.TIGHT, view.bottom() - theme.NORMAL - pitch * len(texts)
    _plate(painter, QRect(left, top, side + theme.TIGHT + width, pitch * len(texts)))
    for row, (tint, _) in enumerate(tints):
        paint = inks.of_tint(tint, shading)
        painter.setPen(paint.border)
        painter.setBrush(paint.fill)
        painter.drawRect(left + 1, top + row * pitch + 2, side - 4, side - 4)
    for row, mark in enumerate(shading.counts, len(tints)):
        badge = BADGES[mark]
        theme.icon(badge.icon, badge.tone).paint(painter, QRect(left, top + row * pitch, side, side))
    painter.setPen(inks.text)
    for row, text in enumerate(texts):
        shown = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width + 1)
        painter.drawText(left + side + theme.TIGHT, top + row * pitch + metrics.ascent(), shown)


def paint_whereabouts(painter: QPainter, view: QRect, around: list[str]) -> None:
    """`around` are the titles of what the view is in, outermost first."""
    if around:
        metrics, path = painter.fontMetrics(), "  /  ".join(around)
        text = metrics.elidedText(path, Qt.TextElideMode.ElideLeft, view.width() * 2 // 3)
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
