"""A weight's statistics and values, a page at a time."""

from dataclasses import dataclass
from pathlib import Path

from omforge.views.scene import Graph

PAGE_VALUES = 512


@dataclass(frozen=True)
class WeightId:
    """`slot` is the number of one of the node's inputs, or the name of one of its attributes."""

    graph: Graph
    node: str
    slot: str


@dataclass(frozen=True)
class Weigh:
    weight: WeightId


@dataclass(frozen=True)
class ReadPage:
    weight: WeightId
    page: int


@dataclass(frozen=True)
class SaveWeight:
    weight: WeightId
    path: Path


@dataclass(frozen=True)
class Weighed:
    """`histogram` counts the finite values in equal steps between the two of `ends`."""

    weight: WeightId
    facts: dict[str, str]
    histogram: tuple[int, ...] = ()
    ends: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class PageRead:
    weight: WeightId
    name: str
    dtype: str
    shape: tuple[int, ...]
    page: int
    values: tuple[str, ...]


@dataclass(frozen=True)
class WeightNote:
    """How saving went, or why a query `failed`."""

    weight: WeightId
    text: str
    failed: bool = False


WeightQuery = Weigh | ReadPage | SaveWeight
WeightReply = Weighed | PageRead | WeightNote
