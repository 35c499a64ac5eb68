"""Check the device plan against what atc really built."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from omforge.settings.typed_text import listing
from omforge.toolchain.logs.source_map import SourceMap, gear_index
from omforge.toolchain.om.graph import CompiledModel, Operator
from omforge.toolchain.om.summary import summarise
from omforge.views.comparison import Measure, NodeDifference, PlanComparison
from omforge.views.compiled import ENGINE_NAMES, CompiledSummary
from omforge.views.plan import CasePlan, Engine, Plan

_PLACES = ENGINE_NAMES | {Engine.FREE: "no kernel", Engine.REJECTED: "refused"}
_MOST_PARTNERS = 3

# The engine of a kernel, and the prepared nodes whose work it does.
Work = tuple[str, tuple[str, ...]]


def compare_with_plan(model: CompiledModel, plan: Plan, source_map: SourceMap) -> PlanComparison:
    """`plan` must be that of the bundle that `model` was built from. Gears are compared at the largest."""
    case, summary = plan.largest, summarise(model)
    gear = source_map.gears.index(case.label) if case.label in source_map.gears else None
    operators = list(_kernels(model, gear))
    predicted = _by_node((kernel.engine, kernel.nodes) for kernel in case.kernels if not kernel.inserted)
    built = _by_node(
        (operator.engine or Engine.UNKNOWN, _nodes(operator, source_map)) for operator in operators
    )
    # Views and constants ride along in the names of a fusion, and make no difference to it.
    working = predicted.keys() & built.keys()

    same_engine, differences = 0, []
    for verdict in case.verdicts:
        expected, found = predicted.get(verdict.node, []), built.get(verdict.node, [])
        if not expected and any(working.intersection(nodes) for _, nodes in found):
            found = []
        engines = (_engine(expected) if expected else verdict.engine, _engine(found))
        partners = [_partners(verdict.node, work, working) for work in (expected, found)]
        same_engine += engines[0] == engines[1]
        if engines[0] != engines[1] or partners[0] != partners[1]:
            before, after = map(_place, engines, partners)
            differences.append(
                NodeDifference(verdict.node, verdict.onnx_op, before, after, verdict.source_nodes)
            )
    return PlanComparison(
        case=f"{plan.chip}, {case.label}" if len(plan.cases) > 1 else plan.chip,
        totals=_totals(case, operators, summary),
        kernels=_counts([kernel.op for kernel in case.kernels], [operator.type for operator in operators]),
        nodes=len(case.verdicts),
        same_engine=same_engine,
        differences=tuple(differences),
        caveats=tuple(_caveats(plan, summary, matched=bool(built))),
    )


def _kernels(model: CompiledModel, gear: int | None) -> Iterator[Operator]:
    """Each gear has a graph of its own, in which what atc inserted does not carry the gear's number."""
    for index, graph in enumerate(model.graphs):
        marks = (gear_index(operator.name) for operator in graph.operators)
        own = next((mark for mark in marks if mark is not None), None) if index else None
        for operator in graph.operators:
            mark = gear_index(operator.name) if own is None else own
            if operator.engine and (gear is None or mark in (None, gear)):
                yield operator


def _nodes(operator: Operator, source_map: SourceMap) -> tuple[str, ...]:
    return tuple(node for name in (*operator.originals, operator.name) for node in source_map.prepared(name))


def _by_node(kernels: Iterable[Work]) -> dict[str, list[Work]]:
    found = defaultdict(list)
    for work in kernels:
        for node in set(work[1]):
            found[node].append(work)
    return found


def _engine(work: Sequence[Work]) -> str:
    """A node that became several kernels is as slow as the slowest of their engines."""
    engines = {engine for engine, _ in work}
    return next((one for one in (Engine.AICPU, Engine.UNKNOWN, Engine.AICORE) if one in engines), Engine.FREE)


def _partners(node: str, work: Sequence[Work], working: set[str]) -> list[str]:
    return sorted({other for _, nodes in work for other in nodes if other in working and other != node})


def _place(engine: str, partners: Sequence[str]) -> str:
    return _PLACES[engine] + (f", fused with {listing(partners, _MOST_PARTNERS)}" if partners else "")


def _totals(case: CasePlan, operators: Sequence[Operator], summary: CompiledSummary) -> tuple[Measure, ...]:
    predicted = Counter(kernel.engine for kernel in case.kernels)
    built = Counter(operator.engine for operator in operators)
    memory = None if summary.dynamic else summary.memory_bytes
    return (
        Measure("Kernels", len(case.kernels), len(operators)),
        *(Measure(f"On {_PLACES[one]}", predicted[one], built[one]) for one in (Engine.AICORE, Engine.AICPU)),
        Measure("Activation memory", case.totals.memory_bytes, memory, True),
        Measure("Weights", case.totals.weight_bytes, summary.weight_bytes, True),
    )


def _counts(predicted: Iterable[str], built: Iterable[str]) -> tuple[Measure, ...]:
    """The largest miss first."""
    before, after = Counter(predicted), Counter(built)
    names = sorted(before | after, key=lambda name: (-abs(after[name] - before[name]), name))
    return tuple(Measure(name, before[name], after[name]) for name in names)


def _caveats(plan: Plan, summary: CompiledSummary, *, matched: bool) -> Iterator[str]:
    if summary.soc_version not in (None, plan.chip):
        yield f"The .om is for {summary.soc_version}."
    if not matched:
        yield "None of its kernels names a node of this model."
    if summary.dynamic:
        yield "It has dynamic shapes, so its memory is settled only as it runs."
