"""Blocks from structure alone: what repeats, and the long stretches between."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from omforge.scene.blocks.group import Group, Unit, leaves, main_operators, named_after, stem_of
from omforge.scene.blocks.side_work import SideWork
from omforge.scene.layout.parts import Pulse, paced
from omforge.views.diagram import Item
from omforge.views.scene import PORTS, Family

# A graph of no more items than this is read whole.
SMALL_GRAPH = 80
_CROWDED = 24
_LEAST_PERIOD, _LEAST_PAIR, _LEAST_STRETCH = 4, 12, 6
_LONGEST_PERIOD = 4000
_TRIES = 12
_MOST_UNITS = 500


class _Run(NamedTuple):
    """From `start` up to `end`, each unit is like the one `period` before it."""

    start: int
    end: int
    period: int


class Repeats:
    """Units come in an order in which they could run, so any stretch of them can be a block."""

    def __init__(self, items: Sequence[Item], feeders: Sequence[Sequence[int]], pulse: Pulse) -> None:
        self._items, self._feeders, self._pulse = items, feeders, pulse
        self._side_work = SideWork(items, feeders, pulse)

    def gather(self, units: list[Unit], depth: int) -> list[Unit]:
        if len(self._items) <= SMALL_GRAPH or len(units) < 3:
            return units
        ports = [u for u in units if isinstance(u, int) and not depth and self._is_end(u)]
        hosts = [u for u in units[-1:] if isinstance(u, int) and self._items[u].hosts]
        apart = {*ports, *hosts}
        inner = self._stacked([unit for unit in units if unit not in apart], depth)
        if len(inner) > _CROWDED and not self._side_work.has_all([u for u in inner if isinstance(u, Group)]):
            inner = list(self._between(inner, depth))
        inner = self._side_work.set_aside(inner, depth)
        if len(inner) > 2 * _MOST_UNITS:
            starts = range(0, len(inner), _MOST_UNITS)
            inner = [
                self._group("part", f"part {number}", inner[start : start + _MOST_UNITS], depth)
                for number, start in enumerate(starts, 1)
            ]
        before = [port for port in ports if not self._feeders[port]]
        return [*before, *inner, *hosts, *(port for port in ports if self._feeders[port])]

    def _is_end(self, index: int) -> bool:
        """An input or an output of the whole graph, which stays out of every block."""
        item = self._items[index]
        return item.family in PORTS and not (self._feeders[index] and item.makes)

    def _stacked(self, units: list[Unit], depth: int) -> list[Unit]:
        if not (runs := list(self._runs(units))):
            return units
        contents = [leaves([unit]) for unit in paced(units, self._pulse)]
        sizes = [0, *accumulate(map(len, contents))]
        taken, stacks = bytearray(len(units)), {}
        crowded = sum(unit not in self._side_work for unit in paced(units, self._pulse)) > _CROWDED
        runs.sort(key=lambda run: (sizes[run.start] - sizes[run.end], run.period))
        for start, end, period in paced(runs, self._pulse):
            start = taken.find(0, start, end)
            end = end if start < 0 or (clash := taken.find(1, start, end)) < 0 else clash
            count, spare = divmod(end - start, period)
            if start < 0 or count < 2:
                continue
            size = sizes[start + period] - sizes[start]
            if size < _LEAST_PERIOD or (count == 2 and period > 1 and size < _LEAST_PAIR):
                continue
            # Two of a mixed run would hide more names than their stack saves room.
            worth_it = crowded or (size > period and (count > 2 or period == 1))
            if worth_it and not self._side_work.has_all(units[start : start + period]):
                start += self._best_shift(contents[start : start + spare + period], spare)
                end = start + count * period
                taken[start:end] = b"\1" * (end - start)
                stacks[start] = self._stack(units[start:end], period, depth)
        return [stacks.get(at, unit) for at, unit in enumerate(units) if at in stacks or not taken[at]]

    def _runs(self, units: list[Unit]) -> Iterator[_Run]:
        """Units are spelled as characters, so that the searching is done by `str`."""
        letters: dict[tuple[str, int], str] = {}
        likenesses = map(self._likeness, paced(units, self._pulse))
        text = "".join([letters.setdefault(likeness, chr(len(letters))) for likeness in likenesses])
        reached: dict[int, int] = {}
        for start, unit in paced(enumerate(units), self._pulse):
            opening, again = text[start : start + (1 if isinstance(unit, Group) else 3)], start
            for _ in range(_TRIES):
                again = text.find(opening, again + 1, start + _LONGEST_PERIOD)
                period = again - start
                if again < 0:
                    break
                if reached.get(period, 0) > again or not text.startswith(text[start:again], again):
                    continue
                least = (text[start:again] * 2).find(text[start:again], 1)
                end = max(again + period, reached.get(least, 0))  # a repeat of repeats goes as far as they do
                while end < len(text) and text[end] == text[end - period]:
                    end += 1
                reached[period] = end
                if least == period:
                    yield _Run(start, end, period)

    def _likeness(self, unit: Unit) -> tuple[str, int]:
        """Layers of one stack differ in their shape arithmetic, so only what has weight is counted."""
        if isinstance(unit, int):
            return self._items[unit].title, -1
        return stem_of(unit.title), [self._items[i].family for i in leaves([unit])].count(Family.LAYER)

    def _best_shift(self, contents: list[list[int]], spare: int) -> int:
        """Where a run is longer than its whole repeats, cut them where the fewest lines cross."""
        place = {index: at for at, inside in enumerate(contents) for index in inside}
        last_read: dict[int, int] = {}
        for index, at in place.items():
            last_read.update(dict.fromkeys(self._feeders[index], at))
        changes = [0] * (len(contents) + 1)
        for feeder, at in last_read.items():
            changes[place.get(feeder, -1) + 1] += 1
            changes[at + 1] -= 1
        crossing = list(accumulate(changes))
        heavy = [self._items[inside[0]].family is Family.LAYER for inside in contents]
        return min(range(spare + 1), key=lambda shift: (crossing[shift], not heavy[shift]))

    def _stack(self, units: list[Unit], period: int, depth: int) -> Group:
        titles = [unit.title.partition(" · ")[0] for unit in units if isinstance(unit, Group)]
        span = f"{titles[0]} to {titles[-1].removeprefix(f'{stem_of(titles[0])}.')}" if titles else ""
        if period == 1 and titles:
            return self._group("stack", f"{len(units):,} × {stem_of(titles[0])}", units, depth, span)
        layers: list[Unit] = [
            self._group("repeat", f"block {number}", self.gather(units[at : at + period], depth), depth)
            for number, at in enumerate(range(0, len(units), period), 1)
        ]
        return self._group("stack", f"{len(layers):,} × block", layers, depth, span)

    def _between(self, units: list[Unit], depth: int) -> Iterator[Unit]:
        for loose, run in groupby(units, lambda unit: isinstance(unit, int)):
            stretch = list(run)
            data = [unit for unit in stretch if unit not in self._side_work]
            if loose and len(data) > 1 and _LEAST_STRETCH <= len(stretch) <= 2 * _MOST_UNITS:
                operator, _ = main_operators([self._items[index] for index in leaves(data)])[0]
                children = self._side_work.set_aside(stretch, depth)
                yield self._group("stretch", f"{operator} and others", children, depth)
            else:
                yield from stretch

    def _group(self, kind: str, title: str, children: list[Unit], depth: int, caption: str = "") -> Group:
        name = named_after(kind, children[0], self._items)
        return Group(name, title, children, depth, caption, stack=kind == "stack")
