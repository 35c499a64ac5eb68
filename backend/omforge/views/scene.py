"""A graph as boxes and lines, already laid out.

Coordinates are whole pixels at 100% zoom. The parts cross the pipe packed in tiles, and the window unpacks
only those that come into view, so that a scene of any size costs it the same.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeVar

import msgspec

# The worker sizes boxes by these, and the window draws by them.
TITLE_HEIGHT = 22
LINE_HEIGHT = 14
LABEL_HEIGHT = 13
PADDING = 8
HANDLE_WIDTH = 16


class Graph(StrEnum):
    SOURCE = "source"
    PREPARED = "prepared"
    PLAN = "plan"
    COMPILED = "compiled"


GRAPH_TITLES = {
    Graph.SOURCE: "Source",
    Graph.PREPARED: "Prepared",
    Graph.PLAN: "Device plan",
    Graph.COMPILED: "Compiled",
}


class Family(StrEnum):
    """`SHAPE` is side work: what follows from shapes and constants alone, whatever the data."""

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
    BLOCK = "block"


PORTS = (Family.INPUT, Family.OUTPUT, Family.MISSING)


class Form(StrEnum):
    NODE = "node"
    CLOSED = "closed"
    OPEN = "open"


def port_id(family: Family, name: str) -> str:
    """The id of an input, an output or a block. Exporters often give a node and a tensor the same name."""
    return f"\0{family}\0{name}"


def shown_name(box_id: str) -> str:
    return box_id.rpartition("\0")[2]


def shape_text(sizes: Iterable[int | str | None]) -> str:
    return "×".join("?" if size in (None, "", -1) else str(size) for size in sizes) or "scalar"


class Box(NamedTuple):
    """A node or a block. An open block's `number` is lower than those of the boxes inside it."""

    x: int
    y: int
    width: int
    height: int
    number: int
    id: str
    title: str
    family: Family
    form: Form
    caption: str
    lines: tuple[str, ...]


class Stroke(NamedTuple):
    """Straight along the flow, or else an S-curve inside the rectangle of its ends, the second `pointed`.

    One that only serves side work is `faint`.
    """

    x1: int
    y1: int
    x2: int
    y2: int
    pointed: bool
    faint: bool


class Label(NamedTuple):
    x: int
    y: int
    width: int
    text: str


class Tile(NamedTuple):
    """Parts that lie near each other, and the rectangle round them."""

    left: int
    top: int
    right: int
    bottom: int
    packed: bytes


Part = TypeVar("Part", Box, Stroke, Label)


def pack(parts: Sequence[Part]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(parts), 1)


def unpack(tile: Tile, kind: type[Part]) -> list[Part]:
    return msgspec.msgpack.decode(zlib.decompress(tile.packed), type=list[kind])  # type: ignore[valid-type]


@dataclass(frozen=True)
class Scene:
    """`frames` are the open blocks. `sample` stands in for `boxes` where too many of those are in view."""

    boxes: tuple[Tile, ...] = ()
    frames: tuple[Tile, ...] = ()
    strokes: tuple[Tile, ...] = ()
    labels: tuple[Tile, ...] = ()
    sample: tuple[Tile, ...] = ()
    first: Box | None = None
    width: int = 0
    height: int = 0
    horizontal: bool = False
