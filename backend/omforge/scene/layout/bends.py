"""Let very long columns bend, so that one wide place does not hold them far out for their whole length."""

from collections.abc import Sequence
from heapq import nlargest

from omforge.scene.layout.parts import Columns, Link, Pulse, paced

_LEAST_STRETCH = 48
# Both bound the points of a route, and so the size of a scene.
_MOST_STRETCHES = 32
_MOST_COLUMNS = 64


def allow_bends(columns: Columns, order: Sequence[int], rows: Sequence[int], pulse: Pulse) -> list[int]:
    """Cut `columns` inside their lanes, and return the new order.

    Pieces keep their column's place in the order, so a bend never adds a crossing.
    """
    spans = columns.spans
    stretch = max(_LEAST_STRETCH, max(rows) // _MOST_STRETCHES)
    occupied = set(zip(columns.of_cell, rows, strict=False))
    pieces: dict[int, list[int]] = {}
    joints = []
    for column in nlargest(_MOST_COLUMNS, range(1, len(spans)), key=lambda c: spans[c][1] - spans[c][0]):
        (top, bottom), piece = spans[column], column
        # At the same rows for all, so that neighbours can bend together.
        for cut in range(stretch, bottom - stretch // 4, stretch):
            if cut > top + stretch // 4 and occupied.isdisjoint({(column, cut - 1), (column, cut)}):
                spans[piece] = (spans[piece][0], cut - 1)
                joints.append(Link(cut - 1, piece, len(spans)))
                columns.continues[piece] = len(spans)
                piece = len(spans)
                pieces.setdefault(column, []).append(piece)
                spans.append((cut, bottom))
    cells = zip(columns.of_cell, columns.cell_tops, strict=True)
    columns.of_cell = [columns.at_row(column, top) for column, top in paced(cells, pulse)]
    columns.links = joints + [
        Link(row, columns.at_row(upper, row), columns.at_row(lower, row + 1))
        for row, upper, lower, _, _ in paced(columns.links, pulse)
    ]
    return [piece for column in order for piece in (column, *pieces.get(column, ()))]
