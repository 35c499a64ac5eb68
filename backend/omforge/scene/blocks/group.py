"""A block of items, and the words for it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from omforge.views.diagram import Item
from omforge.views.scene import Family, port_id, shown_name

# What says most about a block comes first.
_TELLING = (Family.LAYER, Family.CONTROL, Family.CUSTOM, Family.NORMALIZATION, Family.ACTIVATION)
_RANKS = {family: rank for rank, family in enumerate(_TELLING, -len(_TELLING))} | {Family.SHAPE: 1}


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


def named_after(kind: str, first: Unit, items: Sequence[Item]) -> str:
    """The id of a block with no name. Its first member is what other settings are least likely to disturb."""
    name = shown_name(first.id if isinstance(first, Group) else items[first].id)
    return port_id(Family.BLOCK, f"{kind} from {name}")


def stem_of(title: str) -> str:
    """What the titles of like blocks share: "layer" of "layer.3"."""
    return title.partition(" · ")[0].rstrip("0123456789").rstrip("._ ") or "block"


def main_operators(items: Sequence[Item]) -> list[tuple[str, int]]:
    """Each operator with its count, the most telling first."""
    counts: Counter[str] = Counter()
    ranks: dict[str, int] = {}
    for item in items:
        counts[item.title] += 1
        ranks[item.title] = min(_RANKS.get(item.family, 0), ranks.get(item.title, 1))
    return sorted(counts.items(), key=lambda entry: (ranks[entry[0]], -entry[1]))
