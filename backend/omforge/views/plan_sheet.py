"""The device plan as people read it. The report, the shell and the Plan panel all show this one form."""

from collections.abc import Iterable
from dataclasses import dataclass

from omforge.views.plan import CasePlan, Confidence, Duration, Engine, Kernel, Plan, PlanTensor

CONVERSIONS = ("Cast", "TransData")


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """One kernel. `nodes` are the source's; `dtype`, `format` and `shape` are its first output's."""

    name: str
    op: str
    engine: Engine
    nodes: tuple[str, ...]
    fused: tuple[str, ...]
    dtype: str
    format: str
    shape: str
    time: Duration | None
    live_bytes: int
    confidence: Confidence


@dataclass(frozen=True, kw_only=True)
class Totals:
    """One case in figures. `conversions` are the Casts and TransData that the compiler adds."""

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


@dataclass(frozen=True, kw_only=True)
class PlanSheet:
    """`memory_bytes`, `time_us` and `tasks` are those of the case at position `case`."""

    chip: str
    chip_memory_bytes: int | None
    precision_mode: str
    tables: Confidence
    memory_bytes: int
    time_us: float
    case: int
    cases: tuple[Totals, ...]
    tasks: tuple[Task, ...]

    @property
    def totals(self) -> Totals:
        return self.cases[self.case]


@dataclass(frozen=True)
class ChipOutcome:
    """The model as prepared for one chip, at its largest case. `obstacle` is the first error met there."""

    chip: str
    totals: Totals | None = None
    tables: Confidence = Confidence.UNKNOWN
    obstacle: str = ""


def plan_sheet(plan: Plan, case: int | None = None) -> PlanSheet:
    """Without `case`, or where the plan has none at that position, the largest."""
    if case is None or case >= len(plan.cases):
        case = [each.label for each in plan.cases].index(plan.largest.label)
    chosen = plan.cases[case]
    return PlanSheet(
        chip=plan.chip,
        chip_memory_bytes=plan.chip_memory_bytes,
        precision_mode=plan.precision_mode,
        tables=plan.tables,
        memory_bytes=chosen.memory_bytes,
        time_us=chosen.time.point,
        case=case,
        cases=tuple(map(totals_of, plan.cases)),
        tasks=tuple(map(task_of, chosen.kernels)),
    )


def is_conversion(kernel: Kernel) -> bool:
    return kernel.inserted and kernel.op in CONVERSIONS


def written_behind(case: CasePlan, tensors: Iterable[PlanTensor]) -> tuple[str, ...]:
    """The names of the tensors, with each view replaced by what it is a view of."""
    return tuple(name for tensor in tensors for name in case.views.get(tensor.name, (tensor.name,)))


def totals_of(case: CasePlan) -> Totals:
    engines = [kernel.engine for kernel in case.kernels]
    return Totals(
        label=case.label,
        time=case.time,
        kernels=len(engines),
        conversions=sum(map(is_conversion, case.kernels)),
        on_ai_cpu=engines.count(Engine.AICPU),
        unknown=engines.count(Engine.UNKNOWN),
        rejected=sum(verdict.engine is Engine.REJECTED for verdict in case.verdicts),
        weight_bytes=case.weight_bytes,
        peak_bytes=case.peak_bytes,
        memory_bytes=case.memory_bytes,
        fits=case.fits,
        untimed_kernels=case.untimed_kernels,
        unsized_tensors=case.unsized_tensors,
    )


def task_of(kernel: Kernel) -> Task:
    result = kernel.outputs[0] if kernel.outputs else None
    return Task(
        name=kernel.name,
        op=kernel.op,
        engine=kernel.engine,
        nodes=kernel.source_nodes,
        fused=kernel.fused,
        dtype=result.dtype if result else "",
        format=result.format if result else "",
        shape=sizes_text(result.shape) if result else "",
        time=kernel.time,
        live_bytes=kernel.live_bytes,
        confidence=kernel.confidence,
    )


def sizes_text(sizes: tuple[int | None, ...] | None) -> str:
    if sizes is None:
        return "unknown"
    return "x".join("?" if size is None else str(size) for size in sizes) or "scalar"
