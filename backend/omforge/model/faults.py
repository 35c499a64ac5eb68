"""Faults of structure. A model that has them can be looked at, but not converted."""

import graphlib
from collections import Counter, defaultdict
from collections.abc import Iterator

import onnx_ir as ir

from omforge.diagnostics import Diagnostic
from omforge.model.analysis.operators import ASSUMED_OPSET
from omforge.model.graphs import CycleError, all_graphs, given_inputs, name_of, sort_graph, walk
from omforge.model.limits import expansion_fault
from omforge.model.node_form import form_fault
from omforge.model.summary import real_inputs
from omforge.settings.typed_text import listing, quote

_EXPORT_AGAIN = "Export the model again, or mend the script that edited it."


def sort_and_check(model: ir.Model) -> list[Diagnostic]:
    roots = (model.graph, *(function.graph for function in model.functions.values()))
    faults = [fault for root in roots for graph in all_graphs(root) for fault in _graph_faults(graph)]
    faults += _malformed_nodes(model)
    if not all(value.name for value in (*model.graph.inputs, *model.graph.outputs)):
        summary = "An input or output of the model has no name."
        faults.append(Diagnostic(code="model.unnamed-port", summary=summary, fix=_EXPORT_AGAIN))
    names = Counter(filter(None, map(name_of, real_inputs(model.graph))))
    if repeated := [quote(name) for name, count in names.items() if count > 1]:
        summary = f"The model lists {listing(repeated)} more than once among its inputs."
        faults.append(Diagnostic(code="model.repeated-input", summary=summary, fix=_EXPORT_AGAIN))
    if not model.graph.outputs:
        faults.append(
            Diagnostic(code="model.no-outputs", summary="The model has no output.", fix=_EXPORT_AGAIN)
        )
    if not model.opset_imports:
        faults.append(
            Diagnostic(
                code="model.truncated",
                summary="The model names no opset.",
                cause="That part comes last in the file, which may be truncated.",
                fix="Download or export the model again.",
            )
        )
    calls = {key: {node.op_identifier() for node in walk(body)} for key, body in model.functions.items()}
    try:
        if fault := expansion_fault(model, list(graphlib.TopologicalSorter(calls).static_order())):
            faults.append(fault)
    except graphlib.CycleError as error:
        summary = f"The local function '{error.args[1][0][1]}' calls itself."
        faults.append(Diagnostic(code="model.cycle", summary=summary, fix=_EXPORT_AGAIN))
    return faults


def _malformed_nodes(model: ir.Model) -> Iterator[Diagnostic]:
    """One for each kind."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for function in (None, *model.functions.values()):
        opsets = {
            "": ASSUMED_OPSET,
            **model.opset_imports,
            **({} if function is None else function.opset_imports),
        }
        for node in walk(model.graph if function is None else function):
            if cause := form_fault(node, opsets.get(node.domain, 0), in_function=function is not None):
                found[node.op_type, cause].append(name_of(node) if function is None else function.name)
    for (op_type, cause), names in found.items():
        yield Diagnostic(
            code="model.malformed-node",
            summary=f"The {op_type or 'node'} at {listing(names)} is not valid ONNX.",
            cause=cause,
            fix=_EXPORT_AGAIN,
            nodes=tuple(names),
        )


def _graph_faults(graph: ir.Graph) -> Iterator[Diagnostic]:
    def undefined(value: ir.Value) -> bool:
        return value.producer() is None and not (value.is_graph_input() or value.is_initializer())

    for node in graph:
        for value in filter(undefined, given_inputs(node)):
            yield Diagnostic(
                code="model.dangling-input",
                summary=f"Node '{node.name}' reads '{value.name}', which nothing produces.",
                fix=_EXPORT_AGAIN,
                nodes=(name_of(node),),
            )
    for value in filter(undefined, graph.outputs):
        summary = f"Nothing produces the output '{value.name}'."
        yield Diagnostic(code="model.dangling-output", summary=summary, fix=_EXPORT_AGAIN)
    try:
        sort_graph(graph)
    except CycleError as error:
        yield Diagnostic(
            code="model.cycle",
            summary=f"The graph has a cycle through node '{error.nodes[0].name}'.",
            cause="A node depends on its own result.",
            fix=_EXPORT_AGAIN,
            nodes=tuple(map(name_of, error.nodes)),
        )
