"""The operators of all graphs of a compiled model, under ids that are unique, and who reads whom."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from omforge.toolchain.om.graph import WEIGHT_TYPES, CompiledGraph, CompiledModel, Operator


class Feed(NamedTuple):
    producer: "Node"
    port: int

    @property
    def tensor(self) -> str:
        return f"{self.producer.id}:{self.port}"


@dataclass(eq=False)
class Node:
    """`feeds` has one entry for each of the operator's edges. `host` is the operator that owns its graph."""

    id: str
    operator: Operator
    scope: tuple[str, ...]
    host: "Node | None"
    feeds: list[Feed | None] = field(default_factory=list)
    readers: list[tuple["Node", int]] = field(default_factory=list)
    inner: list["Node"] = field(default_factory=list)

    @property
    def is_weight(self) -> bool:
        return self.operator.type in WEIGHT_TYPES


def wire(model: CompiledModel) -> list[Node]:
    """In the file's order, with the graphs that an operator owns just before it."""
    # A damaged file may name a graph twice, or have it own itself.
    unowned = dict(enumerate(model.graphs))
    by_name = {graph.name: index for index, graph in unowned.items()}
    uses: Counter[str] = Counter()
    ordered: list[Node] = []
    for index in range(len(model.graphs)):
        if (graph := unowned.pop(index, None)) is None:
            continue
        waiting = _nodes(graph, (graph.name,) if index else (), None, uses)[::-1]
        while waiting:
            node, names = waiting[-1], waiting[-1].operator.subgraphs
            bodies = [body for name in names if (body := unowned.pop(by_name.get(name, -1), None))]
            if not bodies:
                ordered.append(waiting.pop())
            for body in bodies:
                scope = (*node.scope, node.id, body.name) if len(bodies) > 1 else (*node.scope, node.id)
                node.inner += _nodes(body, scope, node, uses)
            waiting += node.inner[::-1] if bodies else []
    return ordered


def _nodes(graph: CompiledGraph, scope: tuple[str, ...], host: Node | None, uses: Counter[str]) -> list[Node]:
    nodes = []
    for operator in graph.operators:
        name = operator.name or operator.type or "unnamed"
        unique = name
        while unique in uses:
            uses[name] += 1
            unique = f"{name} ({uses[name]})"
        uses[unique] += 1
        nodes.append(Node(unique, operator, scope, host))
    by_name = {node.operator.name: node for node in nodes}
    for node in nodes:
        for edge in node.operator.edges:
            producer = by_name.get(edge.producer) if edge else None
            node.feeds.append(Feed(producer, edge.port) if edge and producer else None)
            if edge and producer:
                producer.readers.append((node, edge.port))
    return nodes
