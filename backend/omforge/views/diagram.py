"""Any graph as the viewer takes it: what its boxes say and what joins them, before anything has a place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from omforge.views.details import NodeDetails
from omforge.views.scene import Family


class Item(NamedTuple):
    """One box. A line runs from the item that `makes` a tensor to each that `reads` it.

    `origins` are the source nodes whose work it does, which tie it to its counterparts in other graphs.
    `scope` is the blocks round it, outermost first; None takes that of its origins, or else its readers.
    `members` are other ids that it answers to, and `words` is more for a search to find it by.
    An item that `hosts` owns its innermost scope, as a Loop does its body, and stands for it while closed.
    """

    id: str
    title: str
    family: Family
    reads: tuple[str, ...] = ()
    makes: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    scope: tuple[str, ...] | None = None
    members: tuple[str, ...] = ()
    words: str = ""
    hosts: bool = False


@dataclass(frozen=True)
class Diagram:
    """`items` come in the order that they run. `labels` are by tensor.

    `page` is what the inspector says of an id, or of the whole graph for "". `spelled` gives an item with
    its `lines` and `words`, for a maker that puts those off, as a large graph opens with few items on show.
    """

    items: Sequence[Item]
    page: Callable[[str], NodeDetails]
    labels: Mapping[str, str] = field(default_factory=dict)
    spelled: Callable[[Item], Item] = lambda item: item


@dataclass(frozen=True)
class Categories:
    """Colours items by a word each. The words of `order` keep their colours from one model to the next."""

    name: str
    values: Mapping[str, str]
    order: tuple[str, ...] = ()


@dataclass(frozen=True)
class Amounts:
    """Colours items by a number each. A closed block has the sum of its own if `additive`, else the most."""

    name: str
    values: Mapping[str, float]
    unit: str = ""
    additive: bool = False


Colouring = Categories | Amounts
