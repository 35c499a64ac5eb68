"""How large a model may be. A small file can stand for a vast one, so these are checked before any work."""

from collections.abc import Iterable, Mapping, Sequence

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.model.graphs import subgraphs

MAX_NODES = 1_000_000
MAX_DEPTH = 32
MAX_SPARSE_ELEMENTS = 1 << 27
MAX_TABLE_ELEMENTS = 1 << 24
TOO_DEEP = f"Its subgraphs and local functions are nested more than {MAX_DEPTH} deep."

_Extent = tuple[int, int]  # nodes, and levels of nesting


def too_large(cause: str) -> Diagnostic:
    return Diagnostic(
        code="model.too-large",
        summary="The model is past one of omforge's limits.",
        cause=cause,
        fix="Export it in smaller parts, and convert each.",
    )


def require_modest_table(elements: int, purpose: str) -> None:
    """For a table that a rule sizes by numbers that the file merely states."""
    if elements > MAX_TABLE_ELEMENTS:
        cause = f"{purpose} needs a table of {elements:,} elements, and the limit is {MAX_TABLE_ELEMENTS:,}."
        raise OmforgeError(too_large(cause))


def expansion_fault(model: ir.Model, callees_first: Sequence[ir.OperatorIdentifier]) -> Diagnostic | None:
    extents: dict[ir.OperatorIdentifier, _Extent] = {}
    for key in callees_first:
        if key in model.functions:
            extents[key] = _extent(model.functions[key], extents)
    nodes, depth = _extent(model.graph, extents)
    if nodes > MAX_NODES:
        return too_large(f"With its local functions written out, it has more than {MAX_NODES:,} nodes.")
    if depth > MAX_DEPTH:
        return too_large(TOO_DEEP)
    return None


def _extent(nodes: Iterable[ir.Node], functions: Mapping[ir.OperatorIdentifier, _Extent]) -> _Extent:
    count = depth = 0
    for node in nodes:
        inner = [_extent(graph, functions) for graph in subgraphs(node)]
        if functions and (called := functions.get(node.op_identifier())):
            # The function may use a graph that it is given at every one of its nodes.
            inner = [called, *((size * called[0], levels + called[1]) for size, levels in inner)]
        count += 1
        for size, levels in inner:
            count, depth = count + size, max(depth, levels + 1)
    return min(count, MAX_NODES + 1), depth
