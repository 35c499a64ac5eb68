"""Walking and ordering graphs, subgraphs included, with no recursion along their depth."""

from collections.abc import Iterable, Iterator
from typing import Any

import onnx_ir as ir

_GRAPH, _GRAPHS = ir.AttributeType.GRAPH, ir.AttributeType.GRAPHS


def attribute(node: ir.Node, name: str, default: Any = None) -> Any:
    found = node.attributes.data.get(name)
    return default if found is None else found.value


def optional_input(node: ir.Node, index: int) -> ir.Value | None:
    return node.inputs[index] if index < len(node.inputs) else None


def given_inputs(node: ir.Node) -> list[ir.Value]:
    return [value for value in node.inputs if value is not None]


def trimmed(inputs: Iterable[ir.Value | None]) -> list[ir.Value | None]:
    """Without the omitted inputs at the end."""
    kept = list(inputs)
    while kept and kept[-1] is None:
        kept.pop()
    return kept


def use_count(value: ir.Value) -> int:
    """`uses()` copies them all, which is quadratic for a tensor that every layer reads."""
    return len(value._uses)


def name_of(item: ir.Node | ir.Value) -> str:
    return item.name or ""


def subgraphs(node: ir.Node) -> list[ir.Graph]:
    found: list[ir.Graph] = []
    for attr in node.attributes.data.values():  # the plain dict is several times quicker to walk
        if attr.type is _GRAPH and attr.value is not None:
            found.append(attr.value)
        elif attr.type is _GRAPHS and attr.value is not None:
            found.extend(attr.value)
    return found


def walk(nodes: Iterable[ir.Node]) -> Iterator[ir.Node]:
    """Each node, followed by those inside it."""
    for node in nodes:
        yield node
        for graph in subgraphs(node) if node.attributes.data else ():
            yield from walk(graph)


def all_graphs(root: ir.Graph) -> list[ir.Graph]:
    inner = (graph for node in root if node.attributes.data for graph in subgraphs(node))
    return [root, *(graph for outer in inner for graph in all_graphs(outer))]


def node_count(root: ir.Graph) -> int:
    return sum(map(len, all_graphs(root)))


def values_read(node: ir.Node) -> list[ir.Value]:
    """The node's inputs, and whatever the graphs inside it read or return."""
    values = given_inputs(node)
    for graph in subgraphs(node):
        values.extend(graph.outputs)
        for inner in graph:
            values += values_read(inner)
    return values


class CycleError(ValueError):
    def __init__(self, nodes: list[ir.Node]) -> None:
        super().__init__("the graph has a cycle")
        self.nodes = nodes


def in_dependency_order(graph: ir.Graph, wanted: Iterable[ir.Node] | None = None) -> list[ir.Node]:
    """The wanted nodes (by default all) and those that they need, in the graph's order where that allows."""
    ordered: dict[ir.Node, None] = {}
    for start in graph if wanted is None else wanted:
        if start in ordered:
            continue
        path = {start: iter(values_read(start))}
        while path:
            pending = next(reversed(path.values()))
            for value in pending:
                producer = value.producer()
                if producer is None or producer in ordered or producer.graph is not graph:
                    continue
                if producer in path:
                    trail = list(path)
                    raise CycleError(trail[trail.index(producer) :])
                path[producer] = iter(values_read(producer))
                break
            else:
                ordered[path.popitem()[0]] = None
    return list(ordered)


def sort_graph(graph: ir.Graph) -> None:
    ordered = in_dependency_order(graph)
    if ordered != list(graph):
        graph.extend(ordered)  # appending a node that the graph holds moves it


class UniqueNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._last_suffix = dict.fromkeys(taken, 0)

    def __contains__(self, name: str) -> bool:
        return name in self._last_suffix

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._last_suffix:
            self._last_suffix[wanted] += 1
            name = f"{wanted}_{self._last_suffix[wanted]}"
        self._last_suffix[name] = 0
        return name
