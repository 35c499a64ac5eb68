"""What the emulator is told, and what it answers."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from numpy.typing import NDArray

from omforge.accuracy.emulator.measure import FLOAT16_MAX, Measure

Array = NDArray[Any]


class Format(StrEnum):
    FLOAT16 = auto()
    BFLOAT16 = auto()
    FLOAT32 = auto()
    FLOAT16_DIGITS = auto()  # as few digits as float16, in the range of float32


class Kind(Enum):
    PLAIN = auto()
    REARRANGES = auto()  # the same elements come out
    LOOKS_UP = auto()  # picks a few elements of its first input
    STEPS = auto()  # goes to a whole number
    CHOOSES = auto()  # ranks or selects
    COMPARES = auto()


DECIDING = Kind.STEPS, Kind.CHOOSES, Kind.COMPARES


class Stored(NamedTuple):
    """A weight in a file."""

    path: str
    offset: int
    dtype: Any
    shape: tuple[int, ...]


class Step(NamedTuple):
    """One node. `model` holds it alone, and takes `inputs` under the names `ports`.

    `slots` are their places among the node's inputs, and `output_slots` those of `outputs` among its outputs.
    After the step, nothing reads `frees`.
    """

    node: str
    kind: Kind
    model: bytes
    ports: tuple[str, ...]
    slots: tuple[int, ...]
    inputs: tuple[str, ...]
    output_slots: tuple[int, ...]
    outputs: tuple[str, ...]
    frees: tuple[str, ...] = ()
    leads_to_decision: bool = False


@dataclass(frozen=True)
class Program:
    """`casters` are models that take float32 to 16 bits and back. `floors` are by output: see `measure`."""

    steps: list[Step]
    weights: dict[str, Stored | Array]
    outputs: tuple[str, ...]
    floors: dict[str, float]
    casters: dict[Format, bytes]
    weights_root: str


class Rounding(NamedTuple):
    """The formats of a node's inputs and outputs. What is absent or None is not rounded.

    `model` replaces that of a node that holds graphs, as those have their rounding written in.
    """

    reads: tuple[Format | None, ...] = ()
    writes: tuple[Format | None, ...] = ()
    model: bytes | None = None


@dataclass(frozen=True)
class Precision:
    """The formats of the plan: for each step, and by name for the model's inputs and outputs."""

    steps: list[Rounding]
    fed: dict[str, Format] = field(default_factory=dict)
    returned: dict[str, Format] = field(default_factory=dict)
    saturates: bool = False
    clips_weights: bool = False
    settles_comparisons: bool = True


@dataclass
class Events:
    """Counts of elements. `blurred` are whole numbers that became others, and `flushed` constants now 0."""

    overflow: int = 0
    underflow: int = 0
    nan: int = 0
    flushed: int = 0
    blurred: int = 0


@dataclass
class Outcome:
    """A tensor that the emulated run could not make has an infinite error.

    Only a detailed run has `expected`, `tensors`, `events`, the `peaks` of large tensors, and the number
    of `elements` that its steps read.
    `ties` are the nodes that were given the exact run's decision, and `broken` those that failed.
    """

    outputs: dict[str, Measure] = field(default_factory=dict)
    expected: dict[str, Array] = field(default_factory=dict)
    tensors: dict[str, Measure] = field(default_factory=dict)
    peaks: dict[str, float] = field(default_factory=dict)
    events: dict[str, Events] = field(default_factory=dict)
    ties: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    elements: int = 0

    def peak_at(self, step: Step) -> float:
        """The largest number that the exact run reads or writes there, masks aside."""
        return max((self.peaks.get(name, 0.0) for name in (*step.inputs, *step.outputs)), default=0.0)

    def exceeds_float16(self, step: Step) -> bool:
        return self.peak_at(step) > FLOAT16_MAX

    def overflows(self, step: Step) -> bool:
        """In more than a mask."""
        return self.events.get(step.node, Events()).overflow > 0 and self.exceeds_float16(step)
