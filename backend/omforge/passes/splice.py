"""Put a rule's result into the graph, clear away what that leaves unused, and record it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import onnx_ir as ir

from omforge.model.analysis.operators import has_effects
from omforge.model.graphs import given_inputs, name_of, subgraphs, values_read, walk
from omforge.model.record import Rewrite
from omforge.passes.editor import Editor, is_used


@dataclass
class Change:
    """`rewired` nodes read other values now; `freed` values have lost a reader."""

    added: list[ir.Node] = field(default_factory=list)
    removed: list[ir.Node] = field(default_factory=list)
    rewired: list[ir.Node] = field(default_factory=list)
    freed: list[ir.Value] = field(default_factory=list)


def replace(editor: Editor, rule: str, node: ir.Node, results: Sequence[ir.Value | None]) -> Change | None:
    """None if it would change nothing, as when an output's Identity would give way to another."""
    graph = node.graph
    assert isinstance(graph, ir.Graph)
    results = [*results, *[None] * (len(node.outputs) - len(results))]
    pairs = [(old, new) for old, new in zip(node.outputs, results, strict=True) if is_used(old)]
    successors: dict[ir.Value, ir.Value] = {}
    built = set(editor.built)
    for old, new in pairs:
        assert new is not None, f"{rule} left no result for '{old.name}'"
        if old.is_graph_output() and (
            new in successors.values() or not _can_be_output(editor, new, graph, built)
        ):
            if node.op_type == "Identity" and new is node.inputs[0]:
                return None
            new = editor.add("Identity", new)
        successors[old] = new

    change = Change(added=_needed(editor, successors.values()))
    built = set(change.added)
    for old, new in successors.items():
        editor.analysis.share(old, new)
        change.rewired += old.consumers()
        if old.is_graph_output() or (new.producer() in built and not new.is_graph_output()):
            new.name, new.type, new.shape = old.name, new.type or old.type, new.shape or old.shape
        old.replace_all_uses_with(new, replace_graph_outputs=True)
    for added in change.added:
        added.name = added.name or ""  # or the graph would name it
    graph.insert_before(node, change.added)
    _remove(editor, node, change)
    _name(editor, node, change)

    heirs = [*walk(change.added)]
    # A twin that was there already takes over the node's work.
    heirs += {
        p: None for v in successors.values() if (p := v.producer()) and p not in built and _twins(p, node)
    }
    editor.record.add(Rewrite(rule, tuple(map(name_of, change.removed)), tuple(map(name_of, heirs))))
    return change


def is_dead(editor: Editor, node: ir.Node) -> bool:
    if any(map(is_used, node.outputs)) or node.name in editor.pinned:
        return False
    return not has_effects(node, editor.facts)


def discard_built(editor: Editor) -> None:
    _needed(editor, ())


def _twins(one: ir.Node, other: ir.Node) -> bool:
    return one.op_type == other.op_type or (one.op_type == "Split" and other.op_type in ("Gather", "Slice"))


def _can_be_output(editor: Editor, value: ir.Value, graph: ir.Graph, built: set[ir.Node]) -> bool:
    node = value.producer()
    if node is None or value.is_graph_output():
        return False
    return node in built or (node.graph is graph and node.name not in editor.pinned)


def _needed(editor: Editor, results: Iterable[ir.Value]) -> list[ir.Node]:
    """Take the built nodes that the results depend on, and let go of the rest."""
    wanted, needed = set(results), []
    applied = bool(wanted)
    for node in reversed(editor.built):
        # A copied or moved node has a name already. If it is dead, it is dropped later, and on the record.
        if not wanted.isdisjoint(node.outputs) or (applied and node.name is not None):
            needed.append(node)
            wanted.update(values_read(node))
        else:
            # Graphs that were only borrowed from a living node must keep their inputs.
            borrowed = node.name is None
            for unwanted in [node] if borrowed else walk([node]):
                unwanted.resize_inputs(0)
    editor.built.clear()
    return needed[::-1]


def _remove(editor: Editor, root: ir.Node, change: Change) -> None:
    moved = {graph for node in change.added for graph in subgraphs(node)}
    doomed = [root]
    while doomed:
        node = doomed.pop()
        if not isinstance(node.graph, ir.Graph):
            continue
        inside = [inner for graph in subgraphs(node) if graph not in moved for inner in walk(graph)]
        freed = []
        for gone in (node, *inside):
            freed += given_inputs(gone)
            gone.resize_inputs(0)
            assert isinstance(gone.graph, ir.Graph)
            gone.graph.remove(gone)
            change.removed.append(gone)
        change.freed += freed
        doomed += (
            p for value in freed if (p := value.producer()) and p.graph is not None and is_dead(editor, p)
        )


def _name(editor: Editor, root: ir.Node, change: Change) -> None:
    """A node that stands in for one of its own kind keeps that one's name, so that users still find it."""
    vacant: dict[str, str] = {}
    for node in change.removed:
        vacant.setdefault(node.op_type, name_of(node))
    for node in reversed(change.added):
        if not node.name:
            stem = f"{editor.root_name}_{node.op_type}"
            node.name = vacant.pop(node.op_type, None) or editor.copy.node_names.claim(stem)
