"""An ONNX model as a diagram. Weights fold into their readers; subgraphs and functions become blocks."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import onnx_ir as ir

from omforge.model.analysis.operators import RANDOM
from omforge.model.graphs import UniqueNames, given_inputs, name_of, walk
from omforge.model.record import RewriteRecord
from omforge.model.summary import real_inputs
from omforge.scene.blocks.scopes import Scope, implied_scope
from omforge.scene.layout.parts import Pulse, paced
from omforge.scene.node_text import attribute_lines, attribute_words, weight_lines
from omforge.scene.operators import family_of
from omforge.scene.values import is_weight, stored_form, type_text
from omforge.views.diagram import Item
from omforge.views.scene import Family, port_id

Kind = ir.AttributeType

# Functions that call each other can stand for more nodes than any memory holds.
_MOST_NODES, _DEEPEST_CALL = 200_000, 12
# A framework's operator that was exported as fewer nodes than this is no block.
_LEAST_EXPANSION = 8
# A constant that is this small, or of such a type, is no learned weight.
_FEW_VALUES, _INDEX_TYPES = 8, (ir.DataType.INT64, ir.DataType.BOOL)


class Outline:
    """`nodes` has each node by its id, with those of a function once for every call.

    `tensors` are those that the items make.
    """

    def __init__(
        self, model: ir.Model, record: RewriteRecord | None, source_scopes: Mapping[str, Scope], pulse: Pulse
    ) -> None:
        self.items: list[Item] = []
        self.tensors: dict[str, ir.Value] = {}
        self.nodes = {name_of(node): node for node in walk(model.graph)}
        self._model, self._record, self._source_scopes, self._pulse = model, record, source_scopes, pulse
        self._ids = UniqueNames(self.nodes if model.functions else ())
        self._inner_tensors: dict[ir.Value, str] = {}
        self._arguments: dict[ir.Value, ir.Value] = {}
        self._wordy: set[str] = set()  # the nodes that may have more to say than their title
        self._spelled: dict[str, Item] = {}
        self._side_work: set[ir.Value] = set()
        self._calls: list[ir.Node] = []
        self._scopes = _exported_scopes(model.graph) if record is None else {}

        self.items += [self._port(Family.INPUT, value) for value in real_inputs(model.graph)]
        self._add_graph(model.graph, None)
        self.items += [self._port(Family.OUTPUT, value) for value in dict.fromkeys(model.graph.outputs)]
        for tensor in dict.fromkeys(t for item in self.items for t in item.reads if t not in self.tensors):
            lines = ("nothing produces this",)
            self.items.append(
                Item(port_id(Family.MISSING, tensor), tensor, Family.MISSING, (), (tensor,), lines)
            )

    def spelled(self, item: Item) -> Item:
        if item.id in self._wordy and item.id not in self._spelled:
            node, opsets = self.nodes[item.id], self._model.opset_imports
            _, weights, reads = self._inputs(node)
            lines = [*weight_lines(node, weights, opsets), *attribute_lines(node, item.family, opsets)]
            if item.family is Family.CUSTOM and node.op_identifier() not in self._model.functions:
                lines.insert(0, f"of the domain {node.domain}" if node.domain else "unknown operator")
            if any(value.producer() is node for value in reads):
                lines.append("reads its own output")
            words = " ".join([*attribute_words(node), *map(name_of, weights.values())])
            self._spelled[item.id] = item._replace(lines=tuple(lines), words=words)
        return self._spelled.get(item.id, item)

    def _port(self, family: Family, value: ir.Value) -> Item:
        name, kind = name_of(value), type_text(value)
        item = Item(port_id(family, name), name, family, lines=(kind,) if kind else ())
        if family is Family.INPUT:
            return item._replace(makes=self._make([value]))
        return item if value.is_initializer() else item._replace(reads=(name,))

    def _tensor(self, value: ir.Value) -> str:
        """Only the main graph's names are sure to be unique."""
        if (graph := value.graph) is None or graph is self._model.graph:
            return name_of(value)
        return self._inner_tensors.setdefault(value, f"{len(self._inner_tensors)}\0{name_of(value)}")

    def _make(self, values: Iterable[ir.Value]) -> tuple[str, ...]:
        made = {self._tensor(value): value for value in values if value.name}
        self.tensors.update(made)
        return tuple(made)

    def _add_graph(self, graph: ir.Graph, scope: Scope | None) -> None:
        for node in paced(graph, self._pulse):
            if not _folds_away(node):
                self._add_node(node, scope)

    def _add_node(self, node: ir.Node, scope: Scope | None) -> None:
        name = name_of(node)
        origins = self._origins(name_of(self._calls[0]) if self._calls else name)
        inputs, weights, reads = self._inputs(node)
        family = self._family(node, inputs)
        if scope is None and self._scopes:
            scope = self._scopes.get(node.metadata_props.get("namespace", ""))
        tensors = tuple(map(self._tensor, reads))

        bodies = list(self._bodies(node)) if node.attributes.data or self._model.functions else []
        if bodies:
            scope = implied_scope(name, origins, self._source_scopes) or () if scope is None else scope
            own = name.rpartition("/")[2] or name
            scope = scope if scope[-1:] == (own,) else (*scope, own)
            tensors = self._add_bodies(node, bodies, inputs, scope)
        members = tuple(maker for value in weights.values() for maker in _makers(value)) if weights else ()
        made = self._make(node.outputs)
        if weights or node.attributes.data or bodies or family is Family.CUSTOM or set(made) & set(tensors):
            self._wordy.add(name)
        item = Item(name, node.op_type, family, tensors, made, (), origins, scope, members, "", bool(bodies))
        self.items.append(item)

    def _inputs(self, node: ir.Node) -> tuple[list[ir.Value | None], dict[int, ir.Value], list[ir.Value]]:
        """All of them, the weights among them by place, and the rest. In a function they are the caller's."""
        inputs = [None if value is None else self._arguments.get(value, value) for value in node.inputs]
        weights, reads = {}, []
        for place, value in enumerate(inputs):
            if value is not None and is_weight(value):
                weights[place] = value
            elif value is not None:
                reads.append(value)
        return inputs, weights, reads

    def _family(self, node: ir.Node, inputs: list[ir.Value | None]) -> Family:
        """Any operator is side work where it gets only shapes and constants."""
        family = family_of(node)
        if inputs and family not in (Family.CUSTOM, Family.CONTROL) and node.op_type not in RANDOM:
            # Of its second input a CastLike takes only the type.
            valued = inputs[:1] if node.op_type == "CastLike" else inputs
            if all(
                value is None or value in self._side_work or _is_plain_constant(value) for value in valued
            ):
                family = Family.SHAPE
        if family is Family.SHAPE:
            self._side_work.update(node.outputs)
        return family

    def _origins(self, name: str) -> tuple[str, ...]:
        return self._record.origins(name) if self._record else (name,)

    def _bodies(self, node: ir.Node) -> Iterator[tuple[str, ir.Graph]]:
        """Each graph inside the node with its attribute's name, or a copy of its function with none."""
        for name, attr in node.attributes.items():
            if attr.type is Kind.GRAPH and attr.value is not None:
                yield name, attr.value
            elif attr.type is Kind.GRAPHS and attr.value is not None:
                yield from ((f"{name}[{index}]", graph) for index, graph in enumerate(attr.value))
        function = self._model.functions.get(node.op_identifier()) if self._model.functions else None
        if function is None or len(self._calls) >= _DEEPEST_CALL or len(self.nodes) > _MOST_NODES:
            return
        if all(call.op_identifier() != node.op_identifier() for call in self._calls):
            try:
                body = function.graph.clone()
            except (ValueError, RuntimeError):
                return  # a body that reads what nothing in it makes
            for inner in walk(body):
                inner.name = self._ids.claim(f"{node.name}/{inner.name or inner.op_type}")
                self.nodes[inner.name] = inner
            yield "", body

    def _add_bodies(
        self, node: ir.Node, bodies: list[tuple[str, ir.Graph]], inputs: list[ir.Value | None], scope: Scope
    ) -> tuple[str, ...]:
        """The node itself comes last in its block. Returns what it reads: results, and inputs left over."""
        wired = {v: None for v in inputs if v is not None and not is_weight(v)}
        results: list[ir.Value] = []
        for name, body in bodies:
            inner = (*scope, name) if len(bodies) > 1 else scope
            given = inputs if not name or len(inputs) == len(body.inputs) else []
            actuals = dict(zip(body.inputs, given, strict=False))
            for formal in body.inputs:
                actual = actuals.get(formal)
                reads = (self._tensor(actual),) if actual is not None and not is_weight(actual) else ()
                if not name and actual is not None:
                    self._arguments[formal] = actual
                else:
                    port = self._port(Family.INPUT, formal)
                    self.items.append(
                        port._replace(
                            id=port_id(Family.INPUT, self._tensor(formal)), reads=reads, scope=inner
                        )
                    )
                if actual in wired and (name or formal.uses()):
                    del wired[actual]
            self._calls += [] if name else [node]
            self._add_graph(body, inner)
            if not name:
                self._calls.pop()
            results += (self._arguments.get(value, value) for value in body.outputs)
        read = (v for v in (*wired, *results) if v.producer() is not None or not is_weight(v))
        return tuple(map(self._tensor, read))


def _exported_scopes(graph: ir.Graph) -> dict[str, Scope]:
    """By PyTorch's `namespace`, such as "net: pkg.Net/net.fc: torch.nn.Linear/linear: aten.linear"."""
    scopes = {}
    nodes = (node for node in graph if node.op_type != "Constant")
    for namespace, count in Counter(node.metadata_props.get("namespace", "") for node in nodes).items():
        if namespace and not namespace.startswith("_empty_nn_module_stack"):
            steps = [step.partition(": ") for step in namespace.split("/")]
            names, outer = [], ""
            for path, _, kind in steps[:-1]:
                if path:
                    names.append(f"{path.removeprefix(outer)}: {kind.rpartition('.')[2]}")
                    outer = f"{path}."
            scopes[namespace] = (*names, steps[-1][0]) if count >= _LEAST_EXPANSION else tuple(names)
    return scopes


def _folds_away(node: ir.Node) -> bool:
    """Whether it only makes a weight, which its readers show."""
    made = node.outputs
    if not (made and is_weight(made[0])):
        return False
    return any(value.uses() for value in made) and not any(value.is_graph_output() for value in made)


def _is_plain_constant(value: ir.Value) -> bool:
    form = stored_form(value)
    return form is not None and (form[0] in _INDEX_TYPES or math.prod(form[1]) <= _FEW_VALUES)


def _makers(weight: ir.Value) -> list[str]:
    node = weight.producer()
    if node is None:
        return []
    feeders = (value.producer() for value in given_inputs(node))
    return [name_of(maker) for maker in (node, *feeders) if maker is not None]
