"""Find what lies on a cycle. In a sound graph that is only ever blocks, which are then split."""

from collections.abc import Sequence
from itertools import groupby

from omforge.scene.layout.parts import Net, Pulse, paced
from omforge.scene.layout.rows import flow_order


def rings_of(count: int, nets: Sequence[Net], pulse: Pulse) -> list[list[int]]:
    """The parts in running order, with those on one cycle in one list (Kosaraju's components)."""
    targets: list[list[int]] = [[] for _ in range(count)]
    for net in nets:
        targets[net.source] += net.targets
    flow, rings = flow_order(count, nets, pulse), [-1] * count
    for turn in paced(reversed(range(count)), pulse):
        pending = [flow[turn]]
        while pending:
            if rings[part := pending.pop()] < 0:
                rings[part] = turn
                pending += targets[part]
    return [sorted(ring) for _, ring in groupby(sorted(flow, key=rings.__getitem__), rings.__getitem__)]
