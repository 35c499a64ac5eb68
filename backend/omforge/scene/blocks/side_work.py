"""Put what only works out shapes into blocks of its own, so that the way of the data stands clear."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from omforge.scene.blocks.group import Group, Unit, leaves, named_after
from omforge.scene.layout.parts import Pulse, paced
from omforge.views.diagram import Item
from omforge.views.scene import Family

_LEAST_ITEMS = 3


class SideWork:
    """The units that are `in` it hold nothing else."""

    def __init__(self, items: Sequence[Item], feeders: Sequence[Sequence[int]], pulse: Pulse) -> None:
        self._items, self._feeders, self._pulse = items, feeders, pulse
        self._shaping = [item.family is Family.SHAPE for item in items]

    def __contains__(self, unit: Unit) -> bool:
        return self.has_all(unit.children) if isinstance(unit, Group) else self._shaping[unit]

    def has_all(self, units: Sequence[Unit]) -> bool:
        return all(map(self.__contains__, units))

    def set_aside(self, units: list[Unit], depth: int) -> list[Unit]:
        """`units` are in an order in which they could run, and so are those returned."""
        aside = [unit in self for unit in paced(units, self._pulse)]
        if all(aside) or not any(aside):
            return units
        stages = list(paced(self._stages(units, aside), self._pulse))
        gathered: list[Unit] = []
        for stage, places in groupby(sorted(range(len(units)), key=stages.__getitem__), stages.__getitem__):
            own = [units[place] for place in places]
            if stage % 2 and len(own) > 1 and len(leaves(own)) >= _LEAST_ITEMS:
                own = [Group(named_after("shapes", own[0], self._items), "shapes", own, depth)]
            gathered += own
        return gathered

    def _stages(self, units: list[Unit], aside: list[bool]) -> Iterator[int]:
        """Data has the even stages and side work the odd. No path goes back, so each can be a block."""
        reached: dict[int, int] = {}
        for unit, side in zip(units, aside, strict=True):
            inside = leaves([unit])
            stage = max([0] + [reached.get(feeder, 0) for index in inside for feeder in self._feeders[index]])
            stage += stage % 2 != side
            for index in inside:
                reached[index] = stage
            yield stage
