"""Rows, columns, order, spacing, routes.

Blocks hang from the top of their row. Lines pass a row upright, in room of their own, and move sideways only
in the empty band between two rows, so none can run through a block or a label.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from omforge.scene.layout.columns import cut_into_columns
from omforge.scene.layout.order import order_columns
from omforge.scene.layout.parts import Block, Columns, Net, Pulse, paced
from omforge.scene.layout.rows import assign_rows, flow_order
from omforge.scene.layout.spacing import space_columns

_MARGIN = 24
_LOW_BAND, _HIGH_BAND = 12, 96
_ARRIVAL_SPACING = 16
_ARROW = 7

Points = tuple[int, ...]


@dataclass(frozen=True)
class Arrangement:
    """`corners` has each block's top left. `routes` has, for each net, the points to each of its targets."""

    corners: list[tuple[int, int]]
    routes: list[list[Points]]
    width: int
    height: int


def arrange(blocks: Sequence[Block], nets: Sequence[Net], footer: int, pulse: Pulse) -> Arrangement:
    """`footer` is the height kept for labels below each row. No net may have its source as a target."""
    if not blocks:
        return Arrangement([], [], 0, 0)
    flow = flow_order(len(blocks), nets, pulse)
    downward, origins = _turn_downward(nets, flow, pulse)
    rows = assign_rows(flow, downward, pulse)
    columns = cut_into_columns(blocks, downward, rows, pulse)
    column_xs = space_columns(columns, order_columns(columns, pulse), blocks, rows, pulse)

    xs = [column_xs[column] for column in columns.of_cell]
    left = min(chain(xs, (x - block.room // 2 for x, block in zip(xs, blocks, strict=False)))) - _MARGIN
    right = max(chain(xs, (x + block.room // 2 for x, block in zip(xs, blocks, strict=False)))) + _MARGIN
    xs = [x - left for x in xs]
    tops, floors = _row_levels(blocks, rows, columns, column_xs, footer)
    arrivals = _arrivals(blocks, downward, columns, xs, pulse)

    found: dict[tuple[int, int], Points] = {}
    for index, (source, targets, offset) in enumerate(downward):
        row, x = rows[source], xs[source] + offset
        stem = (x, tops[row] + blocks[source].height, x, floors[row])
        for target, carrier in paced(zip(targets, columns.carriers[index], strict=True), pulse):
            lane = (xs[carrier], tops[row + 1] - _ARROW, xs[carrier], floors[rows[target] - 1])
            end, y = arrivals[index, target], tops[rows[target]]
            points = (*stem, *(lane if carrier != source else ()), end, y - _ARROW, end, y)
            if source == nets[origins[index]].source:
                found[origins[index], target] = points
            else:
                pairs = zip(points[-2::-2], points[::-2], strict=True)
                found[origins[index], source] = tuple(chain.from_iterable(pairs))
    return Arrangement(
        [(xs[i] - block.width // 2, tops[rows[i]]) for i, block in paced(enumerate(blocks), pulse)],
        [[found[i, target] for target in net.targets] for i, net in paced(enumerate(nets), pulse)],
        right - left,
        floors[-1] + _MARGIN,
    )


def _turn_downward(nets: Sequence[Net], flow: Sequence[int], pulse: Pulse) -> tuple[list[Net], list[int]]:
    """The nets with each step that closes a cycle turned round, and the index that each came from."""
    turn = {block: index for index, block in enumerate(flow)}
    downward, origins = [], []
    for index, (source, targets, offset) in paced(enumerate(nets), pulse):
        onward = tuple(target for target in targets if turn[target] > turn[source])
        parts = [Net(source, onward, offset)] if onward else []
        parts += [
            Net(target, (source,), _ARRIVAL_SPACING) for target in targets if turn[target] < turn[source]
        ]
        downward += parts
        origins += [index] * len(parts)
    return downward, origins


def _row_levels(
    blocks: Sequence[Block], rows: Sequence[int], columns: Columns, column_xs: Sequence[int], footer: int
) -> tuple[list[int], list[int]]:
    """Where each row starts and ends. A band is taller where lines have far to go across it."""
    heights = [0] * (max(rows) + 1)
    bands = [_LOW_BAND] * len(heights)
    for block, row in zip(blocks, rows, strict=True):
        heights[row] = max(heights[row], block.height + footer)
    for row, upper, lower in columns.links:
        across = abs(column_xs[upper] - column_xs[lower])
        bands[row] = max(bands[row], min(2 * _LOW_BAND + across // 16, _HIGH_BAND))
    tops = list(accumulate(map(sum, zip(heights, bands, strict=True)), initial=_MARGIN))
    return tops, [top + height for top, height in zip(tops, heights, strict=False)]


def _arrivals(
    blocks: Sequence[Block], nets: Sequence[Net], columns: Columns, xs: Sequence[int], pulse: Pulse
) -> dict[tuple[int, int], int]:
    """Where each net meets each target: side by side as they come, with the straightest in the middle."""
    coming: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for index, (source, targets, offset) in paced(enumerate(nets), pulse):
        for target, carrier in zip(targets, columns.carriers[index], strict=True):
            coming[target].append((xs[carrier] + (offset if carrier == source else 0) - xs[target], index))
    arrivals = {}
    for target, lines in paced(coming.items(), pulse):
        lines.sort()
        straight = (place for place, (across, _) in enumerate(lines) if not across)
        middle = next(straight, (len(lines) - 1) / 2)
        spacing = min(_ARRIVAL_SPACING, blocks[target].width * 0.4 / max(middle, len(lines) - 1 - middle, 1))
        for place, (_, index) in enumerate(lines):
            arrivals[index, target] = xs[target] + round((place - middle) * spacing)
    return arrivals
