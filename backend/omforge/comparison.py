"""One model on several chips."""

from collections.abc import Sequence

from omforge.diagnostics import SettingsError, errors_in
from omforge.model.source import Source
from omforge.pipeline import Conversion
from omforge.settings.hosts import Host
from omforge.settings.options import Settings
from omforge.views.plan_sheet import ChipOutcome
from omforge.views.progress import Progress, ignore_progress


def compare_chips(
    source: Source,
    settings: Settings,
    chips: Sequence[str],
    progress: Progress = ignore_progress,
    host: Host | None = None,
) -> tuple[ChipOutcome, ...]:
    """Each chip gets the model as it would be prepared for it, since fusions and trades differ by chip."""
    return tuple(_outcome(source, settings, chip, progress, host) for chip in dict.fromkeys(chips))


def _outcome(
    source: Source, settings: Settings, chip: str, progress: Progress, host: Host | None
) -> ChipOutcome:
    try:
        conversion = Conversion(source, settings.updated({"soc_version": chip}), progress, host)
        plan = conversion.plan()
    except SettingsError as error:
        return ChipOutcome(chip, obstacle=errors_in(error.problems)[0].summary)
    obstacle = next((problem.summary for problem in errors_in(conversion.problems)), "")
    return ChipOutcome(plan.chip, plan.largest.totals, plan.tables, obstacle)
