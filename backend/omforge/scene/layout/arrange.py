"""Rows, columns, order, spacing, routes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

from omforge.scene.layout.bends import allow_bends
from omforge.scene.layout.columns import cut_into_columns
from omforge.scene.layout.order import order_columns
from omforge.scene.layout.parts import Block, Columns, Inlets, Net, Pulse, paced, side_by_side
from omforge.scene.layout.routes import PORT_SPACING, Points, Router
from omforge.scene.layout.rows import assign_rows, flow_order
from omforge.scene.layout.spacing import space_columns


@dataclass(frozen=True)
class Arrangement:
    """`corners` has each block's top left. For each net, `routes` has the points to each of its targets.

    `trunk` is the x of the heaviest path.
    """

    corners: list[tuple[int, int]]
    routes: list[list[Points]]
    trunk: int
    width: int
    height: int


def arrange(blocks: Sequence[Block], nets: Sequence[Net], inlets: Inlets, pulse: Pulse) -> Arrangement:
    """No net may have its source as a target, and no cycle may pass through a frame."""
    if not blocks:
        return Arrangement([], [], 0, 0, 0)
    flow = flow_order(len(blocks), nets, pulse, from_the_end=True)
    downward, origins = _turn_downward(blocks, nets, flow, pulse)
    turned = {origin: index for index, origin in enumerate(origins)} if inlets else {}
    inlets = {(turned[net], target): offset for (net, target), offset in inlets.items()}
    rows = assign_rows(flow, blocks, downward, pulse)
    columns = cut_into_columns(blocks, downward, inlets, rows, pulse)
    order = allow_bends(columns, order_columns(columns, blocks, pulse), rows, pulse)
    xs = space_columns(columns, order, blocks, rows, pulse)

    reaches = [(xs[column], block.reach) for column, block in zip(columns.of_cell, blocks, strict=False)]
    left = min(*xs, *(x - reach[0] for x, reach in reaches))
    right = max(*xs, *(x + reach[1] for x, reach in reaches))
    _untangle_outlets(blocks, nets, downward, origins, columns, xs, inlets)
    router = Router(blocks, downward, rows, columns, [x - left for x in xs], inlets, pulse)

    found: dict[tuple[int, int], Points] = {}
    for index, (source, targets, _, _) in paced(enumerate(downward), pulse):
        for target, points in paced(zip(targets, router.routes(index), strict=True), pulse):
            if source == nets[origins[index]].source:
                found[origins[index], target] = points
            else:
                pairs = zip(points[-2::-2], points[::-2], strict=True)
                found[origins[index], source] = tuple(chain.from_iterable(pairs))
    return Arrangement(
        [router.corner(block) for block in paced(range(len(blocks)), pulse)],
        [[found[i, target] for target in net.targets] for i, net in paced(enumerate(nets), pulse)],
        xs[0] - left,
        right - left,
        router.height,
    )


def _turn_downward(
    blocks: Sequence[Block], nets: Sequence[Net], flow: Sequence[int], pulse: Pulse
) -> tuple[list[Net], list[int]]:
    """The nets with each step that closes a cycle turned round, and the index that each came from."""
    turn = {block: index for index, block in enumerate(flow)}
    downward, origins = [], []
    for index, net in paced(enumerate(nets), pulse):
        source, targets = net.source, net.targets
        onward = tuple(target for target in targets if turn[target] > turn[source])
        parts = [net._replace(targets=onward)] if onward else []
        back = (target for target in targets if turn[target] < turn[source])
        parts += (Net(target, (source,), min(PORT_SPACING, blocks[target].width // 3)) for target in back)
        downward += parts
        origins += [index] * len(parts)
    return downward, origins


def _untangle_outlets(
    blocks: Sequence[Block],
    nets: Sequence[Net],
    downward: list[Net],
    origins: Sequence[int],
    columns: Columns,
    xs: Sequence[int],
    inlets: Inlets,
) -> None:
    """Put each block's `downward` nets side by side again, in the order of where they go."""
    leaving = defaultdict(list)
    for index, (source, targets, _, _) in enumerate(downward):
        if source == nets[origins[index]].source and not blocks[source].frame:
            carried = zip(targets, columns.carriers[index], strict=True)
            steps = {target if carrier == source else carrier for target, carrier in carried}
            goal = fmean(xs[columns.of_cell[step]] + inlets.get((index, step), 0) for step in steps)
            leaving[source].append((goal, index))
    for siblings in (siblings for siblings in leaving.values() if len(siblings) > 1):
        indices = [index for _, index in sorted(siblings)]
        for index, offset in zip(indices, side_by_side([downward[i].room for i in indices]), strict=True):
            downward[index] = downward[index]._replace(offset=offset)
