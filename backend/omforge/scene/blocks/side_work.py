"""Put what only works out shapes into blocks of its own, so that the way of the data stands clear."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from omforge.scene.blocks.group import Group, Unit, leaves, named_after
from omforge.scene.layout.parts import Pulse, paced
from omforge.views.diagram import Item
from omforge.views.scene import Family

_LEAST_ITEMS = 3


def is_side_work(units: Iterable[Unit], items: Sequence[Item]) -> bool:
    return all(
        is_side_work(unit.children, items) if isinstance(unit, Group) else items[unit].family is Family.SHAPE
        for unit in units
    )


def set_aside(
    units: list[Unit], items: Sequence[Item], feeders: Sequence[Sequence[int]], depth: int, pulse: Pulse
) -> list[Unit]:
    """`units` are in an order in which they could run, and so are those returned."""
    aside = [is_side_work([unit], items) for unit in paced(units, pulse)]
    if all(aside) or not any(aside):
        return units
    stages = list(paced(_stages(units, aside, feeders), pulse))
    gathered: list[Unit] = []
    for stage, places in groupby(sorted(range(len(units)), key=stages.__getitem__), stages.__getitem__):
        own = [units[place] for place in places]
        if stage % 2 and len(own) > 1 and len(leaves(own)) >= _LEAST_ITEMS:
            own = [Group(named_after("shapes", own[0], items), "shapes", own, depth)]
        gathered += own
    return gathered


def _stages(units: list[Unit], aside: list[bool], feeders: Sequence[Sequence[int]]) -> Iterator[int]:
    """Data has the even stages and side work the odd. No path goes to an earlier one, so each is a block."""
    reached: dict[int, int] = {}
    for unit, side in zip(units, aside, strict=True):
        inside = leaves([unit])
        stage = max((reached.get(feeder, 0) for index in inside for feeder in feeders[index]), default=0)
        stage += stage % 2 != side
        reached.update(dict.fromkeys(inside, stage))
        yield stage
