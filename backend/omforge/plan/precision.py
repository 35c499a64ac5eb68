"""The second stage: the kernel that each step gets, and so its engine and the type of every port."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from omforge.chips.registry import Basis, Entry, Signature
from omforge.chips.tables import DeviceTables
from omforge.model.graphs import name_of
from omforge.plan.policy import Dictated, Policy
from omforge.plan.steps import VIEWS, Step, StepGraph
from omforge.plan.support import Offer
from omforge.settings import precision_modes as modes
from omforge.views.plan import Confidence, Engine

F16, F32, BF16 = "float16", "float32", "bfloat16"
FLOATS = (F16, F32, BF16)
CUBE_KINDS = frozenset(("BatchMatMul", "Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"))
CASTS = ("Cast", "CastLike")
CONFIDENCE = {
    Basis.PROJECT: Confidence.PROJECT,
    Basis.INSTALLATION: Confidence.INSTALLATION,
    Basis.VENDOR: Confidence.VENDOR_TABLE,
    Basis.OLD: Confidence.OLD_TABLE,
    Basis.INFERRED: Confidence.INFERRED,
}
# The input whose type is the operator's own, where that is not the first.
_DATA_PORT = {"Where": 1, "OneHot": 2}
_TYPED_BY_OUTPUT = ("ConstantOfShape", "EyeLike", "RandomNormalLike", "RandomUniformLike")
_INDEXED = ("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND")


class Choice(NamedTuple):
    """The kernel for an operator: `working` is the type of its data, `result` that of its first output."""

    op: str
    engine: Engine
    working: str
    result: str
    reason: str
    confidence: Confidence
    entry: Entry | None = None
    signature: Signature | None = None


class Typed(NamedTuple):
    """`reads` is None for a port that is left out, or that takes whatever it is given."""

    choice: Choice
    reads: tuple[str | None, ...]
    writes: tuple[str, ...]


class Case(NamedTuple):
    """All of a step that bears on its types. Most steps of a model repeat an earlier one's.

    `inputs` and `outputs` are the model's types, and `held` those in which the inputs arrive on the chip.
    """

    kind: str
    free: str
    inputs: tuple[str | None, ...]
    outputs: tuple[str, ...]
    offer: Offer
    dictated: Dictated | None
    kept: bool
    held: tuple[str | None, ...]


class _Request(NamedTuple):
    """`own` and `result` are the model's types. `wanted` has the working types to try, best first."""

    own: str
    result: str
    wanted: tuple[str, ...]
    wanted_result: str | None = None
    indices: str | None = None
    port: int = 0


def is_view(kind: str, typed: Typed) -> bool:
    """Whether its first result is its first input, with no kernel between them."""
    return typed.choice.engine is Engine.FREE and kind != "If"


def dtype_read(held: str, wanted: str | None) -> str:
    """A tensor is cast only if the reader asks for a type, and both types are known."""
    return held if wanted is None or "unknown" in (wanted, held) else wanted


class Precision:
    def __init__(self, graph: StepGraph, tables: DeviceTables, policy: Policy) -> None:
        self._graph, self._policy = graph, policy
        self._choose = cache(partial(_choice, tables))
        self._known: dict[Case, Typed] = {}

    def case(self, step: Step, offer: Offer, held: tuple[str | None, ...] = (), kept: bool = False) -> Case:
        """A step is `kept` in its own type for a trial, or else if the settings say so."""
        policy, dtype, dictated = self._policy, self._graph.dtype, None
        if policy.kept_nodes or policy.dictated_nodes:
            names = [name_of(node) for node in step.nodes]
            dictated, kept = (
                _first(policy.dictated_nodes, names),
                kept or not policy.kept_nodes.isdisjoint(names),
            )
        inputs = tuple([None if value is None else dtype(value) for value in step.inputs])
        return Case(
            step.kind, step.free, inputs, tuple(map(dtype, step.outputs)), offer, dictated, kept, held
        )

    def typed(self, case: Case) -> Typed:
        if (found := self._known.get(case)) is None:
            found = self._known[case] = self._work_out(case)
        return found

    def cast(self, offer: Offer, source: str, target: str) -> Choice:
        return self._choose(offer, _Request(source, target, (source,), target))

    def float32_engine(self, case: Case) -> Engine:
        """Where the step would run if it were kept in float32."""
        if case.free:
            return Engine.FREE
        request = _request(case)
        result = F32 if request.result in FLOATS else request.result
        return self._choose(case.offer, request._replace(own=F32, result=result, wanted=(F32,))).engine

    def _work_out(self, case: Case) -> Typed:
        request, offer, policy = _request(case), case.offer, self._policy
        if case.kind in VIEWS or case.kind in CASTS:
            return self._passed_on(case, request)
        dictated = case.dictated or _first(policy.dictated_types, offer.names)
        if request.own in FLOATS and not case.free:
            if dictated:
                request = _dictate(request, dictated)
            elif case.kept or not policy.kept_types.isdisjoint(offer.names):
                request = request._replace(wanted=(request.own, F32))
            else:
                request = self._by_mode(case, request)
        choice = self._choose(offer, request)
        if case.free and not offer.verdict:
            choice = _free(case, request.own, Confidence.INFERRED)._replace(result=request.result)
        return _ports(case, choice, dictated)

    def _passed_on(self, case: Case, request: _Request) -> Typed:
        """Views and casts take their input as it comes, since the conversions round them would cancel."""
        offer, reads, held = case.offer, (None,) * len(case.inputs), case.held[0] or request.own
        if case.kind in VIEWS:
            choice = self._choose(offer, request) if offer.verdict else _free(case, held, Confidence.OBSERVED)
            return Typed(choice, reads, (held, *case.outputs[1:]))
        if held == request.result and not offer.verdict:
            choice = _free(case, held, Confidence.INFERRED)._replace(reason=f"Its input is {held} already.")
            return Typed(choice, reads, (held,))
        return Typed(self.cast(offer, held, request.result), reads, (request.result,))

    def _by_mode(self, case: Case, request: _Request) -> _Request:
        mode, offer, own, cube = self._policy.mode, case.offer, request.own, case.kind in CUBE_KINDS
        upstream = next((held for held in case.held if held in FLOATS), None)
        listed = self._policy.mix_list(offer.names, offer.entries[0].mix if offer.entries else "gray")
        low = own if own != F32 else BF16 if mode in (modes.MIXED_BF16, modes.TO_BF16) else F16
        narrow_first, wide_first, exact = (low, F32), (own, F32, low), (own, F32)
        if mode == modes.FP32:
            both = [row for entry in offer.entries for row in entry.signatures if row.output == F32]
            if cube and any(row.inputs[0] == F16 for row in both):
                return request._replace(wanted=(F16,), wanted_result=F32)
            return request._replace(wanted=(F32, own) if listed == "black" else (F32, low))
        if mode in (modes.MIXED_FP16, modes.MIXED_BF16) and (listed != "gray" or upstream):
            following = (upstream or own, *wide_first)
            return request._replace(wanted={"white": narrow_first, "black": exact}.get(listed, following))
        by_mode = {modes.FP16: narrow_first, modes.ORIGIN: exact, modes.TO_BF16: wide_first}
        return request._replace(wanted=by_mode.get(mode, narrow_first if cube else wide_first))


def _choice(tables: DeviceTables, offer: Offer, request: _Request) -> Choice:
    return _on_core(offer, request) or _off_core(tables, offer, request)


def _on_core(offer: Offer, request: _Request) -> Choice | None:
    for working in request.wanted:
        for entry in offer.entries:
            if not entry.on_cpu and (row := _best_row(entry, working, request)):
                narrowed = working != request.wanted[0]
                reason = f"{entry.op} has an AI Core kernel for {working}"
                reason += f", and none for {request.wanted[0]}." if narrowed else "."
                confidence = Confidence.OBSERVED if working in entry.seen else CONFIDENCE[entry.basis]
                result = row.output if _may_become(request.result, row.output) else request.result
                return Choice(entry.op, Engine.AICORE, working, result, reason, confidence, entry, row)
    return None


def _off_core(tables: DeviceTables, offer: Offer, request: _Request) -> Choice:
    own, result, *_ = request
    entry = offer.entries[0] if offer.entries else None
    if offer.verdict:
        return Choice(offer.names[0], offer.verdict, own, result, offer.reason, offer.confidence)
    op, confidence = entry.op if entry else offer.names[0], CONFIDENCE[tables.basis]
    if entry and entry.basis in (Basis.PROJECT, Basis.INSTALLATION):
        confidence = CONFIDENCE[entry.basis]
    if entry and entry.on_cpu:
        return Choice(op, Engine.AICPU, own, result, f"{op} is registered for AI CPU.", confidence)
    if own == "unknown" or not (entry or tables.complete):
        reason = "The type of its input is not known." if entry else f"This chip's tables do not cover {op}."
        return _unknown(op, request, reason)
    types = f"{own} to {result}" if op == "Cast" else request.wanted[0]
    lack = f"{op} has no AI Core kernel" + (f" for {types}" if entry else "")
    for name in offer.names:
        if (accepted := tables.aicpu(name)) is not None and (not accepted or own in accepted):
            confidence = Confidence.OBSERVED if entry and own in entry.seen and op != "Cast" else confidence
            return Choice(name, Engine.AICPU, own, result, f"{lack}, so it falls to AI CPU.", confidence)
    floats = {row.inputs[0] for entry in offer.entries for row in entry.signatures}.intersection(FLOATS)
    if (own in FLOATS and floats and op != "Cast") or (entry and tables.basis is Basis.INSTALLATION):
        return Choice(op, Engine.REJECTED, own, result, f"{lack}, and none on AI CPU.", confidence)
    way_out = "A later CANN may have one, or the compiler may rewrite it as other operators."
    return _unknown(op, request, f"{lack}, and none on AI CPU. {way_out}")


def _request(case: Case) -> _Request:
    port, inputs = _DATA_PORT.get(case.kind, 0), dict(enumerate(case.inputs))
    result = case.outputs[0] if case.outputs else "unknown"
    own = result if case.kind in _TYPED_BY_OUTPUT else inputs.get(port) or result
    return _Request(own, result, (own,), None, inputs.get(1) if case.kind in _INDEXED else None, port)


def _ports(case: Case, choice: Choice, dictated: Dictated | None) -> Typed:
    row = choice.signature.inputs if choice.signature else ()
    floating = next((dtype for dtype in (choice.working, choice.result) if dtype in FLOATS), None)
    reads: list[str | None] = []
    for port, own in enumerate(case.inputs):
        listed = row[port] if port < len(row) and row[port] in FLOATS else floating
        if dictated and port < len(dictated.inputs) and dictated.inputs[port] in FLOATS:
            listed = dictated.inputs[port]
        reads.append(listed or own if own in FLOATS else own)
    writes = [choice.result, *case.outputs[1:]][: len(case.outputs)]
    for port, own in enumerate(writes[1:], 1):
        if own in FLOATS and choice.result in FLOATS:
            writes[port] = choice.result
        elif case.kind == "TopK" and choice.engine is Engine.AICORE:
            writes[port] = "int32"
    return Typed(choice, tuple(reads), tuple(writes))


def _first(table: Mapping[str, Dictated], names: Iterable[str]) -> Dictated | None:
    return next((table[name] for name in names if name in table), None) if table else None


def _free(case: Case, dtype: str, confidence: Confidence) -> Choice:
    return Choice(case.kind, Engine.FREE, dtype, dtype, case.free, confidence)


def _unknown(op: str, request: _Request, reason: str) -> Choice:
    """It is taken to have the type that the mode prefers, so that no Cast is made up round it."""
    working = request.wanted[0]
    result = request.wanted_result or (working if request.result == request.own else request.result)
    return Choice(op, Engine.UNKNOWN, working, result, reason, Confidence.UNKNOWN)


def _dictate(request: _Request, dictated: Dictated) -> _Request:
    working = next((dtype for dtype in dictated.inputs + dictated.outputs if dtype in FLOATS), request.own)
    result = dictated.outputs[0] if dictated.outputs and request.result in FLOATS else None
    return request._replace(wanted=(working,), wanted_result=result)


def _may_become(own: str, given: str) -> bool:
    """Whether a kernel's result of one type can stand for the model's tensor of another."""
    return (own in FLOATS and given in FLOATS) or (own, given) == ("int64", "int32") or own == "unknown"


def _best_row(entry: Entry, working: str, request: _Request) -> Signature | None:
    rows = [row for row in entry.signatures if row.inputs[min(request.port, len(row.inputs) - 1)] == working]
    if request.indices:
        rows = [row for row in rows if len(row.inputs) < 2 or row.inputs[1] == request.indices]
    if request.wanted_result and entry.basis is not Basis.PROJECT:
        rows = [row for row in rows if row.output == request.wanted_result]
    natural = working if request.result in FLOATS and working in FLOATS else request.result
    # Of equal rows, min takes the first, as the compiler does.
    return min(rows, key=lambda row: (row.output != natural, row.inputs[1:2] != (working,)), default=None)
