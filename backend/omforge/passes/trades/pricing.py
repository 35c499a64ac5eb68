"""The predicted time of a few nodes and their neighbours, as they are and as a trade would leave them."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.facts import Facts, is_integer
from omforge.model.analysis.inference import Analysis
from omforge.model.analysis.operands import Lookup
from omforge.model.analysis.operators import attributes_key
from omforge.model.graphs import given_inputs, name_of, subgraphs, values_read
from omforge.passes.editor import Editor
from omforge.plan.fragment import fragment_time
from omforge.settings.input_shapes import InputShapes, ShapeCase

# These dictate the layout round them, so what lies beyond has no bearing on a trade.
_ANCHORS = {"AveragePool", "Conv", "ConvTranspose", "Gemm", "MatMul", "MaxPool"}
_MOST_NEIGHBOURS = 8


class Price(NamedTuple):
    """In microseconds."""

    before: float
    after: float

    @property
    def gain(self) -> float:
        return self.before - self.after


class Pricer:
    def __init__(self, editor: Editor, shapes: InputShapes) -> None:
        self._editor = editor
        by_size = sorted(shapes.cases, key=lambda case: sum(map(math.prod, case.shapes.values())))
        self._lookups: list[Lookup] = [editor.facts]
        if len(by_size) > 1:
            self._lookups = [_CaseFacts(editor, case) for case in (by_size[0], by_size[-1])]
        self._times: dict[object, float | None] = {}

    def prices(self, successors: Mapping[ir.Value, ir.Value]) -> list[Price] | None:
        """At the smallest and the largest shapes, of putting the editor's built nodes in. None if unknown."""
        built = self._editor.built
        doomed = _doomed(node for value in successors if (node := value.producer()))
        taken = {*doomed, *built}
        earlier = _neighbours([*doomed, *built], _producers, taken)
        later = _neighbours(doomed, _consumers, taken)
        old = _ordered([*earlier, *doomed, *later])
        kept = [value for node in old for value in node.outputs if value.is_graph_output()]
        prices = []
        with _rewired([node for node in old if node in later], successors) as (copies, stand_ins):
            new = _ordered([*earlier, *built, *copies])
            originals = {copy: value for value, copy in stand_ins.items() if value not in successors}
            for lookup in self._lookups:
                before = self._time(old, lookup, kept)
                after = self._time(new, _aliased(lookup, originals), [stand_ins.get(v, v) for v in kept])
                if before is None or after is None:
                    return None
                prices.append(Price(before, after))
        return prices

    def _time(self, nodes: list[ir.Node], facts: Lookup, outputs: list[ir.Value]) -> float | None:
        """The layers of a model repeat, so each kind of fragment is planned once."""
        numbers: dict[ir.Value | None, int] = {}
        wiring = tuple(
            (
                node.op_type,
                attributes_key(node),
                *(numbers.setdefault(value, len(numbers)) for value in (*node.inputs, *node.outputs)),
            )
            for node in nodes
        )
        tensors = tuple(_signature(facts(value)) for value in numbers if value is not None)
        key = (wiring, tensors, tuple(map(numbers.get, outputs)))
        if key not in self._times:
            self._times[key] = fragment_time(nodes, facts, self._editor.settings, outputs=outputs)
        return self._times[key]


class _CaseFacts:
    """Facts at one set of input shapes, worked out only as far into the graph as they are asked for."""

    def __init__(self, editor: Editor, case: ShapeCase) -> None:
        self._analysis = Analysis()
        self._inferred: set[ir.Node | None] = {None}
        for value in editor.graph.inputs:
            self._analysis.declare(value, Facts(editor.facts(value).dtype, case.shapes.get(name_of(value))))

    def __call__(self, value: ir.Value) -> Facts:
        pending = [value.producer()]
        while pending:
            node = pending.pop()
            if node is None or node in self._inferred:
                continue
            sources = [read.producer() for read in values_read(node)]
            outer = [source for source in sources if source and source.graph not in subgraphs(node)]
            if waiting := [source for source in outer if source not in self._inferred]:
                pending += [node, *waiting]
            else:
                self._analysis.infer(node)
                self._inferred.add(node)
        return self._analysis.facts(value)


def _signature(facts: Facts) -> object:
    return facts.dtype, facts.shape, facts.tensor is not None, is_integer(facts.dtype) and facts.ints


def _aliased(lookup: Lookup, originals: Mapping[ir.Value, ir.Value]) -> Lookup:
    return lambda value: lookup(originals.get(value, value))


def _producers(node: ir.Node) -> Iterator[ir.Node]:
    return (producer for value in given_inputs(node) if (producer := value.producer()))


def _consumers(node: ir.Node) -> Iterator[ir.Node]:
    return (use.node for value in node.outputs for use in value.uses() if use.node.graph is node.graph)


def _doomed(roots: Iterable[ir.Node]) -> list[ir.Node]:
    """The roots, and the nodes that nothing would read without them."""
    doomed = list(dict.fromkeys(roots))
    found = set(doomed)
    for node in doomed:
        for producer in _producers(node):
            unread = all(
                not value.is_graph_output() and found.issuperset(value.consumers())
                for value in producer.outputs
            )
            if unread and producer not in found:
                doomed.append(producer)
                found.add(producer)
    return doomed


def _neighbours(
    start: Iterable[ir.Node], step: Callable[[ir.Node], Iterable[ir.Node]], taken: set[ir.Node]
) -> list[ir.Node]:
    """The nearest nodes in one direction, as far as the anchors. They join `taken`."""
    frontier = list(start)
    found: list[ir.Node] = []
    for node in frontier:
        for neighbour in step(node):
            if len(found) == _MOST_NEIGHBOURS:
                return found
            if neighbour not in taken and not neighbour.domain and not subgraphs(neighbour):
                taken.add(neighbour)
                found.append(neighbour)
                frontier += [] if neighbour.op_type in _ANCHORS else [neighbour]
    return found


def _ordered(nodes: Collection[ir.Node]) -> list[ir.Node]:
    among = set(nodes)
    sources = {node: [producer for producer in _producers(node) if producer in among] for node in nodes}
    return list(TopologicalSorter(sources).static_order())


@contextmanager
def _rewired(
    nodes: Iterable[ir.Node], successors: Mapping[ir.Value, ir.Value]
) -> Iterator[tuple[list[ir.Node], dict[ir.Value, ir.Value]]]:
    """Passing copies of these nodes that read the successors, and what stands in for each value."""
    stand_ins, copies = dict(successors), []
    for node in nodes:
        inputs = [value and stand_ins.get(value, value) for value in node.inputs]
        outputs = [ir.Value(name=value.name) for value in node.outputs]
        attributes = list(node.attributes.values())
        copies.append(
            ir.Node(
                "", node.op_type, inputs, attributes, outputs=outputs, version=node.version, name=node.name
            )
        )
        stand_ins.update(zip(node.outputs, outputs, strict=True))
    try:
        yield copies, stand_ins
    finally:
        for copy in copies:
            copy.resize_inputs(0)
