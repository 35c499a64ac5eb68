"""Look things up in a scene by place. A tile is unpacked when it first comes into view."""

from collections.abc import Sequence
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF

from omforge.views.scene import (
    HANDLE_WIDTH,
    PADDING,
    TITLE_HEIGHT,
    Box,
    Form,
    Label,
    Scene,
    Stroke,
    Tile,
    unpack,
)

# More than this in view are specks that cover each other, and lines that would only be a grey blur.
_MOST_TILES = 30
_KEPT_TILES = 120


def rect_of(box: Box) -> QRectF:
    return QRectF(box.x, box.y, box.width, box.height)


def head_of(box: Box) -> QRectF:
    """The part to bring into view: all of it, or an open block's title."""
    return QRectF(box.x, box.y, min(box.width, 200), TITLE_HEIGHT) if box.form == Form.OPEN else rect_of(box)


def handle_of(box: Box) -> QRectF:
    """Where a click opens or closes a block."""
    return QRectF(box.x, box.y, HANDLE_WIDTH + PADDING, TITLE_HEIGHT)


@lru_cache(_KEPT_TILES)
def _boxes(tile: Tile) -> list[Box]:
    return unpack(tile, Box)


@lru_cache(_KEPT_TILES)
def _strokes(tile: Tile) -> list[Stroke]:
    return unpack(tile, Stroke)


@lru_cache(_KEPT_TILES)
def _labels(tile: Tile) -> list[Label]:
    return unpack(tile, Label)


class Atlas:
    """Unless it is `complete`, as a picture must be, it gives less than everything for a crowded area."""

    def __init__(self, scene: Scene, *, complete: bool = False) -> None:
        self.scene = scene
        self.whole = QRectF(0, 0, scene.width, scene.height)
        self._complete = complete

    def boxes_in(self, area: QRectF) -> list[Box]:
        tiles = _touching(self.scene.boxes, area)
        return _within(_touching(self.scene.sample, area) if self._crowded(tiles) else tiles, area)

    def frames_in(self, area: QRectF) -> list[Box]:
        """Each before those inside it."""
        tiles = _touching(self.scene.frames, area)
        return [] if self._crowded(tiles) else sorted(_within(tiles, area), key=lambda box: box.number)

    def strokes_in(self, area: QRectF) -> list[Stroke]:
        """And others near it."""
        tiles = _touching(self.scene.strokes, area)
        return [] if self._crowded(tiles[::2]) else [stroke for tile in tiles for stroke in _strokes(tile)]

    def labels_in(self, area: QRectF) -> list[Label]:
        left, top, right, bottom = bounds_of(area)
        labels = (label for tile in _touching(self.scene.labels, area) for label in _labels(tile))
        return [own for own in labels if top <= own.y <= bottom and left - own.width <= own.x <= right]

    def box_at(self, point: QPointF, slack: float) -> Box | None:
        """An open block is picked by its title bar, so that its inside can be clicked to select nothing."""
        area = QRectF(point, point).adjusted(-slack, -slack, slack, slack)
        if near := self.boxes_in(area):
            return min(near, key=lambda box: (rect_of(box).center() - point).manhattanLength())
        return next(
            (box for box in reversed(self.frames_in(area)) if area.top() <= box.y + TITLE_HEIGHT), None
        )

    def _crowded(self, tiles: Sequence[Tile]) -> bool:
        return len(tiles) > _MOST_TILES and not self._complete


def bounds_of(area: QRectF) -> tuple[int, int, int, int]:
    return int(area.left()), int(area.top()), int(area.right()), int(area.bottom())


def _touching(tiles: Sequence[Tile], area: QRectF) -> list[Tile]:
    left, top, right, bottom = bounds_of(area)
    return [t for t in tiles if t.top <= bottom and t.bottom >= top and t.left <= right and t.right >= left]


def _within(tiles: Sequence[Tile], area: QRectF) -> list[Box]:
    left, top, right, bottom = bounds_of(area)
    return [
        box
        for tile in tiles
        for box in _boxes(tile)
        if top - box.height <= box.y <= bottom and left - box.width <= box.x <= right
    ]
