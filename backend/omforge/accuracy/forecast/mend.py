"""What to keep in fp32 so that the outputs are right."""

from collections.abc import Iterator

import onnx_ir as ir

from omforge.accuracy.emulator.measure import FLOAT16_MAX, is_float
from omforge.accuracy.forecast.diagnosis import comparison_of
from omforge.accuracy.forecast.emulation import Emulation
from omforge.accuracy.forecast.examination import Examination
from omforge.accuracy.forecast.modes import in_mode, mode_remedy, try_modes
from omforge.accuracy.forecast.precision import beyond_the_cube
from omforge.accuracy.forecast.search import minimal_set
from omforge.diagnostics import Remedy
from omforge.model.graphs import name_of, walk
from omforge.model.record import RewriteRecord
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy
from omforge.views.forecast import Mend

_NARROW = {ir.DataType.FLOAT16, ir.DataType.BFLOAT16}
# A search that takes longer has found faults everywhere, and a few nodes more or less hardly matter.
_NODE_RUNS = 600_000
_LEAST_TRIALS = 120


def find_mend(examination: Examination, settings: Settings) -> Mend | None:
    return _keep_nodes(examination, settings) or _change_mode(examination)


def _keep_nodes(examination: Examination, settings: Settings) -> Mend | None:
    emulation = examination.emulation

    def passes(keep: frozenset[str]) -> bool:
        emulation.place.announce(f"trying {len(keep):,} nodes in fp32")
        return examination.passes(emulation.precision(keep))

    enough = next((pool for pool in _pools(examination) if passes(frozenset(pool))), None)
    if enough is None:
        return None
    most_trials = max(_LEAST_TRIALS, _NODE_RUNS // len(emulation.program.steps))
    keep, minimal = minimal_set(enough, passes, most_trials)
    margin = _margin(examination, keep)
    if margin and not passes(frozenset(keep + margin)):
        margin = ()
    keep += margin
    result = examination.result(emulation.precision(keep))
    return Mend(
        nodes=keep,
        margin=margin,
        minimal=minimal,
        comparison=comparison_of(examination, result, emulation.planner.numerics(keep)),
        time_us=emulation.time_us(keep),
        runs=examination.runs,
        remedy=_pinning(keep, emulation.prepared.record, settings),
    )


def _pools(examination: Examination) -> Iterator[list[str]]:
    """Ever more nodes to choose from: those whose numbers are too large, any on the AI Core, any at all."""
    numerics, narrow = examination.emulation.numerics, _narrow_nodes(examination.emulation)
    tried: list[str] = []
    for allowed in (_reaching(examination, FLOAT16_MAX), numerics.float32_on_core, numerics.float32_anywhere):
        if (pool := [name for name in narrow if name in allowed]) != tried:
            yield (tried := pool)


def _margin(examination: Examination, keep: tuple[str, ...]) -> tuple[str, ...]:
    """Real text gives numbers like those of made-up tokens, but a little larger here and there.

    Floats have no such bound, so for them no margin would mean anything.
    """
    if not examination.synthetic or any(map(is_float, examination.samples[0].feeds.values())):
        return ()
    near = _reaching(examination, FLOAT16_MAX / 2).difference(keep)
    return tuple(name for name in _narrow_nodes(examination.emulation) if name in near)


def _reaching(examination: Examination, size: float) -> frozenset[str]:
    emulation, outcome = examination.emulation, examination.planned.worst
    large = (step.node for step in emulation.program.steps if outcome.peak_at(step) > size)
    return emulation.numerics.float32_on_core.intersection(large)


def _narrow_nodes(emulation: Emulation) -> list[str]:
    numerics, settings = emulation.numerics, emulation.prepared.settings
    barred = beyond_the_cube(emulation.model, emulation.tables).union(
        settings.fp16_nodes, settings.fp32_nodes
    )
    return [
        name
        for name in map(name_of, walk(emulation.model.graph))
        if name not in barred
        and _NARROW.intersection((numerics.compute.get(name), *numerics.reads.get(name, ())))
    ]


def _change_mode(examination: Examination) -> Mend | None:
    passing = [trial for trial in try_modes(examination) if trial.passed]
    if not passing:
        return None
    best, emulation = min(passing, key=lambda trial: trial.time_us or 0.0), examination.emulation
    planner = emulation.planner_with(in_mode(best.mode))
    result = examination.result(emulation.precision(planner=planner))
    return Mend(
        precision_mode=best.mode,
        comparison=comparison_of(examination, result, planner.numerics()),
        time_us=best.time_us or 0.0,
        runs=examination.runs,
        remedy=mode_remedy(best.mode),
    )


def _pinning(keep: tuple[str, ...], record: RewriteRecord, settings: Settings) -> Remedy:
    """Settings name the source's nodes. Of a node's origins, the one that brings the fewest others along."""
    names = [
        min(origins, key=lambda origin: len(record.successors(origin)))
        for node in keep
        if (origins := record.origins(node))
    ]
    label = f"Keep {len(keep):,} node{'s' * (len(keep) > 1)} in fp32"
    return remedy(label, fp32_nodes=list(dict.fromkeys((*settings.fp32_nodes, *names))))
