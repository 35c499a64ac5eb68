"""Look things up in a scene: by place, by name and along its wires.

Nothing is indexed until it is asked for, so that a new scene is on screen at once.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from PySide6.QtCore import QPointF, QRectF

from omforge.views.scene import Box, Family, Route, Scene, Wire, port_id, shown_name

Segment = tuple[int, int, int, int]
_top = attrgetter("y")


def rect_of(box: Box) -> QRectF:
    return QRectF(box.x, box.y, box.width, box.height)


def segments_of(routes: Iterable[Route]) -> list[Segment]:
    """Each stretch once and pointing down, however many routes share it."""
    uprights: dict[tuple[int, int], int] = {}
    curves: dict[Segment, None] = {}
    for _, points in routes:
        for at in range(0, len(points) - 2, 2):
            x1, y1, x2, y2 = points[at : at + 4]
            if y1 > y2:
                x1, y1, x2, y2 = x2, y2, x1, y1
            if x1 == x2:
                uprights[x1, y1] = max(y2, uprights.get((x1, y1), y2))
            else:
                curves[x1, y1, x2, y2] = None
    return [*curves, *((x, top, x, bottom) for (x, top), bottom in uprights.items())]


class Atlas:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._tallest = max(map(attrgetter("height"), scene.boxes), default=0)
        self._segments: dict[int, list[Segment]] = {}

    def boxes_in(self, area: QRectF) -> list[Box]:
        boxes, left, right, top = self.scene.boxes, area.left(), area.right(), area.top()
        rows = boxes[
            bisect_left(boxes, top - self._tallest, key=_top) : bisect_right(boxes, area.bottom(), key=_top)
        ]
        return [
            box for box in rows if box.x <= right and box.x + box.width >= left and box.y + box.height >= top
        ]

    def box_at(self, point: QPointF, slack: float) -> Box | None:
        near = self.boxes_in(QRectF(point, point).adjusted(-slack, -slack, slack, slack))
        return min(near, key=lambda box: (rect_of(box).center() - point).manhattanLength(), default=None)

    def wires_in(self, area: QRectF) -> list[Wire]:
        """Those that reach the area's rows, at any x."""
        top, bottom = area.top(), area.bottom()
        return [wire for wire in self.scene.wires if wire.top <= bottom and wire.bottom >= top]

    def segments(self, wire: Wire) -> list[Segment]:
        if id(wire) not in self._segments:
            self._segments[id(wire)] = segments_of(wire.routes)
        return self._segments[id(wire)]

    @cached_property
    def by_id(self) -> dict[str, Box]:
        return {box.id: box for box in self.scene.boxes}

    @cached_property
    def _hosts(self) -> dict[str, Box]:
        return {member: box for box in reversed(self.scene.boxes) for member in box.members}

    def resolve(self, name: str) -> tuple[str, Box] | None:
        """The id that the name stands for, and the box that shows it."""
        for wanted in (name, port_id(Family.INPUT, name), port_id(Family.OUTPUT, name)):
            if box := self.by_id.get(wanted) or self._hosts.get(wanted):
                return wanted, box
        return None

    def entering(self, box: Box) -> list[tuple[Box, Route]]:
        """The boxes that this one reads from, each with the route between the two."""
        boxes = self.scene.boxes
        return [
            (boxes[wire.source], route)
            for wire in self.wires_in(rect_of(box))
            for route in wire.routes
            if boxes[route.target] is box
        ]

    def leaving(self, box: Box) -> list[tuple[Box, Route]]:
        boxes = self.scene.boxes
        wires = (wire for wire in self.wires_in(rect_of(box)) if boxes[wire.source] is box)
        return [(boxes[route.target], route) for wire in wires for route in wire.routes]

    def beside(self, box: Box, step: int) -> Box | None:
        row = [other for other in self.boxes_in(QRectF(0, box.y, self.scene.width, 0)) if other.y == box.y]
        at = row.index(box) + step
        return row[at] if 0 <= at < len(row) else None

    def first(self) -> Box | None:
        """Where reading starts: the topmost input."""
        boxes = self.scene.boxes
        return next((box for box in boxes if box.family is Family.INPUT), boxes[0] if boxes else None)

    def search(self, query: str) -> list[Box]:
        """The boxes that have every word in their operator, names, weights, or outputs' types and shapes."""
        words = _folded(query).split()
        hits = list(zip(self.scene.boxes, self._texts, strict=True))
        for word in words:
            hits = [(box, text) for box, text in hits if word in text]
        return [box for box, _ in hits] if words else []

    @cached_property
    def _texts(self) -> list[str]:
        parts = [[box.title, shown_name(box.id), *box.lines, *box.members] for box in self.scene.boxes]
        for wire in self.scene.wires:
            parts[wire.source] += (wire.name, wire.label)
        return [_folded("\n".join(texts)) for texts in parts]


def _folded(text: str) -> str:
    """So that 1x3x224 and [1, 3, 224] both find a shape as it is drawn."""
    return (
        text.casefold()
        .replace(", ", "x")
        .replace(",", "x")
        .replace("×", "x")
        .replace("[", "")
        .replace("]", "")
    )
