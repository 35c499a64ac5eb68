"""What the layout is given, and what its steps hand to each other."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# By net and target: how far to the right of a frame's column the net must enter it.
Inlets = Mapping[tuple[int, int], int]
# Called often during long work, so that it can raise to cancel.
Pulse = Callable[[], None]


class Block(NamedTuple):
    """`room` is the width that it needs with its labels, and `footer` the height that those take below it.

    The heaviest path is drawn straightest. A block of `weight` 0, and what only it feeds, is side work.
    Its middle is `lean` to the right of its column. A `frame` has a drawing inside, so its nets cannot swap
    places. One with a `pin` is where a net crosses the top (-1) or the bottom (1) of this drawing, and its
    `rank` is its place from the left among the nets outside.
    """

    width: int
    height: int
    room: int
    weight: int
    footer: int = 0
    lean: int = 0
    frame: bool = False
    pin: int = 0
    rank: int = 0

    @property
    def reach(self) -> tuple[int, int]:
        """How far its room goes to the left and to the right of its column."""
        return self.room // 2 - self.lean, (self.room + 1) // 2 + self.lean


class Net(NamedTuple):
    """One line from a block to its distinct `targets`. It leaves `offset` to the right of its column.

    `room` is the width that it needs there, with its label.
    """

    source: int
    targets: tuple[int, ...]
    offset: int = 0
    room: int = 0


class Link(NamedTuple):
    """A step from one column in `row` to another in the next row.

    At a frame its end is fixed, `leaves` or `enters` to the right of that column.
    """

    row: int
    upper: int
    lower: int
    leaves: int = 0
    enters: int = 0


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


def side_by_side(rooms: Sequence[int]) -> list[int]:
    """The offsets of nets that need these widths."""
    half = sum(rooms) // 2
    return (
        [end - room // 2 - half for room, end in zip(rooms, accumulate(rooms), strict=True)]
        if len(rooms) > 1
        else [0] * len(rooms)
    )


def paced(items: Iterable[T], pulse: Pulse) -> Iterator[T]:
    for count, item in enumerate(items, 1):
        if not count % 256:
            pulse()
        yield item
