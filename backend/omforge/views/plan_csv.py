"""The kernels as a file for spreadsheets."""

import csv
import io

from omforge.views.plan_sheet import PlanSheet
from omforge.views.plan_text import ENGINE_TITLES

_HEADINGS = (
    *("position", "name", "operator", "fused", "engine", "dtype", "format", "shape"),
    *("estimated_low_us", "estimated_us", "estimated_high_us", "live_bytes", "confidence", "source_nodes"),
)


def kernels_csv(sheet: PlanSheet) -> str:
    """It starts with a byte order mark, without which Excel misreads UTF-8. An unknown time is left empty."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_HEADINGS)
    for position, task in enumerate(sheet.tasks, 1):
        words = (
            task.name,
            task.op,
            " ".join(task.fused),
            ENGINE_TITLES[task.engine],
            task.dtype,
            task.format,
        )
        time = task.time
        times = [round(end, 2) for end in (time.low, time.point, time.high)] if time else ["", "", ""]
        rest = (task.live_bytes, task.confidence.value, _as_text("; ".join(task.nodes)))
        writer.writerow((position, *map(_as_text, words), task.shape, *times, *rest))
    return "\ufeff" + text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet runs "=A1" and reads "1e5" or "3/4" as a number, whatever the quotes."""
    return name if not name or name[0].isalpha() or name[0] in "/_" else f"'{name}"
