"""The second stage: the kernel that each step gets, and so its engine and the type of every port."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.registry import Basis, Entry, Signature
from omforge.chips.tables import DeviceTables
from omforge.model.graphs import name_of
from omforge.plan import policy as modes
from omforge.plan.policy import Dictated, Policy
from omforge.plan.steps import Step, StepGraph
from omforge.plan.support import Offer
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


class _Request(NamedTuple):
    """`own` and `result` are the model's types. `wanted` has the working types to try, best first."""

    own: str
    result: str
    wanted: tuple[str, ...]
    wanted_result: str | None = None
    indices: str | None = None
    port: int = 0


class Precision:
    def __init__(self, graph: StepGraph, tables: DeviceTables, policy: Policy) -> None:
        self._graph, self._tables, self._policy = graph, tables, policy
        self._choices: dict[tuple[Offer, _Request], Choice] = {}

    def assign(
        self,
        steps: Iterable[Step],
        offers: Mapping[Step, Offer],
        fed: Mapping[ir.Value, str],
        keep: Collection[str] = (),
    ) -> dict[Step, Typed]:
        stored, typed = dict(fed), {}
        for step in steps:
            typed[step] = self._typed(step, offers[step], stored.get, keep)
            stored.update(zip(step.outputs, typed[step].writes, strict=True))
        return typed

    def cast(self, offer: Offer, source: str, target: str) -> Choice:
        return self._choose(offer, _Request(source, target, (source,), target))

    def float32_engine(self, step: Step, offer: Offer) -> Engine:
        """Where the step would run if it were kept in float32."""
        request = self._request(step)
        result = F32 if request.result in FLOATS else request.result
        return self._choose(offer, request._replace(own=F32, result=result, wanted=(F32,))).engine

    def _request(self, step: Step) -> _Request:
        dtype, port = self._graph.dtype, _DATA_PORT.get(step.kind, 0)
        result = dtype(step.outputs[0]) if step.outputs else "unknown"
        data = None if step.kind in _TYPED_BY_OUTPUT else _input(step, port)
        own, index = dtype(data) if data else result, _input(step, 1) if step.kind in _INDEXED else None
        return _Request(own, result, (own,), None, dtype(index) if index else None, port)

    def _typed(
        self, step: Step, offer: Offer, stored: Callable[[ir.Value], str | None], keep: Collection[str]
    ) -> Typed:
        request, policy = self._request(step), self._policy
        upstream = next((held for value in step.inputs if value and (held := stored(value)) in FLOATS), None)
        if step.is_view or step.kind in CASTS:
            return self._passed_on(
                step, offer, request, (step.inputs[0] and stored(step.inputs[0])) or request.own
            )
        names = [name_of(node) for node in step.nodes]
        dictated = _first(policy.dictated_nodes, names) or _first(policy.dictated_types, offer.names)
        kept = any(name in keep or name in policy.kept_nodes for name in names)
        if request.own in FLOATS and not step.free:
            if dictated:
                request = _dictate(request, dictated)
            elif kept or not policy.kept_types.isdisjoint(offer.names):
                request = request._replace(wanted=(request.own, F32))
            else:
                request = self._by_mode(step, offer, request, upstream)
        choice = self._choose(offer, request)
        if step.free and not offer.verdict:
            choice = _free(step, request.own, Confidence.INFERRED)._replace(result=request.result)
        return self._ports(step, choice, dictated)

    def _passed_on(self, step: Step, offer: Offer, request: _Request, held: str) -> Typed:
        """Views and casts take their input as it comes, since the conversions round them would cancel."""
        reads = (None,) * len(step.inputs)
        others = tuple(map(self._graph.dtype, step.outputs[1:]))
        if step.is_view:
            choice = self._choose(offer, request) if offer.verdict else _free(step, held, Confidence.OBSERVED)
            return Typed(choice, reads, (held, *others))
        if held == request.result and not offer.verdict:
            choice = _free(step, held, Confidence.INFERRED)._replace(reason=f"Its input is {held} already.")
            return Typed(choice, reads, (held,))
        return Typed(self.cast(offer, held, request.result), reads, (request.result,))

    def _by_mode(self, step: Step, offer: Offer, request: _Request, upstream: str | None) -> _Request:
        mode, own, cube = self._policy.mode, request.own, step.kind in CUBE_KINDS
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

    def _choose(self, offer: Offer, request: _Request) -> Choice:
        if (choice := self._choices.get((offer, request))) is None:
            choice = self._on_core(offer, request) or self._off_core(offer, request)
            self._choices[offer, request] = choice
        return choice

    def _on_core(self, offer: Offer, request: _Request) -> Choice | None:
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

    def _off_core(self, offer: Offer, request: _Request) -> Choice:
        tables, (own, result, *_) = self._tables, request
        entry = offer.entries[0] if offer.entries else None
        if offer.verdict:
            return Choice(offer.names[0], offer.verdict, own, result, offer.reason, offer.confidence)
        op, confidence = entry.op if entry else offer.names[0], CONFIDENCE[tables.basis]
        if entry and entry.basis in (Basis.PROJECT, Basis.INSTALLATION):
            confidence = CONFIDENCE[entry.basis]
        if entry and entry.on_cpu:
            return Choice(op, Engine.AICPU, own, result, f"{op} is registered for AI CPU.", confidence)
        if own == "unknown" or not (entry or tables.complete):
            reason = (
                "The type of its input is not known." if entry else f"This chip's tables do not cover {op}."
            )
            return _unknown(op, request, reason)
        types = f"{own} to {result}" if op == "Cast" else request.wanted[0]
        lack = f"{op} has no AI Core kernel" + (f" for {types}" if entry else "")
        for name in offer.names:
            if (accepted := tables.aicpu(name)) is not None and (not accepted or own in accepted):
                confidence = (
                    Confidence.OBSERVED if entry and own in entry.seen and op != "Cast" else confidence
                )
                return Choice(name, Engine.AICPU, own, result, f"{lack}, so it falls to AI CPU.", confidence)
        floats = {row.inputs[0] for entry in offer.entries for row in entry.signatures}.intersection(FLOATS)
        if (own in FLOATS and floats and op != "Cast") or (entry and tables.basis is Basis.INSTALLATION):
            return Choice(op, Engine.REJECTED, own, result, f"{lack}, and none on AI CPU.", confidence)
        way_out = "A later CANN may have one, or the compiler may rewrite it as other operators."
        return _unknown(op, request, f"{lack}, and none on AI CPU. {way_out}")

    def _ports(self, step: Step, choice: Choice, dictated: Dictated | None) -> Typed:
        dtype, working = self._graph.dtype, choice.working
        row = choice.signature.inputs if choice.signature else ()
        floating = working if working in FLOATS else choice.result if choice.result in FLOATS else None
        reads: list[str | None] = []
        for port, value in enumerate(step.inputs):
            own = dtype(value) if value else None
            listed = row[port] if port < len(row) and row[port] in FLOATS else floating
            if dictated and port < len(dictated.inputs) and dictated.inputs[port] in FLOATS:
                listed = dictated.inputs[port]
            reads.append(listed or own if own in FLOATS else own)
        writes = [choice.result, *map(dtype, step.outputs[1:])][: len(step.outputs)]
        for port, own in enumerate(writes[1:], 1):
            if own in FLOATS and choice.result in FLOATS:
                writes[port] = choice.result
            elif step.kind == "TopK" and choice.engine is Engine.AICORE:
                writes[port] = "int32"
        return Typed(choice, tuple(reads), tuple(writes))


def _input(step: Step, port: int) -> ir.Value | None:
    return step.inputs[port] if port < len(step.inputs) else None


def _first(table: Mapping[str, Dictated], names: Iterable[str]) -> Dictated | None:
    return next((table[name] for name in names if name in table), None) if table else None


def _free(step: Step, dtype: str, confidence: Confidence) -> Choice:
    return Choice(step.kind, Engine.FREE, dtype, dtype, step.free, confidence)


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
