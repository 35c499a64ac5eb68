"""Hold the tensors of a connected set of nodes in another form, and convert them only at its borders.

The nodes are edited in place, so they keep their names and need no new inference. That changes what their
values mean, so no sweep of the engine may follow.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.facts import Facts
from omforge.model.graphs import name_of
from omforge.model.record import Rewrite
from omforge.passes.editor import Editor


class Ports(NamedTuple):
    """The inputs and outputs of a node that take the new form together."""

    inputs: Collection[int]
    outputs: Collection[int]


Region = Mapping[ir.Node, Ports]


@dataclass(frozen=True)
class Form:
    """`enter` and `leave` build the conversions. `takes_either` is true of inputs that need neither."""

    rule: str
    suffix: str
    facts: Callable[[Facts], Facts]
    enter: Callable[[ir.Value], ir.Value]
    leave: Callable[[ir.Value], ir.Value]
    takes_either: Callable[[ir.Node, int], bool] = lambda node, port: False
    keeps_names: bool = True


def is_editable(editor: Editor, node: ir.Node) -> bool:
    return not node.domain and node.name not in editor.pinned and node not in editor.analysis.faults


def read_by(node: ir.Node, ports: Ports) -> list[ir.Value]:
    return [value for port in ports.inputs if (value := node.inputs[port]) is not None]


def made_by(node: ir.Node, ports: Ports) -> list[ir.Value]:
    return [node.outputs[port] for port in ports.outputs]


def is_made_in(region: Region, value: ir.Value) -> bool:
    node = value.producer()
    return node is not None and node in region and value.index() in region[node].outputs


def connected(members: Region) -> Iterable[Region]:
    """The parts that hand tensors to each other, each in the order given."""
    leaders = {node: node for node in members}

    def leader(node: ir.Node) -> ir.Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    for node, ports in members.items():
        for value in read_by(node, ports):
            if is_made_in(members, value) and (producer := value.producer()):
                leaders[leader(node)] = leader(producer)
    parts: dict[ir.Node, dict[ir.Node, Ports]] = defaultdict(dict)
    for node, ports in members.items():
        parts[leader(node)][node] = ports
    return parts.values()


def conversions(region: Region, form: Form) -> int:
    """How many nodes the borders would take."""
    read = {value for node, ports in region.items() for value in read_by(node, ports)}
    entries = sum(value.const_value is None and not is_made_in(region, value) for value in read)
    made = (value for node, ports in region.items() for value in made_by(node, ports))
    return entries + sum(v.is_graph_output() or any(_outside_uses(v, region, form)) for v in made)


class Converter:
    """A tensor that enters several regions is converted once."""

    def __init__(self, editor: Editor, form: Form) -> None:
        self._editor, self._form = editor, form
        self._entered: dict[tuple[ir.Value, object], ir.Value] = {}

    def convert(self, region: Region) -> None:
        for node, ports in region.items():
            self._editor.root_name = name = name_of(node)
            for port in ports.inputs:
                if (value := node.inputs[port]) is not None and not is_made_in(region, value):
                    node.replace_input_with(port, self._enter(value, node))
            added = place_built(self._editor, node.prepend)
            for value in made_by(node, ports):
                self._change(value, region)
            added += place_built(self._editor, node.append)
            self._editor.record.add(Rewrite(self._form.rule, (name,), (name, *added)))

    def _enter(self, value: ir.Value, reader: ir.Node) -> ir.Value:
        key = (value, reader.graph)
        if key not in self._entered:
            self._entered[key] = self._form.enter(value)
        return self._entered[key]

    def _change(self, value: ir.Value, region: Region) -> None:
        editor, form = self._editor, self._form
        name, facts, outside = value.name, editor.facts(value), list(_outside_uses(value, region, form))
        leaves = bool(outside) or value.is_graph_output()
        stated = value.type, value.shape
        value.type = value.shape = None
        editor.analysis.declare(value, form.facts(facts))
        if leaves or not form.keeps_names:
            value.name = editor.copy.value_names.claim(f"{name}_{form.suffix}")
        if not leaves:
            return
        restored = form.leave(value)
        restored.name, (restored.type, restored.shape) = name, stated
        editor.analysis.declare(restored, facts)
        for node, port in outside:
            node.replace_input_with(port, restored)
        if value.is_graph_output():
            replace_output(value, restored)


def replace_output(old: ir.Value, new: ir.Value) -> None:
    graph = old.graph
    assert isinstance(graph, ir.Graph)
    for index, output in enumerate(list(graph.outputs)):
        if output is old:
            graph.outputs[index] = new


def place_built(editor: Editor, insert: Callable[[Sequence[ir.Node]], None]) -> list[str]:
    """Name the nodes that were built and put them into the graph."""
    built = editor.built.copy()
    editor.built.clear()
    for node in built:
        node.name = editor.copy.node_names.claim(f"{editor.root_name}_{node.op_type}")
    if built:
        insert(built)
    return list(map(name_of, built))


def _outside_uses(value: ir.Value, region: Region, form: Form) -> Iterator[tuple[ir.Node, int]]:
    for node, port in value.uses():
        if not (node in region and port in region[node].inputs) and not form.takes_either(node, port):
            yield node, port
