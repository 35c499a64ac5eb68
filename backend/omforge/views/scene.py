"""A graph as boxes and wires, already laid out.

Coordinates are whole pixels at 100% zoom. The parts are named tuples, which cross the pipe as bare arrays.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

# The worker sizes boxes by these, and the window draws by them.
TITLE_HEIGHT = 22
LINE_HEIGHT = 14
LABEL_HEIGHT = 13
PADDING = 8


class Graph(StrEnum):
    SOURCE = "source"
    PREPARED = "prepared"


class Family(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    MISSING = "missing"
    LAYER = "layer"
    ACTIVATION = "activation"
    NORMALIZATION = "normalization"
    POOLING = "pooling"
    ARITHMETIC = "arithmetic"
    MOVEMENT = "movement"
    SHAPE = "shape"
    QUANTIZATION = "quantization"
    CONTROL = "control"
    CUSTOM = "custom"


def port_id(family: Family, tensor: str) -> str:
    """The id of an input's or output's box. Exporters often give a node and a tensor the same name."""
    return f"\0{family}\0{tensor}"


def shown_name(box_id: str) -> str:
    return box_id.rpartition("\0")[2]


def shape_text(sizes: Iterable[int | str | None]) -> str:
    return "×".join("?" if size in (None, "", -1) else str(size) for size in sizes) or "scalar"


class Box(NamedTuple):
    """`id` is a node's name or a `port_id`. `members` are the nodes folded into it or nested inside it."""

    id: str
    title: str
    family: Family
    lines: tuple[str, ...]
    members: tuple[str, ...]
    x: int
    y: int
    width: int
    height: int


class Route(NamedTuple):
    """The way to the box at index `target`, as x, y, x, y...

    Each step is upright, or else an S-curve that stays inside the rectangle of its two ends.
    """

    target: int
    points: tuple[int, ...]


class Wire(NamedTuple):
    """One tensor, from the box at index `source` to its readers. It spans `top` to `bottom`.

    `label` is its type and shape, centred on the wire at `label_x`, `label_y`. A width of 0 means no room.
    """

    name: str
    source: int
    routes: tuple[Route, ...]
    top: int
    bottom: int
    label: str
    label_x: int
    label_y: int
    label_width: int


@dataclass(frozen=True)
class Scene:
    """`boxes` are in reading order: by row from the top, then from the left."""

    boxes: tuple[Box, ...] = ()
    wires: tuple[Wire, ...] = ()
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Changes:
    """The source nodes that the passes removed and the prepared nodes that they added, each with its rule."""

    removed: dict[str, str] = field(default_factory=dict)
    added: dict[str, str] = field(default_factory=dict)
