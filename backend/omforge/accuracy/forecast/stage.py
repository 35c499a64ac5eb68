"""The forecast from end to end: emulate, compare, and mend what goes wrong."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from omforge.accuracy.emulator.measure import error_limit
from omforge.accuracy.forecast import wording
from omforge.accuracy.forecast.carried import carried_files
from omforge.accuracy.forecast.diagnosis import comparison_of
from omforge.accuracy.forecast.emulation import open_emulation
from omforge.accuracy.forecast.examination import Examination
from omforge.accuracy.forecast.mend import find_mend
from omforge.accuracy.forecast.rescaling import find_rescaling
from omforge.accuracy.limits import Limits
from omforge.chips.tables import DeviceTables
from omforge.diagnostics import Diagnostic
from omforge.model.run import RunError
from omforge.model.source import Source
from omforge.passes.prepare import Prepared
from omforge.plan.planner import tables_for
from omforge.settings.options import Settings
from omforge.views.forecast import Comparison, Forecast, Mend, Outlook
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress


@dataclass(frozen=True)
class Forecasted:
    """`prepared` is the one given, or that with the mend in its settings. `files` go into the bundle."""

    view: Forecast
    prepared: Prepared
    problems: tuple[Diagnostic, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict)


def forecast(
    source: Source,
    settings: Settings,
    prepared: Prepared,
    progress: Progress = ignore_progress,
    tables: DeviceTables | None = None,
) -> Forecasted:
    progress(ProgressEvent(Stage.FORECAST))
    if "hif8" in (prepared.settings.precision_mode_v2 or ""):
        done = _not_run(prepared, "The hifloat8 modes are not modelled.")
    else:
        try:
            with open_emulation(prepared, tables or tables_for(prepared.settings)[0], progress) as emulation:
                examination = Examination(emulation, settings)
                done = _conclude(examination, settings)
                if settings.bundle_samples:
                    done = replace(done, files=carried_files(examination))
        except (RunError, OSError) as error:
            done = _not_run(prepared, wording.cannot_run(error))
    source.require_unchanged()
    progress(ProgressEvent(Stage.FORECAST, message=done.view.status, finished=True))
    return done


def _not_run(prepared: Prepared, reason: str) -> Forecasted:
    return Forecasted(Forecast(status=Outlook.NOT_RUN, reason=reason), prepared, (wording.not_run(reason),))


def _conclude(examination: Examination, settings: Settings) -> Forecasted:
    emulation, planned = examination.emulation, examination.planned
    prepared, numerics = emulation.prepared, emulation.numerics
    mend = None
    if not examination.passed(planned):
        with suppress(RunError):  # a fault stays one, whatever becomes of the search
            mend = find_mend(examination, settings)
    comparison = comparison_of(examination, planned, numerics, mend.nodes if mend else ())
    view = Forecast(
        status=Outlook.ACCURATE,
        reason=f"Predicted {wording.basis(examination)}: {wording.standing(comparison)}.",
        tolerance=settings.tolerance,
        error_limit=error_limit(settings.tolerance),
        synthetic=examination.synthetic,
        samples=tuple(sample.label for sample in examination.samples),
        comparison=comparison,
        mend=mend,
    )
    if not examination.passed(planned):
        return _with_fault(examination, settings, view)
    if Limits(settings.tolerance).excess(planned.worst) > 1:
        return Forecasted(replace(view, status=Outlook.UNCERTAIN), prepared, (wording.uncertain(comparison),))
    view = replace(view, reason=view.reason + wording.near_ties(planned.worst))
    return Forecasted(view, prepared, _lingering(examination, comparison))


def _with_fault(examination: Examination, settings: Settings, view: Forecast) -> Forecasted:
    emulation, outcome, mend = examination.emulation, examination.planned.worst, view.mend
    prepared = emulation.prepared
    assert view.comparison
    first = next((step for step in emulation.program.steps if step.node == view.comparison.first_wrong), None)
    why = wording.cause(first, outcome, emulation.numerics.saturates) if first else ""
    rescaling = None
    with suppress(RunError):
        rescaling = None if settings.rescale else find_rescaling(examination)
    view = replace(view, status=Outlook.WRONG, time_us=emulation.time_us(), rescaling=rescaling)
    notes = [wording.rescaling_offer(rescaling)] if mend and rescaling else []
    if mend and not (prepared.settings.precision_mode or prepared.settings.precision_mode_v2):
        view = replace(view, status=Outlook.MENDED, reason=f"{view.reason} {wording.mend_text(mend, view)}")
        prepared = _mended(prepared, mend)
        notes += _lingering(examination, mend.comparison)
    return Forecasted(view, prepared, (wording.fault(view, why, prepared.record), *notes))


def _lingering(examination: Examination, comparison: Comparison) -> tuple[Diagnostic, ...]:
    emulation = examination.emulation
    nodes = [
        node.node
        for node, step in zip(comparison.nodes, emulation.program.steps, strict=True)
        if node.overflow and examination.planned.worst.exceeds_float16(step)
    ]
    return (wording.lingering_overflow(nodes, emulation.prepared.record),) if nodes else ()


def _mended(prepared: Prepared, mend: Mend) -> Prepared:
    nodes = sorted({*prepared.settings.fp32_nodes, *mend.nodes})
    changes = {"fp32_nodes": nodes, "precision_mode": mend.precision_mode}
    return replace(prepared, settings=prepared.settings.updated(changes))
