"""Blocks from scopes: the modules that an exporter names, and the insides of subgraphs and functions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, takewhile

from omforge.scene.blocks.cycles import rings_of
from omforge.scene.blocks.group import Group, Unit, named_after, stem_of
from omforge.scene.blocks.repeats import Repeats
from omforge.scene.layout.parts import Net, Pulse, paced
from omforge.scene.layout.rows import flow_order
from omforge.views.diagram import Item
from omforge.views.scene import PORTS, Family, port_id

Scope = tuple[str, ...]
# A scope's name, or None for an item in none, and its items.
Part = tuple[str | None, list[int]]

# The innermost scope of the items on a cycle starts so, as no name in a model can.
CYCLE = "\0cycle"

_DEEPEST = 32
_LEAST_ITEMS = 4
_FEW_ITEMS = 12


def common_scope(scopes: Iterable[Scope]) -> Scope | None:
    listed = list(scopes)
    if len(listed) < 2:
        return listed[0] if listed else None
    pairs = zip(min(listed), max(listed), strict=False)
    return tuple(name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def implied_scope(name: str, origins: Iterable[str], source: Mapping[str, Scope]) -> Scope | None:
    """What the origins have in common, or else the path in a name such as /encoder/layer.0/MatMul."""
    inherited = common_scope(source[origin] for origin in origins if origin in source)
    if inherited is None and "/" in name:
        return tuple(filter(None, name.split("/")[:-1]))
    return inherited


def settle_scopes(
    items: Sequence[Item], feeders: Sequence[Sequence[int]], source: Mapping[str, Scope], pulse: Pulse
) -> list[Scope]:
    """Every item's scope. One of which nothing is known goes where its readers are."""
    scopes: list[Scope] = [()] * len(items)
    wanted: dict[int, list[Scope]] = {}
    for index in paced(reversed(range(len(items))), pulse):
        item, readers = items[index], wanted.pop(index, ())
        scope = () if item.family in PORTS and item.scope is None else item.scope
        if scope is None:
            scope = implied_scope(item.id, item.origins, source)
        scopes[index] = scope = ((common_scope(readers) or ()) if scope is None else scope)[:_DEEPEST]
        for feeder in feeders[index]:
            wanted.setdefault(feeder, []).append(scope)
    return scopes


class Nester:
    """`items` are in an order in which they could run, but for the steps within one `CYCLE`."""

    def __init__(
        self, items: Sequence[Item], scopes: Sequence[Scope], feeders: Sequence[Sequence[int]], pulse: Pulse
    ) -> None:
        self._items, self._scopes, self._feeders, self._pulse = items, scopes, feeders, pulse
        self._hosts = {scopes[index]: index for index, item in enumerate(items) if item.hosts}
        self._repeats = Repeats(items, feeders, pulse)
        self._pieces: Counter[Scope] = Counter()

    def top_level(self) -> list[Unit]:
        return self._repeats.gather(self._level(list(range(len(self._items))), ()), 0)

    def _level(self, indices: list[int], path: Scope) -> list[Unit]:
        nodes = sum(self._items[index].family not in PORTS for index in indices)
        parts = [
            (name, self._contents(members, path, name), len(members))
            for name, members in paced(self._parts(indices, len(path)), self._pulse)
        ]
        earned = [bool(name) and _earns_a_frame(size, nodes, children) for name, children, size in parts]
        # Of numbered stages the small get a frame with the large, or loose nodes would break up the outline.
        stems = {stem_of(name) for (name, _, _), own in zip(parts, earned, strict=True) if name and own}
        units: list[Unit] = []
        for (name, children, _), own in zip(parts, earned, strict=True):
            if name and (
                own
                or (len(children) > 1 and name != stem_of(name) and stem_of(name) in stems)
                or (not name.startswith(CYCLE) and (path in self._hosts or (*path, name) in self._hosts))
            ):
                units.append(self._group((*path, name), children))
            else:
                units += children
        return units

    def _contents(self, members: list[int], path: Scope, name: str | None) -> list[Unit]:
        if name is None:
            return list(members)
        if name.startswith(CYCLE):
            return [
                Group(named_after("cycle", members[0], self._items), "cycle", list(members), len(path) + 1)
            ]
        return self._level(members, (*path, name))

    def _group(self, path: Scope, children: list[Unit]) -> Group:
        self._pieces[path] += 1
        name = "/".join(part.partition(": ")[0] for part in path)
        title, _, kind = path[-1].partition(": ")
        children = self._repeats.gather(children, len(path))
        stack, depth = False, len(path)
        if len(children) == 1 and isinstance(only := children[0], Group) and only.host is None:
            title, children, stack, depth = f"{title} · {only.title}", only.children, only.stack, only.depth
        piece = f" ({self._pieces[path]})" if self._pieces[path] > 1 else ""
        host = self._hosts.get(path) if self._hosts.get(path) in children else None
        if host is not None:
            title = self._items[host].title
        return Group(port_id(Family.BLOCK, name + piece), title, children, depth, kind, host, stack)

    def _parts(self, indices: list[int], depth: int) -> list[Part]:
        """The items by the scope that they have at this depth, in an order in which the parts could run."""
        keys = {i: self._scopes[i][depth] if len(self._scopes[i]) > depth else i for i in indices}
        runs = [(key, list(run)) for key, run in groupby(indices, keys.__getitem__)]
        if len({key for key, _ in runs}) < len(runs):
            runs = self._rejoined(runs)
        return [(key if isinstance(key, str) else None, members) for key, members in runs]

    def _rejoined(self, runs: list[tuple[str | int, list[int]]]) -> list[tuple[str | int, list[int]]]:
        """Join the runs of each scope, but for those that a path leaves and comes back to."""
        whole: dict[str | int, list[int]] = {}
        for key, members in runs:
            whole.setdefault(key, []).extend(members)
        keys, found = list(whole), rings_of(len(whole), self._nets(whole.values()), self._pulse)
        rings = {keys[place]: number for number, ring in enumerate(found) for place in ring}
        parts: list[tuple[str | int, list[int]]] = []
        latest: dict[int, tuple[str | int, list[int]]] = {}
        for key, members in runs:
            part = latest.get(rings[key])
            if part is None or part[0] != key:
                part = latest[rings[key]] = (key, [])
                parts.append(part)
            part[1].extend(members)
        order = flow_order(len(parts), self._nets(members for _, members in parts), self._pulse)
        return [parts[index] for index in order]

    def _nets(self, parts: Iterable[list[int]]) -> list[Net]:
        part_of = {index: part for part, members in enumerate(parts) for index in members}
        steps = {
            (part_of[feeder], part): None
            for index, part in paced(part_of.items(), self._pulse)
            for feeder in self._feeders[index]
            if part_of.get(feeder, part) != part
        }
        return [Net(source, (target,)) for source, target in steps]


def _earns_a_frame(size: int, around: int, children: list[Unit]) -> bool:
    """Not round a few nodes, round most of a small block, or round nearly all of a larger one."""
    if len(children) == 1 or size < _LEAST_ITEMS or size == around:
        return False
    return size > _FEW_ITEMS or 2 * size <= around
