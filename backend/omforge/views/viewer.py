"""What the graph pane and the worker's viewer say to each other.

The pane holds a `Look` for each graph. The worker answers it with a `Sight`, and keeps only what it can
work out again, so a new worker carries on where the last left off.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from omforge.diagnostics import Diagnostic
from omforge.views.details import NodeDetails
from omforge.views.scene import Box, Graph, Scene, Stroke
from omforge.views.weights import WeightQuery, WeightReply


class Move(StrEnum):
    """What to do with the selection before looking."""

    STAY = "stay"
    REVEAL = "reveal"
    TOGGLE = "toggle"
    TOGGLE_DEEP = "toggle deep"
    OUT = "out"
    BACK = "back"
    ON = "on"
    BEFORE = "before"
    AFTER = "after"
    FIRST = "first"
    LAST = "last"
    MATCH = "match"
    NEXT_MATCH = "next match"
    PREVIOUS_MATCH = "previous match"


class Trace(StrEnum):
    NONE = "none"
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"


class Mark(StrEnum):
    """The most urgent first. Each is one character, as `Shading` has one for every box."""

    ERROR = "e"
    WARNING = "w"
    NOTE = "n"
    CUT = "x"
    CUT_AWAY = "o"
    FUSED = "f"
    CHANGED = "c"
    ADDED = "a"
    REMOVED = "r"


class Light(StrEnum):
    DIMMED = "d"
    FOUND = "f"


PLAIN = " "


@dataclass(frozen=True)
class Folding:
    """Which blocks are open: those round `peek`, else as in `chosen`, else as `every` says, else as at first.

    A search sets `peek`, so that stepping through matches leaves no trail of open blocks.
    `every` opens the blocks of side work only with `side_work`.
    """

    every: bool | None = None
    chosen: dict[str, bool] = field(default_factory=dict)
    peek: str = ""
    side_work: bool = False


@dataclass(frozen=True)
class Look:
    """`held` is the edition of the scene that the pane has. `landmarks` are boxes whose place it would keep.

    `selection` is an id in `named_in`, and `landmarks` are in `landmarks_in`; None stands for this graph.
    """

    graph: Graph
    serial: int = 0
    held: str = ""
    folding: Folding = field(default_factory=Folding)
    horizontal: bool = False
    selection: str = ""
    named_in: Graph | None = None
    move: Move = Move.STAY
    find: str = ""
    trace: Trace = Trace.NONE
    colouring: str = ""
    comparing: bool = False
    rule: str = ""
    problems: tuple[Diagnostic, ...] = ()
    landmarks: tuple[str, ...] = ()
    landmarks_in: Graph | None = None


@dataclass(frozen=True)
class Stop:
    """Give up the layout that a look is waiting for."""

    graph: Graph


@dataclass(frozen=True)
class Shading:
    """`marks`, `lights` and `tints` are empty, or have a character for each box by its number.

    A tint is a digit that counts into `legend`, whose entries are steps of one scale if it is `graded`.
    `beacons` are boxes with a problem or a match, which must show from however far.
    """

    marks: str = ""
    lights: str = ""
    tints: str = ""
    legend: tuple[str, ...] = ()
    graded: bool = False
    counts: dict[Mark, int] = field(default_factory=dict)
    notes: dict[int, tuple[str, ...]] = field(default_factory=dict)
    beacons: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Subject:
    """The selection in the source model's names, which are those that settings use."""

    nodes: tuple[str, ...] = ()
    tensors: tuple[str, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict)


class Firing(NamedTuple):
    rule: str
    times: int
    removed: int
    added: int
    summary: str


@dataclass(frozen=True)
class Sight:
    """`look` is the one asked, after its move. `scene` is None if the pane holds it already.

    `landmark` is the first of the look's that this graph has, with its box. `match` counts from 1.
    """

    look: Look
    scene: Scene | None
    box: Box | None
    routes: tuple[Stroke, ...]
    landmark: tuple[str, Box] | None
    shading: Shading
    match: int
    matches: int
    details: NodeDetails
    subject: Subject
    colourings: tuple[str, ...]
    firings: tuple[Firing, ...]


@dataclass(frozen=True)
class Unseen:
    """A look that was stopped, or that failed for this `reason`."""

    graph: Graph
    serial: int
    reason: str = ""


@dataclass(frozen=True)
class Published:
    """There is something new to see in this graph."""

    graph: Graph


ViewerQuery = Look | Stop | WeightQuery
ViewerReply = Sight | Unseen | Published | WeightReply
