"""A block of items, and the words for it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from omforge.views.diagram import Item
from omforge.views.scene import Family

# What says most about a block comes first.
_TELLING = (Family.LAYER, Family.CONTROL, Family.CUSTOM, Family.NORMALIZATION, Family.ACTIVATION)


@dataclass(eq=False)
class Group:
    """No path leaves a group and comes back, so once the tree is whole its items are `start` to `end`.

    `depth` is how much of its items' scope its title accounts for. `host` is the item that it stands for.
    The children of a `stack` are like each other.
    """

    id: str
    title: str
    children: list["int | Group"]
    depth: int
    caption: str = ""
    host: int | None = None
    stack: bool = False
    parent: "Group | None" = None
    start: int = 0
    end: int = 0

    def groups(self) -> Iterator["Group"]:
        """Those inside it at any depth, each before its own."""
        for child in self.children:
            if isinstance(child, Group):
                yield child
                yield from child.groups()


Unit = int | Group


def leaves(units: Iterable[Unit]) -> list[int]:
    found: list[int] = []
    for unit in units:
        if isinstance(unit, Group):
            found += leaves(unit.children)
        else:
            found.append(unit)
    return found


def main_operators(items: Sequence[Item]) -> list[tuple[str, int]]:
    """Each operator with its count, the most telling first."""

    def rank(entry: tuple[tuple[str, Family], int]) -> tuple[int, int]:
        (_, family), count = entry
        return _TELLING.index(family) if family in _TELLING else len(_TELLING), -count

    counts = Counter((item.title, item.family) for item in items)
    return [(title, count) for (title, _), count in sorted(counts.items(), key=rank)]
