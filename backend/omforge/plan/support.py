"""The first stage: which vendor operators a step may become, or why the parser refuses it."""

import math
from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.operators import PARSER_OPSETS, Effect, Limit, parser_limits, plugin_opsets
from omforge.chips.registry import Entry
from omforge.chips.tables import DeviceTables, lowering
from omforge.model.analysis.operands import Lookup
from omforge.model.analysis.operators import find_schema
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.plan.steps import Step, StepGraph
from omforge.views.plan import Confidence, Engine

Refusal = tuple[Engine, str, Confidence]


class Offer(NamedTuple):
    """`names` are all that the operator is called on its way, and `entries` its AI Core kernels, best first.

    `verdict` is set where the matter is closed whatever the types, and `reason` then says why.
    """

    names: tuple[str, ...]
    entries: tuple[Entry, ...] = ()
    verdict: Engine | None = None
    reason: str = ""
    confidence: Confidence = Confidence.VENDOR_TABLE


def limits_met(node: ir.Node, facts: Lookup) -> list[Limit]:
    """The forms that the parser mishandles and that this standard node has."""
    if not (limits := parser_limits(node.op_type)):
        return []
    properties = {name: attr.value for name, attr in node.attributes.data.items()}
    rank = facts(data).rank if (data := optional_input(node, 0)) else None
    spatial = len(attribute(node, "kernel_shape", ())) or (rank or 2) - 2
    properties.update(inputs=len(node.inputs), outputs=len(node.outputs), spatial_axes=spatial)
    return [limit for limit in limits if limit.applies(properties)]


class Support:
    def __init__(self, graph: StepGraph, tables: DeviceTables, opsets: Mapping[str, int]) -> None:
        self._graph, self._tables, self._opsets = graph, tables, opsets
        self._added = set(tables.added.values())
        self._offer, self._plugin_refusal = cache(partial(_look_up, tables)), cache(_without_plugin)

    def offer(self, step: Step) -> Offer:
        graph, parameters = self._graph, step.inputs[1:]
        fixed = all(map(graph.is_constant, parameters)) and graph.from_host.isdisjoint(parameters)
        offer = self._offer(step.kind, self._case(step), fixed and not graph.dynamic)
        if self._added and not self._added.isdisjoint(offer.entries):
            return offer
        if refusal := self._refusal(step.node):
            return Offer(offer.names, (), *refusal)
        if (
            step.kind in ("AveragePool", "MaxPool")
            and not self._tables.chip.split_cores
            and _is_huge(step.node)
        ):
            reason = "Its window or stride is beyond what the vendor's list of 2021 allows on AI Core."
            return Offer(offer.names, (), Engine.AICPU, reason, Confidence.INFERRED)
        return offer

    def inserted_cast(self) -> Offer:
        return self._offer("Cast", "", False)

    def _case(self, step: Step) -> str:
        """What decides between the vendor's operators for one ONNX type."""
        if step.kind in ("Resize", "Upsample", "Pad"):
            return str(attribute(step.node, "mode", "nearest"))
        if step.kind == "BitShift":
            return str(attribute(step.node, "direction"))
        if step.kind == "Clip":
            limits = [bool(optional_input(step.node, port)) for port in (1, 2)]
            return "" if limits[0] == limits[1] else "min" if limits[0] else "max"
        shapes = [self._graph.facts(value).shape or () for value in given_inputs(step.node)[:2]]
        if step.kind == "MatMul" and len(shapes) == 2:
            # Chips that multiply in ND fold the batch into the rows.
            flat = len(shapes[0]) == 2 or self._tables.chip.split_cores
            return "2d" if flat and len(shapes[1]) == 2 else ""
        if step.kind == "Conv" and all(shape[2:] == (1, 1) for shape in shapes):
            whole = attribute(step.node, "group", 1) == 1 and not any(attribute(step.node, "pads", ()))
            return "point" if whole else ""
        return "3d" if shapes and len(shapes[0]) == 5 else ""

    def _refusal(self, node: ir.Node) -> Refusal | None:
        domain, op_type = node.domain, node.op_type
        if domain not in self._opsets or op_type == "Constant":
            return None
        if refusal := self._plugin_refusal(domain, op_type, self._opsets[domain]):
            return refusal
        for limit in () if domain else limits_met(node, self._graph.facts):
            if limit.effect is Effect.REFUSED:
                reason = f"The parser refuses {op_type} with {limit.form}."
                return Engine.REJECTED, reason, Confidence.VENDOR_TABLE
        return None


def _look_up(tables: DeviceTables, kind: str, case: str, fixed: bool) -> Offer:
    op_type = kind.rpartition("::")[2]
    with_constants, otherwise = lowering(f"{kind}/{case}") or lowering(kind) or ((), (op_type,))
    tried = (*with_constants, *otherwise) if fixed else otherwise
    names = (*tried, *(() if fixed else with_constants), op_type)
    for name in (kind, op_type, *tried):
        if own := tables.added.get(name):
            return Offer((own.op, *names), (own,))
    return Offer(names, tuple(filter(None, map(tables.aicore, tried))))


def _without_plugin(domain: str, op_type: str, opset: int) -> Refusal | None:
    registered = plugin_opsets(op_type, domain)
    if registered is None and (domain or not find_schema(domain, op_type, opset)):
        reason = "No table knows this operator. It needs a custom operator package with an ONNX plugin."
        return Engine.UNKNOWN, reason, Confidence.UNKNOWN
    if opset in (registered or ()):
        return None
    where = f" at opset {opset}" if registered else ""
    sure = registered is not None and opset <= PARSER_OPSETS[-1]
    confidence = Confidence.VENDOR_TABLE if sure else Confidence.INFERRED
    return Engine.REJECTED, f"The parser has no plugin for {op_type}{where}.", confidence


def _is_huge(pool: ir.Node) -> bool:
    window = attribute(pool, "kernel_shape", ())
    return (
        math.prod(window) > 256 or max(window, default=0) > 255 or max(attribute(pool, "strides", (1,))) > 63
    )
