"""The height of each row, and the way of each line.

Blocks hang from the top of their row. Lines pass a row upright, in room of their own, and move sideways only
in the empty band between two rows, so none can run through a block or a label.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from omforge.scene.layout.parts import Block, Columns, Inlets, Net, Pulse, paced

PORT_SPACING = 16
_LOW_BAND, _HIGH_BAND = 12, 96
_ARROW = 7

Points = tuple[int, ...]


class Router:
    def __init__(
        self,
        blocks: Sequence[Block],
        nets: Sequence[Net],
        rows: Sequence[int],
        columns: Columns,
        xs: Sequence[int],
        inlets: Inlets,
        pulse: Pulse,
    ) -> None:
        self._blocks, self._nets, self._rows, self._columns, self._xs = blocks, nets, rows, columns, xs
        heights = [0] * (max(rows) + 1)
        for block, row in zip(blocks, rows, strict=True):
            heights[row] = max(heights[row], block.height + block.footer)
        self._arrivals = self._spread_arrivals(pulse)
        self._arrivals.update({key: self._x(key[1]) + offset for key, offset in inlets.items()})
        # A band is taller where lines have far to go across it.
        bands = [_LOW_BAND] * len(heights)
        for row, distance in paced(self._swerves(), pulse):
            if distance:
                bands[row] = max(bands[row], min(2 * _LOW_BAND + abs(distance) // 16, _HIGH_BAND))
        self._tops = list(accumulate(map(sum, zip(heights, bands, strict=True)), initial=0))
        self._floors = [top + height for top, height in zip(self._tops, heights, strict=False)]
        self.height = self._floors[-1]

    def corner(self, block: int) -> tuple[int, int]:
        own = self._blocks[block]
        return self._x(block) + own.lean - own.width // 2, self._tops[self._rows[block]]

    def routes(self, net: int) -> Iterator[Points]:
        source, targets, offset, _ = self._nets[net]
        row, x = self._rows[source], self._x(source) + offset
        stem = (x, self._tops[row] + self._blocks[source].height, x, self._floors[row])
        for target, carrier in zip(targets, self._columns.carriers[net], strict=True):
            lane = [] if carrier == source else self._lane(carrier, row + 1, self._rows[target] - 1)
            end, y = self._arrivals[net, target], self._tops[self._rows[target]]
            yield (*stem, *lane, end, y - _ARROW, end, y)

    def _x(self, cell: int) -> int:
        return self._xs[self._columns.of_cell[cell]]

    def _swerves(self) -> Iterator[tuple[int, int]]:
        """The row below which a line moves sideways, and by how much."""
        for row, upper, lower, _, _ in self._columns.links:
            yield row, self._xs[upper] - self._xs[lower]
        for net, (source, targets, offset, _) in enumerate(self._nets):
            for target, carrier in zip(targets, self._columns.carriers[net], strict=True):
                if carrier != source:
                    yield self._rows[source], self._x(source) + offset - self._x(carrier)
                yield (
                    self._rows[target] - 1,
                    self._approach(net, target, carrier) - self._arrivals[net, target],
                )

    def _approach(self, net: int, target: int, carrier: int) -> int:
        """The net's x in the row above the target."""
        source, _, offset, _ = self._nets[net]
        column = self._columns.at_row(self._columns.of_cell[carrier], self._rows[target] - 1)
        return self._xs[column] + (offset if carrier == source else 0)

    def _lane(self, cell: int, row: int, last: int) -> list[int]:
        points: list[int] = []
        column = self._columns.of_cell[cell]
        while row <= last:
            column = self._columns.at_row(column, row)
            x, end = self._xs[column], min(self._columns.spans[column][1], last)
            if points and points[-2] == x:
                points[-1] = self._floors[end]
            else:
                points += (x, self._tops[row] - _ARROW, x, self._floors[end])
            row = end + 1
        return points

    def _spread_arrivals(self, pulse: Pulse) -> dict[tuple[int, int], int]:
        """Where each net meets each target: side by side as they come, with a straight one in the middle."""
        columns = self._columns
        coming: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for net, (_, targets, _, _) in paced(enumerate(self._nets), pulse):
            for target, carrier in paced(zip(targets, columns.carriers[net], strict=True), pulse):
                coming[target].append((self._approach(net, target, carrier) - self._x(target), net))
        arrivals = {}
        for target, lines in paced(coming.items(), pulse):
            lines.sort()
            straight = (place for place, (across, _) in enumerate(lines) if not across)
            middle = next(straight, (len(lines) - 1) / 2)
            furthest = max(middle, len(lines) - 1 - middle, 1)
            spacing = min(PORT_SPACING, self._blocks[target].width * 0.4 / furthest)
            for place, (_, net) in enumerate(lines):
                arrivals[net, target] = self._x(target) + round((place - middle) * spacing)
        return arrivals
