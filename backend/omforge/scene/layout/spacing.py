"""Give every column an x: clear of its neighbours, and close to what it is linked to."""

from bisect import bisect_left, insort
from collections.abc import Sequence

from omforge.scene.layout.parts import Block, Columns, Pulse, paced

_BLOCK_MARGIN = 10
_LANE_REACH = (6, 6)
_LEAST_BEND = 160
_ROUNDS = 3


def space_columns(
    columns: Columns, order: Sequence[int], blocks: Sequence[Block], rows: Sequence[int], pulse: Pulse
) -> list[int]:
    lefts, rights = _clearances(columns, order, blocks, rows, pulse)
    xs = [0] * len(order)
    trunk = order.index(0)
    for column in paced(reversed(order[:trunk]), pulse):
        xs[column] = min([0, *(xs[other] - gap for other, gap in rights[column].items())])
    for column in paced(order[trunk + 1 :], pulse):
        xs[column] = max([0, *(xs[other] + gap for other, gap in lefts[column].items())])

    def nearest_free(column: int, wanted: int) -> int:
        wanted = max([wanted, *(xs[other] + gap for other, gap in lefts[column].items())])
        return min([wanted, *(xs[other] - gap for other, gap in rights[column].items())])

    linked: list[list[int]] = [[] for _ in order]
    for _, upper, lower, _, _ in paced(columns.links, pulse):
        if upper != lower:
            linked[upper].append(lower)
            linked[lower].append(upper)
    outside_in = [column for column in (*order[:trunk], *reversed(order[trunk + 1 :])) if linked[column]]
    for column in paced(outside_in * _ROUNDS, pulse):
        pulls = sorted(xs[other] for other in linked[column])
        wanted = min(max(xs[column], pulls[(len(pulls) - 1) // 2]), pulls[len(pulls) // 2])
        xs[column] = nearest_free(column, wanted)

    # A small bend is not worth following: the inner piece moves out to meet the other.
    joints = [*columns.continues.items()]
    for upper, lower in paced((joints + joints[::-1]) * _ROUNDS, pulse):
        inner, outer = sorted((upper, lower), key=lambda piece: abs(xs[piece]))
        if abs(xs[outer] - xs[inner]) < _LEAST_BEND:
            xs[inner] = nearest_free(inner, xs[outer])
    return xs


def _clearances(
    columns: Columns, order: Sequence[int], blocks: Sequence[Block], rows: Sequence[int], pulse: Pulse
) -> tuple[list[dict[int, int]], list[dict[int, int]]]:
    """For each column, the least distance to those that it is ever next to, on its left and on its right.

    Only columns with a block or a start in a row are looked at, so a lane costs nothing for its length.
    """
    places = {column: place for place, column in enumerate(order)}
    height = max(rows) + 1
    starting: list[list[int]] = [[] for _ in range(height)]
    ending: list[list[int]] = [[] for _ in range(height)]
    reaches: list[dict[int, tuple[int, int]]] = [{} for _ in range(height)]
    for column, (top, bottom) in paced(enumerate(columns.spans), pulse):
        starting[top].append(places[column])
        ending[bottom].append(places[column])
        reaches[top][places[column]] = _LANE_REACH
    for index, block in paced(enumerate(blocks), pulse):
        left, right = block.reach
        margined = _LANE_REACH if block.pin else (left + _BLOCK_MARGIN, right + _BLOCK_MARGIN)
        reaches[rows[index]][places[columns.of_cell[index]]] = margined

    lefts: list[dict[int, int]] = [{} for _ in order]
    rights: list[dict[int, int]] = [{} for _ in order]
    abreast: list[int] = []
    for row, reach in paced(enumerate(reaches), pulse):
        for place in starting[row]:
            insort(abreast, place)
        for place in paced(reach, pulse):
            at = bisect_left(abreast, place)
            for other in abreast[max(at - 1, 0) : at + 2]:
                if other != place:
                    low, high = min(place, other), max(place, other)
                    left, right = order[low], order[high]
                    needed = reach.get(low, _LANE_REACH)[1] + reach.get(high, _LANE_REACH)[0]
                    gap = max(needed, lefts[right].get(left, 0))
                    lefts[right][left] = rights[left][right] = gap
        for place in ending[row]:
            del abreast[bisect_left(abreast, place)]
    return lefts, rights
