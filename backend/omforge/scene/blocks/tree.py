"""A diagram's items in their blocks, numbered so that each block is one range."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from omforge.scene.blocks.cycles import rings_of
from omforge.scene.blocks.group import Group, Unit, leaves
from omforge.scene.blocks.repeats import SMALL_GRAPH
from omforge.scene.blocks.scopes import CYCLE, Nester, Scope, common_scope, settle_scopes
from omforge.scene.layout.parts import Net, Pulse, paced
from omforge.views.diagram import Item
from omforge.views.scene import PORTS, Family, port_id

_FIRST_BOXES = 32


class Tree:
    """`homes` has the block round each item. `maker` and `readers` are by tensor."""

    def __init__(self, items: Sequence[Item], source_scopes: Mapping[str, Scope], pulse: Pulse) -> None:
        feeders = _feeders(items, pulse)
        cycles: list[range] = []
        if _runs_backwards(feeders):
            items, cycles = _in_running_order(items, feeders, pulse)
            feeders = _feeders(items, pulse)
        scopes = settle_scopes(items, feeders, source_scopes, pulse)
        for cycle in cycles:
            scope = (*(common_scope(scopes[index] for index in cycle) or ()), f"{CYCLE} {cycle.start}")
            scopes[cycle.start : cycle.stop] = [scope] * len(cycle)
        units = Nester(items, scopes, feeders, pulse).top_level()

        order = leaves(units)
        self.items = [items[index] for index in order]
        self.scopes = [scopes[index] for index in order]
        shared = common_scope(s for s, item in zip(scopes, items, strict=True) if item.family not in PORTS)
        self.root = Group("", "", units, len(shared or ()))
        self.homes: list[Group] = []
        self.by_id: dict[str, Unit] = {}
        self._number(self.root, pulse)
        self.maker = {tensor: index for index, item in enumerate(self.items) for tensor in item.makes}
        self.readers: dict[str, list[int]] = {}
        self._entering: list[tuple[str, ...]] = []
        # For each item, the first and the last that a line joins it to, or itself.
        self._firsts, self._lasts = list(range(len(order))), list(range(len(order)))
        for index, item in paced(enumerate(self.items), pulse):
            self.by_id[item.id] = index
            for member in item.members:
                self.by_id.setdefault(member, index)
            self._join(index, item.reads)
        self._leaving: dict[Group, list[str]] = {}
        self._data_before = [0, *accumulate(item.family is not Family.SHAPE for item in self.items)]
        self.first_open = self._first_open()
        for cycle in cycles:  # it is a fault, so nothing may hide it
            self.first_open.update(group.id for group in self.around(self.by_id[items[cycle.start].id]))

    def find(self, name: str) -> tuple[str, Unit] | None:
        """The id that a node's, input's or output's name stands for, and the unit that shows it."""
        for wanted in (name, port_id(Family.INPUT, name), port_id(Family.OUTPUT, name)):
            if wanted in self.by_id:
                return wanted, self.by_id[wanted]
        return None

    def id_of(self, unit: Unit) -> str:
        return unit.id if isinstance(unit, Group) else self.items[unit].id

    def around(self, unit: Unit) -> Iterator[Group]:
        """The blocks that hold it, innermost first."""
        group = unit.parent if isinstance(unit, Group) else self.homes[unit]
        while group is not None and group is not self.root:
            yield group
            group = group.parent

    def is_side_work(self, unit: Unit) -> bool:
        if isinstance(unit, Group):
            return self._data_before[unit.start] == self._data_before[unit.end]
        return self._data_before[unit] == self._data_before[unit + 1]

    def reads(self, unit: Unit) -> Sequence[str]:
        """The tensors that come into it."""
        if not isinstance(unit, Group):
            return self._entering[unit]
        span = span_of(unit)
        read = {tensor: None for index in self._border(unit) for tensor in self._entering[index]}
        return [tensor for tensor in read if self.maker[tensor] not in span]

    def makes(self, unit: Unit) -> list[str]:
        """The tensors that leave it."""
        if not isinstance(unit, Group):
            return [t for t in self.items[unit].makes if t in self.readers and self.maker[t] == unit]
        if unit not in self._leaving:
            span, readers = span_of(unit), self.readers
            made = (tensor for index in self._border(unit) for tensor in self.makes(index))
            self._leaving[unit] = [t for t in made if not (readers[t][0] in span and readers[t][-1] in span)]
        return self._leaving[unit]

    def carries_data(self, tensor: str, first: int, end: int) -> bool:
        """To any of these items, rather than only shapes, or data of which only the shape is taken."""
        if self.is_side_work(self.maker[tensor]):
            return False
        readers = self.readers[tensor]
        places = range(bisect_left(readers, first), bisect_left(readers, end))
        return not all(map(self.is_side_work, map(readers.__getitem__, places)))

    def _join(self, index: int, reads: Sequence[str]) -> None:
        """Adds the lines that come into the next item."""
        makers = {tensor: maker for tensor in reads if (maker := self.maker.get(tensor, index)) != index}
        self._entering.append(tuple(makers))
        for tensor, maker in makers.items():
            self.readers.setdefault(tensor, []).append(index)
            first, last = (maker, index) if maker < index else (index, maker)
            self._firsts[last] = min(self._firsts[last], first)
            self._lasts[first] = max(self._lasts[first], last)

    def _border(self, group: Group) -> list[int]:
        """Its items that have a line to the outside. Looking up every tensor's name would be slow."""
        start, end = group.start, group.end
        return [at for at in range(start, end) if self._firsts[at] < start or self._lasts[at] >= end]

    def _number(self, group: Group, pulse: Pulse) -> None:
        group.start, host = len(self.homes), group.host
        for place, child in paced(enumerate(group.children), pulse):
            if isinstance(child, Group):
                child.parent = group
                while self.by_id.setdefault(child.id, child) is not child:
                    child.id += "'"
                self._number(child, pulse)
            else:
                group.children[place] = len(self.homes)
                group.host = len(self.homes) if child == host else group.host
                self.homes.append(group)
        group.end = len(self.homes)

    def _first_open(self) -> set[str]:
        """A small graph opens whole, and a large one as its outline: blocks of blocks, a level at a time."""
        if len(self.items) <= SMALL_GRAPH:
            return {group.id for group in self.root.groups()}
        opened: set[str] = set()
        shown = self.root.children
        while wave := [unit for unit in shown if isinstance(unit, Group) and self._is_outline(unit)]:
            if len(shown) + sum(len(group.children) - 1 for group in wave) > _FIRST_BOXES:
                # A block that is nearly the whole model says nothing while it is closed.
                wave = [g for g in wave if len(span_of(g)) > 0.8 * len(self.items) and not g.stack]
                if not wave:
                    break
            opened.update(group.id for group in wave)
            shown = [inner for unit in shown for inner in _shown_for(unit, opened)]
        return opened

    def _is_outline(self, group: Group) -> bool:
        """It holds blocks. But the title of a small stack says all, and a stack's layers stay closed."""
        if group.parent and group.parent.stack:
            return False
        minor_stack = group.stack and 2 * len(span_of(group)) < len(self.items)
        blocks = (child for child in group.children if isinstance(child, Group))
        return not minor_stack and not all(map(self.is_side_work, blocks))


def span_of(unit: Unit) -> range:
    return range(unit.start, unit.end) if isinstance(unit, Group) else range(unit, unit + 1)


def _shown_for(unit: Unit, opened: set[str]) -> list[Unit]:
    return unit.children if isinstance(unit, Group) and unit.id in opened else [unit]


def _feeders(items: Sequence[Item], pulse: Pulse) -> list[list[int]]:
    maker = {tensor: index for index, item in enumerate(items) for tensor in item.makes}
    return [
        [maker[tensor] for tensor in item.reads if maker.get(tensor, index) != index]
        for index, item in paced(enumerate(items), pulse)
    ]


def _in_running_order(
    items: Sequence[Item], feeders: Sequence[Sequence[int]], pulse: Pulse
) -> tuple[list[Item], list[range]]:
    """And where each cycle's items then are. A host among them no longer stands for its block."""
    nets = [Net(feeder, (index,)) for index, own in enumerate(feeders) for feeder in own]
    ordered: list[Item] = []
    cycles = []
    for ring in rings_of(len(items), nets, pulse):
        if len(ring) > 1:
            cycles.append(range(len(ordered), len(ordered) + len(ring)))
        ordered += (items[index]._replace(hosts=False) if len(ring) > 1 else items[index] for index in ring)
    return ordered, cycles


def _runs_backwards(feeders: Sequence[Sequence[int]]) -> bool:
    return any(feeder > index for index, own in enumerate(feeders) for feeder in own)
