"""The device plan's part of the report page."""

from typing import Any

from omforge.settings.typed_text import counted
from omforge.views import plan_text
from omforge.views.plan_sheet import PlanSheet
from omforge.views.units import size_text

_SLOWEST = 10
_KERNEL_HEADINGS = (*plan_text.TASK_HEADINGS[:5], "Result", "Confidence", "Name")
_CHART_STEPS, _CHART_HEIGHT = 400, 100


def plan_context(sheet: PlanSheet) -> dict[str, Any]:
    """What the template plan.html shows. A table is its title, headings and rows."""
    operators = [
        (row.op, f"{row.kernels:,}", plan_text.share_text(row.share))
        for row in plan_text.operator_times(sheet)[:_SLOWEST]
    ]
    slowest = [_kernel_row(sheet, position) for position in plan_text.slowest_positions(sheet, _SLOWEST)]
    tables = [
        ("Slowest kernels", _KERNEL_HEADINGS, slowest),
        ("Slowest operators", ("Operator", "Kernels", "Share"), operators),
    ]
    several = len(sheet.cases) > 1
    if several:
        cases = [(totals.label, *plan_text.totals_cells(totals)) for totals in sheet.cases]
        tables.insert(0, ("At each set of shapes", ("Shapes", *plan_text.TOTALS_HEADINGS), cases))
    steps = plan_text.memory_steps(sheet, _CHART_STEPS)
    return {
        "caveat": plan_text.PREDICTION + f" The figures are for {sheet.totals.label}." * several,
        "facts": plan_text.summary_rows(sheet),
        "peak": size_text(max(steps, default=0)),
        "kernels": counted(len(sheet.tasks), "kernel"),
        "view_box": f"0 0 {len(steps) or 1} {_CHART_HEIGHT}",
        "outline": _outline(steps),
        "tables": [table for table in tables if table[2]],
    }


def _kernel_row(sheet: PlanSheet, position: int) -> tuple[str, ...]:
    """Type, format and shape share a cell, so that the table fits the page."""
    *front, dtype, format_, shape, name = plan_text.task_cells(sheet, position)
    return (*front, f"{dtype} {format_} {shape}", sheet.tasks[position].confidence.value, name)


def _outline(steps: list[int]) -> str:
    peak = max(steps, default=0) or 1
    stairs = "".join(f"V{_CHART_HEIGHT - _CHART_HEIGHT * step // peak}h1" for step in steps)
    return f"M0 {_CHART_HEIGHT}{stairs}V{_CHART_HEIGHT}z"
