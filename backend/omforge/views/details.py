"""What the inspector says about a node, an input or an output."""

from collections.abc import Iterable
from dataclasses import dataclass

from omforge.views.scene import Graph


@dataclass(frozen=True)
class Link:
    """`target` is a box's id, in `graph`, or in the graph on show if that is None.

    With a `slot`, it leads to the weight that the node has there.
    """

    label: str
    target: str
    graph: Graph | None = None
    slot: str = ""


@dataclass(frozen=True)
class Entry:
    """One fact. `name` is an identifier, which may be shortened to fit; `value` is data; `note` is prose."""

    label: str
    name: str = ""
    value: str = ""
    note: str = ""
    links: tuple[Link, ...] = ()


@dataclass(frozen=True)
class Section:
    title: str
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class NodeDetails:
    title: str
    name: str
    subtitle: str = ""
    sections: tuple[Section, ...] = ()


def sections_of(*parts: tuple[str, Iterable[Entry]]) -> tuple[Section, ...]:
    """Those that have entries."""
    return tuple(Section(title, listed) for title, entries in parts if (listed := tuple(entries)))
