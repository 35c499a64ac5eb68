"""A diagram's items in their blocks, numbered so that each block is one range."""

from collections.abc import Iterator, Mapping, Sequence

from omforge.scene.blocks.group import Group, Unit, leaves
from omforge.scene.blocks.repeats import SMALL_GRAPH
from omforge.scene.blocks.scopes import Nester, Scope, common_scope, settle_scopes
from omforge.scene.layout.parts import Net, Pulse, paced
from omforge.scene.layout.rows import flow_order
from omforge.views.diagram import Item
from omforge.views.scene import PORTS, Family, port_id

_FIRST_BOXES = 32


class Tree:
    """A graph with a cycle has no blocks, as they would hide the fault."""

    def __init__(self, items: Sequence[Item], source_scopes: Mapping[str, Scope], pulse: Pulse) -> None:
        feeders = _feeders(items, pulse)
        if _runs_backwards(feeders):
            nets = [Net(feeder, (index,)) for index, own in enumerate(feeders) for feeder in own]
            items = [items[index] for index in flow_order(len(items), nets, pulse)]
            feeders = _feeders(items, pulse)
        scopes = settle_scopes(items, feeders, source_scopes, pulse)
        if _runs_backwards(feeders):
            units: list[Unit] = list(range(len(items)))
        else:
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
        for index, item in paced(enumerate(self.items), pulse):
            self.by_id[item.id] = index
            for member in item.members:
                self.by_id.setdefault(member, index)
            for tensor in self.reads(index):
                self.readers.setdefault(tensor, []).append(index)
        self.first_open = self._first_open()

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

    def reads(self, unit: Unit) -> list[str]:
        """The tensors that come into it."""
        span = span_of(unit)
        read = (tensor for index in span for tensor in self.items[index].reads)
        return [tensor for tensor in dict.fromkeys(read) if self.maker.get(tensor, span.start) not in span]

    def makes(self, unit: Unit) -> list[str]:
        """The tensors that leave it."""
        span = span_of(unit)
        made = (t for index in span for t in self.items[index].makes if self.maker[t] == index)
        return [t for t in made if t in self.readers and (len(span) == 1 or self.readers[t][-1] >= span.stop)]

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
        return not minor_stack and any(isinstance(child, Group) for child in group.children)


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


def _runs_backwards(feeders: Sequence[Sequence[int]]) -> bool:
    return any(feeder > index for index, own in enumerate(feeders) for feeder in own)
