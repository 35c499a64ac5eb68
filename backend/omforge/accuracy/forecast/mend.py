"""What to keep in fp32, or to rescale, so that the outputs are right."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse

from omforge.accuracy.emulator.measure import FLOAT16_MAX
from omforge.accuracy.forecast.diagnosis import comparison_of
from omforge.accuracy.forecast.examination import Examination, Result
from omforge.accuracy.forecast.modes import in_mode, mode_remedy, try_modes
from omforge.accuracy.forecast.rescaling import open_rescaled, plan_halvings
from omforge.accuracy.forecast.search import minimal_set
from omforge.diagnostics import Remedy
from omforge.model.record import RewriteRecord
from omforge.passes.prepare import Prepared
from omforge.passes.rescale import factors_in
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy
from omforge.settings.typed_text import counted
from omforge.views.forecast import Mend

# An overflow in more nodes than this runs through the model, where fp32 is dear and rescaling is not.
_FEW_NODES = 16
# Real text was seen to give numbers up to this many times those of made-up tokens.
_TEXT_SPREAD = 4
# A search that takes longer has found faults everywhere, and a few nodes more or less hardly matter.
_SEARCH_ELEMENTS = 10**10
_ELEMENTS_PER_STEP = 50_000  # what a step costs besides its arithmetic
_LEAST_TRIALS = 48


@dataclass(frozen=True)
class Mending:
    """`prepared` has the rescaling, if any, and `overflowing` are its nodes that still overflow."""

    view: Mend
    prepared: Prepared
    overflowing: tuple[str, ...]


def find_mend(examination: Examination, settings: Settings) -> Mending | None:
    """A few nodes in fp32 leave the model as it is, so they come first where they are all that it takes."""
    overflowing, usable = examination.overflowing, set(examination.emulation.widenable(on_core=True))
    is_local = len(overflowing) <= _FEW_NODES and usable.issuperset(overflowing) and not _near(examination)
    routes = (_keep_nodes, _rescale) if is_local else (_rescale, _keep_nodes)
    for route in routes:
        if found := route(examination, settings):
            return found
    return None if examination.passed(examination.planned) else _change_mode(examination)


def _rescale(examination: Examination, settings: Settings) -> Mending | None:
    if settings.rescale or not examination.overflowing:
        return None
    if not (halvings := plan_halvings(examination, squares_too=False)):
        return None
    with open_rescaled(examination.emulation, halvings) as emulation:
        rescaled = examination.repeated_on(emulation)
        found = rescaled and _keep_nodes(rescaled, settings, may_be_none=True)
    if not found:
        return None
    mend, known = found.view, {step.node for step in examination.emulation.program.steps}
    changes = {"rescale": halvings, **(mend.remedy.changes if mend.nodes else {})}
    label = "Rescale exactly" + f", and keep {counted(len(mend.nodes), 'node')} in fp32" * bool(mend.nodes)
    # The factors that were added have nothing to stand beside in the unmended run.
    nodes = tuple(node for node in mend.comparison.nodes if node.node in known)
    comparison = replace(mend.comparison, nodes=nodes)
    view = replace(mend, rescaled=tuple(halvings), comparison=comparison, remedy=remedy(label, **changes))
    return replace(found, view=view)


def _keep_nodes(examination: Examination, settings: Settings, *, may_be_none: bool = False) -> Mending | None:
    """Nodes that overflow need no search. Only what is still wrong with those in fp32 does."""
    emulation, usable = examination.emulation, set(examination.emulation.widenable(on_core=True))
    needed = tuple(filter(usable.__contains__, examination.overflowing)) if examination.is_strict else ()
    margin = tuple(name for name in _near(examination) if name in usable)
    keep, minimal = needed + margin, True
    result = examination.result(emulation.precision(keep)) if keep else examination.planned
    if not examination.passed(result) and len(needed) == len(examination.overflowing):
        examination = examination.allowing_for_noise()
    if not examination.passed(result):
        more, minimal = _search(examination, keep)
        if not more:
            return None
        keep += more
        result = examination.result(emulation.precision(keep))
    if not keep and not may_be_none:
        return None
    view = Mend(
        nodes=keep,
        margin=margin,
        minimal=minimal,
        comparison=comparison_of(examination, result, emulation.planner.numerics(keep)),
        time_us=emulation.time_us(keep),
        runs=examination.runs,
        remedy=_pinning(keep, emulation.prepared.record, settings),
    )
    return _mending(examination, view, result)


def _pinning(keep: tuple[str, ...], record: RewriteRecord, settings: Settings) -> Remedy:
    """Settings name the source's nodes. Of a node's origins, the one that brings the fewest others along."""
    factors = factors_in(record)
    choices = ((node,) if node in factors else record.origins(node) for node in keep)
    names = [min(own, key=lambda name: len(record.successors(name))) for own in choices if own]
    pins = list(dict.fromkeys((*settings.fp32_nodes, *names)))
    return remedy(f"Keep {counted(len(keep), 'node')} in fp32", fp32_nodes=pins)


def _search(examination: Examination, given: tuple[str, ...]) -> tuple[tuple[str, ...], bool]:
    emulation = examination.emulation

    def passes(more: frozenset[str]) -> bool:
        emulation.place.announce(f"trying {len(given) + len(more):,} nodes in fp32")
        return examination.passes(emulation.precision(more.union(given)))

    enough = next((pool for pool in _pools(examination, set(given)) if passes(frozenset(pool))), None)
    if enough is None:
        return (), True
    # By work and not by the clock, so that the same model always gives the same bundle.
    work = examination.planned.worst.elements + _ELEMENTS_PER_STEP * len(emulation.program.steps)
    return minimal_set(enough, passes, max(_LEAST_TRIALS, _SEARCH_ELEMENTS // work))


def _pools(examination: Examination, given: set[str]) -> Iterator[list[str]]:
    """Ever more nodes to choose from: those whose numbers are too large, any on the AI Core, any at all."""
    emulation, outcome = examination.emulation, examination.planned.worst
    large = {step.node for step in emulation.program.steps if outcome.exceeds_float16(step)}
    on_core = emulation.widenable(on_core=True)
    tried: list[str] = []
    for names in (filter(large.__contains__, on_core), on_core, emulation.widenable(on_core=False)):
        if (pool := [name for name in names if name not in given]) != tried:
            yield (tried := pool)


def _near(examination: Examination) -> list[str]:
    """The nodes that other text may tip over. Floats have no such bound, so there it would mean nothing."""
    if not examination.takes_tokens:
        return []
    near = examination.nodes_past(FLOAT16_MAX / _TEXT_SPREAD, examination.reach)
    return list(filterfalse(set(examination.overflowing).__contains__, near))


def _change_mode(examination: Examination) -> Mending | None:
    passing = [trial for trial in try_modes(examination) if trial.passed]
    if not passing:
        return None
    best, emulation = min(passing, key=lambda trial: trial.time_us or 0.0), examination.emulation
    planner = emulation.planner_with(in_mode(best.mode))
    result = examination.result(emulation.precision(planner=planner))
    view = Mend(
        precision_mode=best.mode,
        comparison=comparison_of(examination, result, planner.numerics()),
        time_us=best.time_us or 0.0,
        runs=examination.runs,
        remedy=mode_remedy(best.mode),
    )
    return _mending(examination, view, result)


def _mending(examination: Examination, view: Mend, result: Result) -> Mending:
    events = result.worst.events
    left = tuple(name for name in examination.overflowing if name in events and events[name].overflow)
    return Mending(view, examination.emulation.prepared, left)
