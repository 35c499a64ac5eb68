"""Find, for a node, an earlier one that already computes the same thing."""

from collections.abc import Iterator, Sequence

import onnx_ir as ir

from omforge.model.analysis.operators import COMMUTATIVE, attributes_key, has_effects
from omforge.model.graphs import subgraphs, walk
from omforge.passes.editor import Editor

MERGE_DUPLICATES = "merge-duplicate-nodes"
MERGE_SIZES = "merge-equal-sizes"


class Twins:
    """A node's place is never before those of the nodes that it reads, which is what rules out cycles."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._places = {node: place for place, node in enumerate(walk(editor.graph))}
        self._by_signature: dict[object, ir.Node] = {}
        self._by_contents: dict[object, ir.Node] = {}

    def inherit_place(self, node: ir.Node, replaced: ir.Node) -> None:
        self._places[node] = self._places[replaced]

    def find(self, node: ir.Node) -> Iterator[tuple[str, Sequence[ir.Value]]]:
        if not node.outputs or subgraphs(node) or has_effects(node, self._editor.facts):
            return
        twin = self._registered(self._by_signature, signature := _signature(node), node)
        if twin is not node and _signature(twin) == signature:
            self._places[twin] = min(self._places[twin], self._places[node])
            yield MERGE_DUPLICATES, twin.outputs
        self._by_signature[signature] = node
        facts = self._editor.facts(node.outputs[0])
        if facts.elements is not None and len(node.outputs) == 1:
            contents = (node.graph, facts.dtype, facts.shape, facts.dims)
            twin = self._registered(self._by_contents, contents, node)
            if self._places[twin] < self._places[node]:
                yield MERGE_SIZES, twin.outputs

    def _registered(self, table: dict[object, ir.Node], key: object, node: ir.Node) -> ir.Node:
        found = table.get(key)
        if found is None or found.graph is None or found.name in self._editor.pinned:
            table[key] = found = node
        return found


def _signature(node: ir.Node) -> object:
    inputs = frozenset(node.inputs) if node.op_type in COMMUTATIVE else node.inputs
    ports = tuple(bool(output.name) for output in node.outputs)
    return (node.graph, node.domain, node.op_type, node.version, inputs, attributes_key(node), ports)
