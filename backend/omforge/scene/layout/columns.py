"""Cut the graph into upright paths, heaviest first, so that trunks are straight by construction."""

from collections.abc import Sequence

from omforge.scene.layout.parts import Block, Columns, Inlets, Link, Net, Pulse, paced


def cut_into_columns(
    blocks: Sequence[Block], nets: Sequence[Net], inlets: Inlets, rows: Sequence[int], pulse: Pulse
) -> Columns:
    cells = _Cells(blocks, nets, rows, pulse)
    carriers = [cells.carry(number, net, inlets) for number, net in paced(enumerate(nets), pulse)]
    of_cell, spans = cells.chain(pulse)
    links = {
        Link(cells.tops[lower] - 1, of_cell[upper], of_cell[lower], leaves, enters): None
        for upper, lower, leaves, enters in paced(cells.steps, pulse)
        if of_cell[upper] != of_cell[lower] or leaves or enters
    }
    return Columns(spans, of_cell, cells.tops, list(links), carriers)


class _Cells:
    """Blocks and lanes, each with the weight of the heaviest path down to it and of that on from it."""

    def __init__(self, blocks: Sequence[Block], nets: Sequence[Net], rows: Sequence[int], pulse: Pulse):
        self.tops, self.bottoms = list(rows), list(rows)
        self.steps: list[tuple[int, int, int, int]] = []  # two cells, and then as in a Link
        self._blocks = blocks
        weights = [block.weight for block in blocks]
        fed = {target for net in nets for target in net.targets}
        self.before = [0 if block in fed else weight for block, weight in enumerate(weights)]
        self.after = weights.copy()
        downwards = sorted(nets, key=lambda net: rows[net.source])
        for source, targets, _, _ in paced(downwards, pulse):
            for target in targets:
                if weights[target] and self.before[source]:
                    self.before[target] = max(self.before[target], self.before[source] + weights[target])
        for source, targets, _, _ in paced(reversed(downwards), pulse):
            if weights[source]:
                onward = max(self.after[target] for target in targets)
                self.after[source] = max(self.after[source], weights[source] + onward)
        self._weights = weights

    def carry(self, number: int, net: Net, inlets: Inlets) -> list[int]:
        """The cell just above each target. Targets share lanes: a mask that every layer reads is one line."""
        source, tops = net.source, self.tops
        far = [target for target in net.targets if tops[target] > tops[source] + 1]
        lanes: dict[int, int] = {}
        leaves = net.offset if self._blocks[source].frame else 0
        if far:
            main = max(net.targets, key=self.after.__getitem__)
            # A path can only follow a lane to its end, so one ends where the main path turns off.
            on_path = self.before[main] == self.before[source] + self._weights[main]
            turn = tops[main] if on_path else 0
            for served in ([t for t in far if tops[t] <= turn], [t for t in far if tops[t] > turn]):
                if served:
                    lane = self._add_lane(source, served)
                    lanes.update(dict.fromkeys(served, lane))
                    self.steps.append((source, lane, leaves, 0))
        carriers = [lanes.get(target, source) for target in net.targets]
        for carrier, target in zip(carriers, net.targets, strict=True):
            enters = inlets.get((number, target), 0)
            self.steps.append((carrier, target, leaves if carrier == source else 0, enters))
        return carriers

    def _add_lane(self, source: int, targets: list[int]) -> int:
        lane, end = len(self.tops), max(self.tops[target] for target in targets)
        self.tops.append(self.tops[source] + 1)
        self.bottoms.append(end - 1)
        self.before.append(self.before[source])
        self.after.append(max(self.after[target] for target in targets if self.tops[target] == end))
        self._weights.append(0)
        return lane

    def chain(self, pulse: Pulse) -> tuple[list[int], list[tuple[int, int]]]:
        """Each cell's column, and each column's first and last row."""
        above: list[list[int]] = [[] for _ in self.tops]
        below: list[list[int]] = [[] for _ in self.tops]
        for upper, lower, _, _ in paced(self.steps, pulse):
            if self.bottoms[upper] + 1 == self.tops[lower]:
                above[lower].append(upper)
                below[upper].append(lower)
        of_cell = [-1] * len(self.tops)
        spans: list[tuple[int, int]] = []

        def extend(cell: int, neighbours: list[list[int]], weights: list[int]) -> int:
            while free := [other for other in neighbours[cell] if of_cell[other] < 0]:
                cell = max(free, key=weights.__getitem__)
                of_cell[cell] = len(spans)
                if not cell % 256:
                    pulse()
            return cell

        lightness = [own - a - b for own, a, b in zip(self._weights, self.before, self.after, strict=True)]
        for cell in paced(sorted(range(len(of_cell)), key=lightness.__getitem__), pulse):
            if of_cell[cell] < 0:
                of_cell[cell] = len(spans)
                first, last = extend(cell, above, self.before), extend(cell, below, self.after)
                spans.append((self.tops[first], self.bottoms[last]))
        return of_cell, spans
