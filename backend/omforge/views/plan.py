"""What the chip is predicted to do with a prepared model. None always means unknown."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

Sizes = tuple[int | None, ...]
CONVERSIONS = ("Cast", "TransData")


class Engine(StrEnum):
    """A kernel runs on one of the first three. A node may also need no kernel, or be refused."""

    AICORE = "aicore"
    AICPU = "aicpu"
    UNKNOWN = "unknown"
    FREE = "free"
    REJECTED = "rejected"


class SupportClass(StrEnum):
    """Which layouts an operator takes, and so whether conversions gather round it."""

    ELEMENTWISE = "element-wise"
    PLAIN = "4-D"
    BLOCKED = "5-D"
    AS_INPUT = "output as input"
    FIXED = "fixed"


class Confidence(StrEnum):
    """What a verdict rests on, strongest first. The values are written to be shown."""

    PROJECT = "stated in the project"
    INSTALLATION = "from the CANN installation"
    OBSERVED = "seen in real compiles"
    VENDOR_TABLE = "from the vendor's tables"
    OLD_TABLE = "from unofficial tables of 2022"
    INFERRED = "inferred"
    UNKNOWN = "unknown"


DOUBT = {confidence: rank for rank, confidence in enumerate(Confidence)}


@dataclass(frozen=True, slots=True)
class Duration:
    """An estimate in microseconds, and the range in which the real time probably lies."""

    low: float
    point: float
    high: float


def summed(times: Iterable[Duration | None]) -> Duration | None:
    """Of those that are known."""
    known = [(time.low, time.point, time.high) for time in times if time]
    return Duration(*map(sum, zip(*known, strict=True))) if known else None


# What exists once for each node is a Struct: quick to make, and kept from the cycle collector.
class PlanTensor(Struct, frozen=True, gc=False):
    """`name` is unique in a case; `origin` is the prepared model's tensor whose values this one holds."""

    name: str
    origin: str
    dtype: str
    format: str
    shape: Sizes | None
    padded_shape: Sizes | None
    nbytes: int | None
    constant: bool = False


class Kernel(Struct, frozen=True, kw_only=True, gc=False):
    """One task on the chip.

    `nodes` are the prepared model's and `source_nodes` the source's. A conversion that the compiler adds is
    `inserted`, and names the node that it serves. `fused` has the vendor's type of each member, and `after`
    the positions of the kernels whose results this one reads. `live_bytes` is what all activations take
    while it runs.
    """

    name: str
    op: str
    engine: Engine
    nodes: tuple[str, ...]
    source_nodes: tuple[str, ...]
    fused: tuple[str, ...]
    inserted: bool
    after: tuple[int, ...]
    dynamic_input_index: str
    support: SupportClass | None
    reason: str
    confidence: Confidence
    inputs: tuple[PlanTensor, ...] = ()
    outputs: tuple[PlanTensor, ...] = ()
    time: Duration | None = None
    live_bytes: int = 0

    @property
    def is_conversion(self) -> bool:
        return self.inserted and self.op in CONVERSIONS

    @property
    def inputs_shape(self) -> str:
        return _shape_string(self.inputs)

    @property
    def outputs_shape(self) -> str:
        return _shape_string(self.outputs)


def _shape_string(tensors: Iterable[PlanTensor]) -> str:
    """Each tensor's rank and then its sizes, as MindSpore Lite writes them. -2 is an unknown rank."""
    shapes = ((-2,) if tensor.padded_shape is None else tensor.padded_shape for tensor in tensors)
    return "".join(f"{-1 if size is None else size}," for shape in shapes for size in (len(shape), *shape))


class NodeVerdict(Struct, frozen=True, kw_only=True, gc=False):
    """`kernel` is the position of the kernel that does the node's work, if any does.

    `dtype` and `format` are those of its first output on the chip.
    """

    node: str
    source_nodes: tuple[str, ...]
    onnx_op: str
    op: str
    engine: Engine
    support: SupportClass | None
    reason: str
    confidence: Confidence
    dtype: str
    format: str
    kernel: int | None


@dataclass(frozen=True, kw_only=True)
class Totals:
    """One case in figures. `conversions` are the Casts and TransData that the compiler adds.

    `peak_bytes` is the most that live activations take at once, and `memory_bytes` what the compiler is
    expected to reserve for them. Kernels with no time and tensors with no size are left out of the sums,
    and counted in `untimed_kernels` and `unsized_tensors`.
    """

    label: str
    time: Duration
    kernels: int
    conversions: int
    on_ai_cpu: int
    unknown: int
    rejected: int
    weight_bytes: int
    peak_bytes: int
    memory_bytes: int
    fits: bool | None
    untimed_kernels: int
    unsized_tensors: int


class CasePlan(Struct, frozen=True, kw_only=True):
    """The plan at one set of input shapes, with the kernels in running order.

    `views` has, for each tensor that no kernel writes, the written tensors and inputs behind it.
    """

    totals: Totals
    kernels: tuple[Kernel, ...]
    verdicts: tuple[NodeVerdict, ...]
    inputs: tuple[PlanTensor, ...]
    outputs: tuple[PlanTensor, ...]
    views: dict[str, tuple[str, ...]]

    @property
    def label(self) -> str:
        return self.totals.label

    @property
    def time(self) -> Duration:
        return self.totals.time


class Plan(Struct, frozen=True, kw_only=True):
    """One case for a static model, one for each gear, or both ends of the ranges."""

    chip: str
    chip_memory_bytes: int | None
    precision_mode: str
    tables: Confidence
    cases: tuple[CasePlan, ...]

    @property
    def largest(self) -> CasePlan:
        """The case that needs the most memory, which stands for the plan where only one is shown."""
        return max(self.cases, key=lambda case: (case.totals.memory_bytes, case.time.point))
