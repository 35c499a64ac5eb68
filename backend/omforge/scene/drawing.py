"""Put the frames together as one scene, and remember what went where."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from uuid import uuid4

import numpy as np
from msgspec import Struct

from omforge.scene.blocks.group import Group, Unit
from omforge.scene.blocks.tree import Tree, span_of
from omforge.scene.cards import LABEL_DROP, label_of
from omforge.scene.frames import Frame
from omforge.scene.layout.parts import Pulse, paced
from omforge.scene.layout.routes import Points
from omforge.views.scene import LABEL_HEIGHT, Box, Family, Form, Label, Part, Scene, Stroke, Tile, pack

Corners = tuple[int, int, int, int]  # x and y of two that lie opposite

_TILE_ROWS = 200
_BAND = 2048
_SAMPLE = 3000


class Leg(Struct, gc=False):
    """A tensor's way to one `target` in a frame at `left`, `top`. With no target it leaves that `group`."""

    group: Group
    target: Unit | None
    points: Points
    pointed: bool
    faint: bool
    left: int
    top: int


class Drawing:
    """`boxes` and `units` go by a box's number; `showing` gives that number for each item."""

    def __init__(self, tree: Tree, whole: Frame, horizontal: bool, pulse: Pulse) -> None:
        self.edition = uuid4().hex
        self.horizontal = horizontal
        self.boxes: list[Box] = []
        self.units: list[Unit] = []
        self.showing = [0] * len(tree.items)
        self.legs: dict[str, list[Leg]] = {}
        self._tree = tree
        self._numbers: dict[Group, int] = {}
        labels: list[Label] = []
        self._place(whole, 0, 0, labels, pulse)
        # Tensors that share a line give the same strokes.
        strokes = [
            *{stroke: None for legs in paced(self.legs.values(), pulse) for stroke in self.strokes(legs)}
        ]
        solid = [box for box in self.boxes if box.form is not Form.OPEN]
        self.scene = Scene(
            _tiles(solid, _box_corners, pulse),
            _tiles([box for box in self.boxes if box.form is Form.OPEN], _box_corners, pulse),
            _tiles(strokes, itemgetter(0, 1, 2, 3), pulse),
            _tiles(labels, _label_corners, pulse),
            _tiles(solid[:: len(solid) // _SAMPLE + 1], _box_corners, pulse) if len(solid) > _SAMPLE else (),
            self._first(solid, whole.axis),
            *self.turned(whole.width, whole.height),
            horizontal,
        )

    def turned(self, x: int, y: int) -> tuple[int, int]:
        """Between the scene's coordinates and those of the layout, across and along the flow."""
        return (y, x) if self.horizontal else (x, y)

    def middle(self, box: Box) -> tuple[int, int]:
        """Across and along the flow."""
        return self.turned(box.x + box.width // 2, box.y + box.height // 2)

    def box_of(self, unit: Unit) -> Box:
        """Its own box, or that of the closed block which hides it."""
        if isinstance(unit, Group) and unit in self._numbers:
            return self.boxes[self._numbers[unit]]
        return self.boxes[self.showing[span_of(unit).start]]

    def strokes(self, legs: Iterable[Leg]) -> Iterator[Stroke]:
        """Each stretch once, however many legs share it, and straight ones joined up."""
        ends: dict[tuple[int, int, bool], int] = {}
        others: dict[tuple[int, int, int, int, bool, bool], None] = {}
        for leg in legs:
            left, top, faint = leg.left, leg.top, leg.faint
            for x1, y1, x2, y2, pointed in _stretches(leg.points, leg.pointed):
                if pointed or x1 != x2 or y2 < y1:
                    others[x1 + left, y1 + top, x2 + left, y2 + top, pointed, faint] = None
                else:
                    start = (x1 + left, y1 + top, faint)
                    ends[start] = max(y2 + top, ends.get(start, y2 + top))
        straight = ((x, y, x, end, False, faint) for (x, y, faint), end in ends.items())
        for x1, y1, x2, y2, pointed, faint in (*others, *straight):
            yield (
                Stroke(y1, x1, y2, x2, pointed, faint)
                if self.horizontal
                else Stroke(x1, y1, x2, y2, pointed, faint)
            )

    def _first(self, boxes: list[Box], trunk: int) -> Box | None:
        """Where reading starts: the input nearest to the top of the trunk."""

        def distance(box: Box) -> int:
            across, along = self.middle(box)
            return abs(across - trunk) + along

        return min([box for box in boxes if box.family is Family.INPUT] or boxes, key=distance, default=None)

    def _place(self, frame: Frame, x: int, y: int, labels: list[Label], pulse: Pulse) -> None:
        pulse()
        left, top, children = x + frame.left, y + frame.top, frame.group.children
        for place, (unit, card) in paced(enumerate(zip(children, frame.cards, strict=True)), pulse):
            (across, along), block, number = frame.placed.corners[place], frame.blocks[place], len(self.boxes)
            corner, size = self.turned(left + across, top + along), self.turned(block.width, block.height)
            self.boxes.append(Box._make((*corner, *size, number, self._tree.id_of(unit), *card)))
            self.units.append(unit)
            if not isinstance(unit, Group):
                self.showing[unit] = number
                continue
            self._numbers[unit] = number
            if place in frame.inner:
                self._place(frame.inner[place], left + across, top + along, labels, pulse)
            else:
                self.showing[unit.start : unit.end] = [number] * (unit.end - unit.start)
        for line, net, paths in paced(zip(frame.lines, frame.nets, frame.placed.routes, strict=True), pulse):
            ways = dict(zip(net.targets, paths, strict=True))
            for tensor, places in line.tensors.items():
                legs = self.legs.setdefault(tensor, [])
                for place in places:
                    legs.append(self._leg(frame, tensor, net.source, place, ways[place], left, top))
            if line.label:
                end = frame.placed.corners[net.source][1] + frame.blocks[net.source].height
                labels.append(self._label(line.label, left + paths[0][0], top + end + LABEL_DROP))

    def _leg(
        self, frame: Frame, tensor: str, source: int, place: int, way: Points, left: int, top: int
    ) -> Leg:
        group = frame.group
        if source >= len(group.children):
            way = (way[0], -frame.top, *way)
        if place >= len(group.children):
            faint = not self._tree.carries_data(tensor, group.end, len(self.showing))
            return Leg(group, None, (*way, way[-2], frame.height - frame.top), False, faint, left, top)
        span = span_of(target := group.children[place])
        faint = not self._tree.carries_data(tensor, span.start, span.stop)
        return Leg(group, target, way, place not in frame.inner, faint, left, top)

    def _label(self, text: str, across: int, along: int) -> Label:
        text, width = label_of(text)
        if self.horizontal:
            return Label(along, across - LABEL_HEIGHT // 2, width, text)
        return Label(across - width // 2, along, width, text)


@lru_cache(maxsize=4096)  # like blocks have the same routes
def _stretches(points: Points, pointed: bool) -> list[tuple[int, int, int, int, bool]]:
    """From corner to corner, each with whether it ends in the arrow."""
    xs, ys = points[::2], points[1::2]
    corners = [
        (x, y)
        for at, (x, y) in enumerate(zip(xs, ys, strict=True))
        if not (0 < at < len(xs) - 1 and xs[at - 1] == x == xs[at + 1])
    ]
    return [(*start, *end, pointed and end == corners[-1]) for start, end in pairwise(corners)]


def _box_corners(box: Box) -> Corners:
    return box.x, box.y, box.x + box.width, box.y + box.height


def _label_corners(label: Label) -> Corners:
    return label.x, label.y, label.x + label.width, label.y + LABEL_HEIGHT


def _tiles(rows: Sequence[Part], corners_of: Callable[[Part], Corners], pulse: Pulse) -> tuple[Tile, ...]:
    """Large parts go together, or each would stretch a tile of small ones over the whole drawing."""
    corners = np.fromiter(map(corners_of, paced(rows, pulse)), np.dtype((np.int64, 4)))
    lows = np.minimum(corners[:, :2], corners[:, 2:])
    highs = np.maximum(corners[:, :2], corners[:, 2:])
    is_large = (highs - lows > _BAND).any(axis=1)
    order = np.lexsort((lows[:, 0] // _BAND, lows[:, 1] // _BAND, is_large))
    tiles = []
    for start in range(0, len(order), _TILE_ROWS):
        pulse()
        chosen = order[start : start + _TILE_ROWS]
        (left, top), (right, bottom) = lows[chosen].min(axis=0).tolist(), highs[chosen].max(axis=0).tolist()
        tiles.append(Tile(left, top, right, bottom, pack([rows[index] for index in chosen.tolist()])))
    return tuple(tiles)
