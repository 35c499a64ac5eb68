"""Faults of structure. A model that has them can be looked at, but not converted."""

import graphlib
from collections.abc import Iterator

import onnx_ir as ir

from omforge.diagnostics import Diagnostic
from omforge.model.graphs import CycleError, all_graphs, given_inputs, name_of, sort_graph, walk

_EXPORT_AGAIN = "Export the model again, or mend the script that edited it."


def sort_and_check(model: ir.Model) -> list[Diagnostic]:
    roots = (model.graph, *(function.graph for function in model.functions.values()))
    faults = [fault for root in roots for graph in all_graphs(root) for fault in _graph_faults(graph)]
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
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        summary = f"The local function '{error.args[1][0][1]}' calls itself."
        faults.append(Diagnostic(code="model.cycle", summary=summary, fix=_EXPORT_AGAIN))
    return faults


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
