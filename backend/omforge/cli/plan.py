"""How the device plan reads in a shell."""

from collections.abc import Iterable, Sequence

import click

from omforge.cli.output import printable, show_rows
from omforge.settings.typed_text import counted
from omforge.views import plan_text
from omforge.views.plan_sheet import ChipOutcome, PlanSheet

_SLOWEST = 5


def plan_row(sheet: PlanSheet) -> tuple[str, str]:
    """The plan in one line of a summary."""
    kernels = counted(sheet.totals.kernels, "kernel")
    return "Device plan", f"{kernels} predicted; estimated time {plan_text.total_time_text(sheet.totals)}"


def show_plan(sheet: PlanSheet, *, every_kernel: bool = False) -> None:
    several = len(sheet.cases) > 1
    _heading(f"Device plan for {sheet.chip}{f', at {sheet.totals.label}' * several}")
    click.echo(plan_text.PREDICTION)
    show_rows(plan_text.summary_rows(sheet))
    if several:
        _heading("At each set of shapes")
        rows = [(totals.label, *plan_text.totals_cells(totals)) for totals in sheet.cases]
        _table(("Shapes", *plan_text.TOTALS_HEADINGS), rows)
    if every_kernel:
        _heading("Kernels, in running order")
        rows = [
            (*plan_text.task_cells(sheet, position), task.confidence.value)
            for position, task in enumerate(sheet.tasks)
        ]
        _table((*plan_text.TASK_HEADINGS, "Confidence"), rows)
    elif slowest := plan_text.slowest_positions(sheet, _SLOWEST):
        _heading("Slowest kernels (--kernels lists all)")
        _table(plan_text.TASK_HEADINGS, [plan_text.task_cells(sheet, position) for position in slowest])


def show_comparison(outcomes: Sequence[ChipOutcome]) -> None:
    _heading("Chips compared (predicted)")
    _table(plan_text.CHIP_HEADINGS[:-1], [plan_text.chip_cells(outcome)[:-1] for outcome in outcomes])
    for outcome in outcomes:
        if outcome.obstacle:
            click.echo(printable(f"{outcome.chip}: {outcome.obstacle}"))


def _heading(text: str) -> None:
    click.secho(f"\n{printable(text)}", bold=True)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [headings, *([" ".join(printable(cell).split()) for cell in row] for row in rows)]
    specs = [
        f"{'>' if column[0] in plan_text.FIGURES else '<'}{max(map(len, column))}"
        for column in zip(*lines, strict=True)
    ]
    click.echo("\n".join("  ".join(map(format, line, specs)).rstrip() for line in lines))
