"""Where a run goes wrong, and which of its overflows matter."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from omforge.accuracy.emulator.measure import Measure
from omforge.accuracy.emulator.program import Events, Outcome, Program, Step
from omforge.accuracy.forecast.examination import Examination, Result
from omforge.accuracy.limits import Limits, figures
from omforge.memory import collector_paused
from omforge.model.graphs import name_of
from omforge.plan.numerics import Numerics
from omforge.views.forecast import Comparison, Harm, NodeAccuracy

_STEPS_TO_A_CAUSE = 6
_LEAP = 10
# Errors add up, so one that is well within the limit may still be where it all began.
_SHARE_OF_LIMIT = 0.25


@dataclass(frozen=True)
class Diagnosis:
    """An error is followed back from the outputs through tensors that are wrong: those nodes are `wrong`.

    An overflow that a later node undoes, as Softmax does a mask's, is never reached.
    """

    wrong: frozenset[str]
    first: Step | None


def diagnose(
    program: Program, outcome: Outcome, limits: Limits, mended_by: Collection[str] = ()
) -> Diagnosis:
    def is_wrong(name: str) -> bool:
        found = outcome.tensors.get(name, Measure())
        return math.isinf(found.error) if broken else found.error > _SHARE_OF_LIMIT * limits.of(found)

    # A NaN has a cause of its own, however much noise there was before it.
    broken = {name for name, found in outcome.outputs.items() if math.isinf(found.error)}
    trail = set(broken) or {
        name for name, found in outcome.outputs.items() if found.error > limits.of(found, name)
    }
    wrong, roots = set(), []
    for step in reversed(program.steps):
        if not trail.isdisjoint(step.outputs):
            wrong.add(step.node)
            trail.update(inherited := list(filter(is_wrong, step.inputs)))
            if not inherited:
                roots.append(step)
    makers = {name: step for step in program.steps for name in step.outputs}
    causes = [_cause_of(root, makers, outcome, mended_by) for root in reversed(roots)]
    # An overflow outweighs mere rounding, which may have grown past the limit before it.
    losses = [step for step in causes if not _only_rounds(outcome.events.get(step.node, Events()))]
    overflows = [step for step in program.steps if step.node in wrong and outcome.overflows(step)]
    causes = losses or overflows or causes
    first = next((step for step in causes if step.node in mended_by), causes[0] if causes else None)
    return Diagnosis(frozenset(wrong), first)


def _only_rounds(events: Events) -> bool:
    return not (events.overflow or events.flushed or events.blurred)


def _cause_of(root: Step, makers: dict[str, Step], outcome: Outcome, mended_by: Collection[str]) -> Step:
    """A lost epsilon, or an index that is off by one, shows only a few nodes later."""
    if not _only_rounds(outcome.events.get(root.node, Events())):
        return root
    inherited = max((outcome.tensors[name].error for name in root.inputs if name in makers), default=0.0)
    if max(outcome.tensors[name].error for name in root.outputs) < _LEAP * inherited:
        return root
    layer = [root]
    for _ in range(_STEPS_TO_A_CAUSE):
        layer = list(
            {makers[n].node: makers[n] for step in layer for n in step.inputs if n in makers}.values()
        )
        for step in layer:
            events = outcome.events.get(step.node, Events())
            lost = events.flushed or events.blurred or outcome.overflows(step)
            if lost and (not mended_by or step.node in mended_by):
                return step
    return root


@collector_paused()
def comparison_of(
    examination: Examination, result: Result, numerics: Numerics, mended_by: Collection[str] = ()
) -> Comparison:
    emulation, limits, outcome = examination.emulation, examination.limits, result.worst
    diagnosis = diagnose(emulation.program, outcome, limits, mended_by)
    overflowed = [name for name in examination.overflowing if outcome.events.get(name, Events()).overflow]
    starts = {*overflowed[:1], *([diagnosis.first.node] if diagnosis.first else ())}
    first = next((step.node for step in emulation.program.steps if step.node in starts), None)
    harmful = diagnosis.wrong.union(overflowed)
    nodes = []
    for step, node in zip(emulation.program.steps, emulation.model.graph, strict=True):
        found = max(
            (outcome.tensors[name] for name in step.outputs), key=lambda m: m.error, default=Measure()
        )
        events = outcome.events.get(step.node, Events())
        harm = Harm.NONE
        if events.overflow or events.nan or step.node == first:
            harm = Harm.HARMFUL if step.node in harmful or step.node == first else Harm.HARMLESS
        dtype = numerics.of(step.node).compute
        nodes.append(
            NodeAccuracy(
                node=step.node,
                source_nodes=emulation.prepared.record.origins(name_of(node)),
                op=node.op_type,
                dtype=str(dtype.numpy()) if dtype else "",
                **figures(found),
                overflow=events.overflow,
                underflow=events.underflow,
                nan=events.nan,
                harm=harm,
            )
        )
    outputs = tuple(limits.judge(name, found) for name, found in result.outputs.items())
    return Comparison(outputs, tuple(nodes), first)
