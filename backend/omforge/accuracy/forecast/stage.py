"""The forecast from end to end: emulate, compare, and mend what goes wrong."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from omforge.accuracy.emulator.measure import Measure, error_limit
from omforge.accuracy.forecast import wording
from omforge.accuracy.forecast.carried import carried_files
from omforge.accuracy.forecast.diagnosis import comparison_of
from omforge.accuracy.forecast.emulation import Mended, open_emulation
from omforge.accuracy.forecast.examination import Examination
from omforge.accuracy.forecast.mend import Mending, find_mend
from omforge.accuracy.forecast.rescaling import find_rescaling
from omforge.accuracy.limits import Limits
from omforge.accuracy.spills import Spills
from omforge.chips.tables import DeviceTables
from omforge.diagnostics import Diagnostic
from omforge.model.run import RunError
from omforge.model.source import Source
from omforge.passes.prepare import Prepared
from omforge.settings.options import Settings
from omforge.views.forecast import Comparison, Forecast, Outlook
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress


@dataclass(frozen=True)
class Forecasted:
    """`prepared` is the one given, or one with the mend. `files` go into the bundle."""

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
    spills: Spills | None = None,
) -> Forecasted:
    """`spills` are verification's, so that no weight is computed and written twice."""
    progress(ProgressEvent(Stage.FORECAST))
    if "hif8" in (prepared.settings.precision_mode_v2 or ""):
        done = _not_run(prepared, "The hifloat8 modes are not modelled.")
    else:
        try:
            with open_emulation(prepared, tables, progress, spills) as emulation:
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
    prepared, passed = emulation.prepared, examination.passed(planned)
    mending = None
    if not passed or (examination.overflowing and examination.is_strict and _is_ours_to_mend(prepared)):
        with suppress(RunError):  # a fault stays one, whatever becomes of the search
            mending = find_mend(examination, settings)
    mend = mending.view if mending else None
    comparison = comparison_of(examination, planned, emulation.numerics, mend.nodes if mend else ())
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
    if mending or not passed:
        return _with_fault(examination, settings, view, mending)
    if _rests_on_noise(comparison, settings):
        return Forecasted(replace(view, status=Outlook.UNCERTAIN), prepared, (wording.uncertain(comparison),))
    view = replace(view, reason=view.reason + wording.near_ties(planned.worst))
    return Forecasted(view, prepared, wording.overflow_notes(examination.overflowing, prepared.record))


def _with_fault(
    examination: Examination, settings: Settings, view: Forecast, mending: Mending | None
) -> Forecasted:
    emulation, prepared = examination.emulation, examination.emulation.prepared
    assert view.comparison
    first = next((step for step in emulation.program.steps if step.node == view.comparison.first_wrong), None)
    why = wording.cause(first, examination.planned.worst, emulation.tables.chip.saturates) if first else ""
    rescaling = None
    if not settings.rescale and not (mending and mending.view.rescaled):
        with suppress(RunError):
            rescaling = find_rescaling(examination)
    view = replace(view, status=Outlook.WRONG, time_us=emulation.time_us(), rescaling=rescaling)
    notes = [wording.rescaling_offer(rescaling)] if mending and rescaling else []
    record = (mending.prepared if mending else prepared).record
    if not (mending and _is_ours_to_mend(prepared)):
        return Forecasted(view, prepared, (wording.fault(view, why, record), *notes))
    mend = mending.view
    view = replace(view, status=Outlook.MENDED, reason=f"{view.reason} {wording.mend_text(mend, view)}")
    problems = [
        wording.fault(view, why, record),
        *notes,
        *wording.overflow_notes(mending.overflowing, record),
    ]
    if _rests_on_noise(mend.comparison, settings):
        view = replace(view, status=Outlook.UNCERTAIN)
        problems.append(wording.uncertain(mend.comparison))
    return Forecasted(view, _mended(prepared, mending), tuple(problems))


def _is_ours_to_mend(prepared: Prepared) -> bool:
    return not (prepared.settings.precision_mode or prepared.settings.precision_mode_v2)


def _rests_on_noise(comparison: Comparison, settings: Settings) -> bool:
    """Whether an output passes only because noise was allowed for."""
    limits = Limits(settings.tolerance)
    return any(
        output.error is None or output.error > limits.of(Measure(whole=output.whole_numbers))
        for output in comparison.outputs
    )


def _mended(unmended: Prepared, mending: Mending) -> Mended:
    nodes = sorted({*unmended.settings.fp32_nodes, *mending.view.nodes})
    settings = unmended.settings.updated({"fp32_nodes": nodes, "precision_mode": mending.view.precision_mode})
    return Mended(**vars(replace(mending.prepared, settings=settings)), unmended=unmended)
