"""The precision modes side by side."""

import math
from collections.abc import Iterator

import onnx_ir as ir

from omforge.accuracy.forecast import wording
from omforge.accuracy.forecast.emulation import Mended, open_emulation
from omforge.accuracy.forecast.examination import Examination
from omforge.accuracy.forecast.precision import beyond_the_cube
from omforge.chips.tables import DeviceTables
from omforge.diagnostics import OmforgeError, Remedy
from omforge.model.run import RunError
from omforge.model.source import Source
from omforge.passes.prepare import Prepared
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy
from omforge.views.forecast import ModeTrial
from omforge.views.plan import Engine, Plan
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress

_MODES = ("force_fp16", "allow_mix_precision", "allow_fp32_to_fp16", "force_fp32", "must_keep_origin_dtype")
_BF16_MODES = ("allow_mix_precision_bf16", "allow_fp32_to_bf16")


def compare_modes(
    source: Source,
    settings: Settings,
    prepared: Prepared,
    progress: Progress = ignore_progress,
    tables: DeviceTables | None = None,
) -> tuple[ModeTrial, ...]:
    """Each mode with the user's own settings, and without the mend."""
    unmended = prepared.unmended if isinstance(prepared, Mended) else prepared
    try:
        with open_emulation(unmended, tables, progress) as emulation:
            trials = tuple(try_modes(Examination(emulation, settings)))
    except (RunError, OSError) as error:
        source.require_unchanged()
        raise OmforgeError(wording.not_run(wording.cannot_run(error))) from None
    source.require_unchanged()
    progress(ProgressEvent(Stage.FORECAST, message=f"{len(trials)} modes compared", finished=True))
    return trials


def try_modes(examination: Examination) -> Iterator[ModeTrial]:
    emulation, limits = examination.emulation, examination.limits
    modes = _MODES + (_BF16_MODES if emulation.tables.chip.bf16 else ())
    refused_anyway = _refused(emulation.planner.plan())
    cube = beyond_the_cube(emulation.model, emulation.tables)
    for done, mode in enumerate(modes):
        emulation.place.announce(mode, done, len(modes))
        planner = emulation.planner_with(in_mode(mode))
        plan, numerics = planner.plan(lambda _: emulation.place.tick()), planner.numerics()
        refused = _refused(plan) - refused_anyway
        if refused := refused | {node for node in cube if ir.DataType.FLOAT in numerics.of(node).reads[:1]}:
            obstacle = f"This chip has no float32 form of '{min(refused)}'."
            yield ModeTrial(mode=mode, obstacle=obstacle, remedy=mode_remedy(mode))
            continue
        precision = emulation.precision(planner=planner)
        pairs = zip(examination.samples, examination.expected, strict=True)
        outcomes = [emulation.run(precision, sample, expected) for sample, expected in pairs]
        cosines = [found.cosine for outcome in outcomes for found in outcome.outputs.values()]
        yield ModeTrial(
            mode=mode,
            cosine=min(cosines, default=None) if all(map(math.isfinite, cosines)) else None,
            passed=all(limits.excess(outcome) <= 1 for outcome in outcomes),
            time_us=plan.largest.time.point,
            remedy=mode_remedy(mode),
        )


def in_mode(mode: str) -> dict[str, object]:
    return {"precision_mode": mode, "precision_mode_v2": None}


def mode_remedy(mode: str) -> Remedy:
    return remedy(f"Use {mode}", **in_mode(mode))


def _refused(plan: Plan) -> set[str]:
    return {verdict.node for verdict in plan.largest.verdicts if verdict.engine is Engine.REJECTED}
