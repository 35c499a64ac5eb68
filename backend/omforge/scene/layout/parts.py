"""What the layout is given, and what its steps hand to each other."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# Called often during long work, so that it can raise to cancel.
Pulse = Callable[[], None]


class Block(NamedTuple):
    """`room` is the width that it needs with its labels.

    The heaviest path is drawn straightest. A block of `weight` 0, and what only it feeds, is side work.
    """

    width: int
    height: int
    room: int
    weight: int


class Net(NamedTuple):
    """One line from a block to its distinct `targets`. It leaves `offset` to the right of the middle."""

    source: int
    targets: tuple[int, ...]
    offset: int = 0


class Link(NamedTuple):
    """A step from one column in `row` to another in the next row."""

    row: int
    upper: int
    lower: int


@dataclass
class Columns:
    """The graph cut into upright paths, each of which gets one x. The first is the trunk.

    A column's cells are blocks, and lanes: the stretches where a net passes rows.
    Cells are numbered blocks first. `carriers` gives the cell from which each net reaches each target.
    A column that was cut `continues` as another, and a lane that spans the cut belongs to the first.
    """

    spans: list[tuple[int, int]]
    of_cell: list[int]
    cell_tops: list[int]
    links: list[Link]
    carriers: list[list[int]]
    continues: dict[int, int] = field(default_factory=dict)

    def at_row(self, column: int, row: int) -> int:
        while self.spans[column][1] < row:
            column = self.continues[column]
        return column


def paced(items: Iterable[T], pulse: Pulse) -> Iterator[T]:
    for count, item in enumerate(items, 1):
        if not count % 256:
            pulse()
        yield item
