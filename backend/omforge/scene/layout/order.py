"""Put the columns in one order from left to right, with few crossings."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import accumulate

from omforge.scene.layout.parts import Columns, Link, Pulse, paced

_ROUNDS = 4
# Sifting takes time by the square of the lines abreast, and past this many nobody follows one by eye.
_CROWD = 48


def order_columns(columns: Columns, pulse: Pulse) -> list[int]:
    links_of: list[list[Link]] = [[] for _ in columns.spans]
    for link in paced(columns.links, pulse):
        links_of[link.upper].append(link)
        links_of[link.lower].append(link)
    sifter = _Sifter(columns, links_of, pulse)
    tried = []
    # Short columns first suits tangled graphs; long ones first suits a mask beside repeated layers.
    for length_sign in (1, -1):
        places = _nest(columns, links_of, length_sign, pulse)
        order = sorted(range(len(places)), key=places.__getitem__)
        for _ in range(_ROUNDS):
            if not sifter.improve(order):
                break
        crossings = sifter.crossings(order)
        if not crossings:
            return order
        tried.append((crossings, order))
    return min(tried)[1]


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

    def __init__(self, columns: Columns, links_of: list[list[Link]], pulse: Pulse) -> None:
        self._spans, self._links_of, self._pulse = columns.spans, links_of, pulse
        height = max(bottom for _, bottom in columns.spans) + 1
        self._links: list[list[Link]] = [[] for _ in range(height)]
        for link in columns.links:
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
        places = {column: place for place, column in enumerate(order)}
        found = 0
        for row, passing in paced(self._passing.items(), self._pulse):
            lines = [(places[column], places[column]) for column in passing]
            for _, upper, lower in self._links[row]:
                start, end = places[upper], places[lower]
                found += sum((start - top) * (end - bottom) < 0 for top, bottom in lines)
                lines.append((start, end))
        return found

    def improve(self, order: list[int]) -> bool:
        places = [0.0] * len(order)
        for place, column in enumerate(order):
            places[column] = place
        moves = 0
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
            for _, upper, lower in links:
                if upper != column != lower:
                    turn = 1 if places[upper] < places[lower] else -1
                    changes[places[upper]] += turn
                    changes[places[lower]] -= turn
        for row, upper, lower in self._links_of[column]:
            anchor = places[upper + lower - column]
            lines = [(places[other], places[other]) for other in self._passing[row] if other != column]
            lines += [
                (places[a], places[b]) if upper == column else (places[b], places[a])
                for _, a, b in self._links[row]
                if a != column != b
            ]
            for near_end, far_end in lines:
                changes[near_end] += (far_end > anchor) - (far_end < anchor)
        return changes
