"""Put the columns in one order from left to right, with few crossings."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import accumulate

from omforge.scene.layout.parts import Block, Columns, Link, Pulse, paced

_ROUNDS = 4
# Sifting takes time by the square of the lines abreast, and past this many nobody follows one by eye.
_CROWD = 48
# A pixel along a frame's edge, in places: it tells apart only the lines that meet one frame.
_PIXEL = 2.0**-30


def order_columns(columns: Columns, blocks: Sequence[Block], pulse: Pulse) -> list[int]:
    links_of = _by_column(columns.links, len(columns.spans), pulse)
    sifter = _Sifter(columns, [*columns.links, *_outside(columns, blocks)], pulse)
    fixed = any(block.frame or block.rank for block in blocks)
    tried = []
    # Short columns first suits tangled graphs; long ones first suits a mask beside repeated layers.
    for length_sign in (1, -1):
        places = _nest(columns, links_of, length_sign, pulse)
        order = sorted(range(len(places)), key=places.__getitem__)
        if fixed:  # only then does the mirror image differ
            order = min(order, order[::-1], key=sifter.crossings)
        for _ in range(_ROUNDS):
            if not sifter.improve(order):
                break
        crossings = sifter.crossings(order)
        if not crossings:
            return order
        tried.append((crossings, order))
    return min(tried)[1]


def _outside(columns: Columns, blocks: Sequence[Block]) -> list[Link]:
    """What lies outside is as a frame above and one below, in two rows that are otherwise empty."""
    height = max(bottom for _, bottom in columns.spans) + 1
    return [
        Link(height, 0, column, block.rank) if block.pin < 0 else Link(height + 1, column, 0, 0, block.rank)
        for block, column in zip(blocks, columns.of_cell, strict=False)
        if block.pin
    ]


def _nest(columns: Columns, links_of: list[list[Link]], length_sign: int, pulse: Pulse) -> list[int]:
    """Grow outwards from the trunk, each column on the side where it is nearer to what it is linked to."""
    spans = columns.spans
    height = max(bottom for _, bottom in spans) + 1
    outlines = {side: [0] * height for side in (1, -1)}
    places: dict[int, int] = {}
    queued = set()
    for root in range(len(spans)):
        waiting = [] if root in queued else [(0, 0, root)]
        queued.add(root)
        while waiting:
            column = heappop(waiting)[2]
            if not len(places) % 64:
                pulse()
            top, bottom = spans[column]
            linked = [link.upper + link.lower - column for link in links_of[column]]
            near = [places[other] for other in linked if other in places] or [0]
            free = [side * (max(outline[top : bottom + 1]) + 1) for side, outline in outlines.items()]
            distances = [sum(abs(at - other) for other in near) for at in free]
            place = free[distances.index(min(distances))] if column else 0
            places[column] = place
            outlines[1 if place > 0 else -1][top : bottom + 1] = [abs(place)] * (bottom - top + 1)
            for other in linked:
                if other not in queued:
                    queued.add(other)
                    # Scrambled ties: overlapping equals, taken in turn, would form an ever wider staircase.
                    heappush(
                        waiting,
                        (length_sign * (spans[other][1] - spans[other][0]), other * 40503 % 65536, other),
                    )
    return [places[column] for column in range(len(spans))]


class _Sifter:
    """Moves one column at a time to the place where it takes part in the fewest crossings."""

    def __init__(self, columns: Columns, links: list[Link], pulse: Pulse) -> None:
        self._spans, self._pulse = columns.spans, pulse
        self._links_of = _by_column(links, len(columns.spans), pulse)
        height = max(bottom for _, bottom in columns.spans) + 3  # with the two rows outside
        self._links: list[list[Link]] = [[] for _ in range(height)]
        for link in links:
            self._links[link.row].append(link)
        turning: list[list[int]] = [[] for _ in range(height)]
        for column, (top, bottom) in paced(enumerate(columns.spans), pulse):
            if top < bottom:
                turning[top].append(column)
                turning[bottom].append(column)
        # The columns that carry on below each row, where that is no crowd.
        self._passing: dict[int, list[int]] = {}
        passing: set[int] = set()
        for row in paced(range(height), pulse):
            passing.symmetric_difference_update(turning[row])
            if len(passing) + len(self._links[row]) <= _CROWD:
                self._passing[row] = list(passing)
        crowds = [0, *accumulate(row not in self._passing for row in range(height))]
        self._movable = [
            column
            for column, (top, bottom) in enumerate(columns.spans)
            if column and crowds[max(top - 1, 0)] == crowds[bottom + 1]
        ]

    def crossings(self, order: list[int]) -> int:
        """Those outside crowds."""
        places, found = _places_of(order), 0
        for row, passing in paced(self._passing.items(), self._pulse):
            lines = [(places[column], places[column]) for column in passing]
            for link in self._links[row]:
                start, end = _ends(link, places)
                found += sum((start - top) * (end - bottom) < 0 for top, bottom in lines)
                lines.append((start, end))
        return found

    def improve(self, order: list[int]) -> bool:
        places, moves = _places_of(order), 0
        for column in paced(self._movable, self._pulse):
            # Ever smaller steps past a neighbour keep two columns from landing on one place.
            better = self._better_place(column, places, 1 / (moves + 3))
            if better is not None:
                places[column] = better
                moves += 1
        order.sort(key=places.__getitem__)
        return moves > 0

    def _better_place(self, column: int, places: list[float], step: float) -> float | None:
        here = places[column]
        changes = self._changes(column, places)
        marks = sorted(place for place, change in changes.items() if change)
        crossings = [0, *accumulate(changes[mark] for mark in marks)]
        now = sum(mark < here for mark in marks)
        best = min(range(len(crossings)), key=lambda slot: (crossings[slot], abs(slot - now)))
        if best == now:
            return None
        return marks[best - 1] + step if best > now else marks[best] - step

    def _changes(self, column: int, places: list[float]) -> dict[float, int]:
        """The crossings that the column gains by moving right past each place."""
        changes: dict[float, int] = defaultdict(int)
        top, bottom = self._spans[column]
        for links in self._links[top:bottom]:
            for _, upper, lower, _, _ in links:
                if upper != column != lower != upper:
                    turn = 1 if places[upper] < places[lower] else -1
                    changes[places[upper]] += turn
                    changes[places[lower]] -= turn
        for own in (link for link in self._links_of[column] if link.row in self._passing):
            near, far = (0, 1) if own.upper == column else (1, 0)
            anchor = _ends(own, places)[far]
            for other in self._passing[own.row]:
                if other != column:
                    changes[places[other]] += (places[other] > anchor) - (places[other] < anchor)
            for link in self._links[own.row]:
                if link.upper != column != link.lower:
                    end = _ends(link, places)[far]
                    changes[places[link[1 + near]]] += (end > anchor) - (end < anchor)
        return changes


def _by_column(links: list[Link], count: int, pulse: Pulse) -> list[list[Link]]:
    links_of: list[list[Link]] = [[] for _ in range(count)]
    for link in paced(links, pulse):
        if link.upper != link.lower:
            links_of[link.upper].append(link)
            links_of[link.lower].append(link)
    return links_of


def _places_of(order: list[int]) -> list[float]:
    places = [0.0] * len(order)
    for place, column in enumerate(order):
        places[column] = place
    return places


def _ends(link: Link, places: list[float]) -> tuple[float, float]:
    return places[link.upper] + link.leaves * _PIXEL, places[link.lower] + link.enters * _PIXEL
