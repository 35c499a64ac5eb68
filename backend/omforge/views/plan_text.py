"""The plan's figures in words, the same in the window, the shell and the report."""

from collections import Counter, defaultdict
from typing import NamedTuple

from omforge.settings.typed_text import counted
from omforge.views.plan import Confidence, Duration, Engine, Totals
from omforge.views.plan_sheet import ChipOutcome, PlanSheet, Task
from omforge.views.units import size_text

ENGINE_TITLES = {
    Engine.AICORE: "AI Core",
    Engine.AICPU: "AI CPU",
    Engine.UNKNOWN: "unknown",
    Engine.FREE: "no kernel",
    Engine.REJECTED: "rejected",
}
PREDICTION = "A prediction from tables: nothing here was compiled or timed."
OLD_TABLES = "A current CANN may run more on the AI Core."
TOTALS_HEADINGS = ("Estimated time", "Kernels", "Conversions", "On AI CPU", "Activations", "Weights", "Fits")
CHIP_HEADINGS = ("Chip", *TOTALS_HEADINGS, "Shapes", "Operator support", "Expected error")
TASK_HEADINGS = ("#", "Operator", "Engine", "Estimated time", "Share", "Type", "Format", "Shape", "Name")
FIGURES = frozenset({"#", "Share", *TOTALS_HEADINGS} - {"Fits"})  # these align right, and sort by number
_FITS = {True: "yes", False: "no", None: "unknown"}
_MOST_OPERATORS = 4


class OperatorTime(NamedTuple):
    op: str
    kernels: int
    share: float


def range_text(time: Duration | None) -> str:
    """Two digits, which is already more than an estimate knows."""
    if time is None:
        return "unknown"
    unit, size = next((pair for pair in (("s", 1e6), ("ms", 1e3)) if time.high >= pair[1]), ("µs", 1.0))
    low, high = (f"{float(f'{end / size:.2g}'):g}" for end in (time.low, time.high))
    return f"{low} to {high} {unit}"


def share_text(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def share_of(time: Duration | None, whole: float) -> float:
    return time.point / whole if time and whole else 0.0


def total_time_text(totals: Totals) -> str:
    if totals.untimed_kernels:
        is_blank = totals.untimed_kernels == totals.kernels
        return "unknown" if is_blank else f"{range_text(totals.time)} or more"
    return range_text(totals.time)


def operator_times(sheet: PlanSheet) -> list[OperatorTime]:
    """Slowest first."""
    shares: dict[str, float] = defaultdict(float)
    for task in sheet.tasks:
        shares[task.op] += share_of(task.time, sheet.time_us)
    counts = Counter(task.op for task in sheet.tasks)
    return sorted((OperatorTime(op, counts[op], shares[op]) for op in counts), key=lambda row: -row.share)


def summary_rows(sheet: PlanSheet) -> list[tuple[str, str]]:
    totals = sheet.totals
    untimed = f"; {counted(totals.untimed_kernels, 'kernel')} could not be timed" * bool(
        totals.untimed_kernels
    )
    slowest = [row for row in operator_times(sheet)[:_MOST_OPERATORS] if row.share]
    rows = [
        ("Estimated time", total_time_text(totals) + untimed),
        ("Spent in", ", ".join(f"{row.op} {share_text(row.share)}" for row in slowest)),
        ("Kernels", _kernels_text(totals)),
        ("Memory", _memory_text(totals, sheet.chip_memory_bytes)),
        ("Precision", sheet.precision_mode),
        ("Operator support", support_text(sheet.tables)),
    ]
    return [row for row in rows if row[1]]


def support_text(confidence: Confidence) -> str:
    return f"{confidence}. {OLD_TABLES}" if confidence is Confidence.OLD_TABLE else confidence.value


def totals_cells(totals: Totals) -> tuple[str, ...]:
    return (
        total_time_text(totals),
        *(f"{count:,}" for count in (totals.kernels, totals.conversions, totals.on_ai_cpu)),
        size_text(totals.memory_bytes) + " or more" * bool(totals.unsized_tensors),
        size_text(totals.weight_bytes),
        _FITS[totals.fits],
    )


def chip_cells(outcome: ChipOutcome) -> tuple[str, ...]:
    if (totals := outcome.totals) is None:
        return (outcome.chip, "no plan", *[""] * (len(CHIP_HEADINGS) - 3), outcome.obstacle)
    return (outcome.chip, *totals_cells(totals), totals.label, outcome.tables.value, outcome.obstacle)


def task_cells(sheet: PlanSheet, position: int) -> tuple[str, ...]:
    task = sheet.tasks[position]
    return (
        str(position + 1),
        operator_text(task),
        ENGINE_TITLES[task.engine],
        range_text(task.time),
        share_text(share_of(task.time, sheet.time_us)) if task.time else "",
        task.dtype,
        task.format,
        task.shape,
        task.name,
    )


def operator_text(task: Task) -> str:
    return " + ".join(task.fused) if 1 < len(task.fused) <= _MOST_OPERATORS else task.op


def slowest_positions(sheet: PlanSheet, count: int) -> list[int]:
    times = {position: task.time.point for position, task in enumerate(sheet.tasks) if task.time}
    return sorted(times, key=lambda position: -times[position])[:count]


def memory_steps(sheet: PlanSheet, most: int) -> list[int]:
    """The live bytes in running order, in at most this many steps. Each step keeps its highest."""
    live = [task.live_bytes for task in sheet.tasks]
    steps = min(most, len(live))
    return [max(live[step * len(live) // steps : (step + 1) * len(live) // steps]) for step in range(steps)]


def _kernels_text(totals: Totals) -> str:
    parts = {
        f"{totals.conversions:,} of them added conversions": totals.conversions,
        f"{totals.on_ai_cpu:,} on the AI CPU": totals.on_ai_cpu,
        f"{totals.unknown:,} on an unknown engine": totals.unknown,
        f"none for {counted(totals.rejected, 'rejected node')}": totals.rejected,
    }
    return ", ".join([f"{totals.kernels:,}", *(text for text, count in parts.items() if count)])


def _memory_text(totals: Totals, chip_bytes: int | None) -> str:
    about = "at least" if totals.unsized_tensors else "about"
    activations, weights = size_text(totals.memory_bytes), size_text(totals.weight_bytes)
    needs = f"{about} {activations} of activations, {weights} of weights"
    if totals.fits is None or chip_bytes is None:
        return f"{needs}; whether that fits is unknown"
    return f"{needs}; {'fits' if totals.fits else 'does not fit'} in {size_text(chip_bytes)}"
