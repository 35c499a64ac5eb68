"""The device plan as people read it. The report, the shell and the Plan panel all show this one form."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from omforge.views.plan import CasePlan, Confidence, Duration, Engine, Kernel, Plan, PlanTensor, Totals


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
        memory_bytes=chosen.totals.memory_bytes,
        time_us=chosen.totals.time.point,
        case=case,
        cases=tuple(each.totals for each in plan.cases),
        tasks=tuple(map(task_of, chosen.kernels)),
    )


def written_behind(case: CasePlan, tensors: Iterable[PlanTensor]) -> tuple[str, ...]:
    """The names of the tensors, with each view replaced by what it is a view of."""
    return tuple(name for tensor in tensors for name in case.views.get(tensor.name, (tensor.name,)))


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


@lru_cache(maxsize=4096)
def sizes_text(sizes: tuple[int | None, ...] | None) -> str:
    if sizes is None:
        return "unknown"
    return "x".join("?" if size is None else str(size) for size in sizes) or "scalar"
