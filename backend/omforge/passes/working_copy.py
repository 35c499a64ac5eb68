"""The copy of a model that the rules rewrite, in the one form that they expect.

Every tensor has a name of its own, every node knows its opset, constants are in the pool and not in nodes or
initializers, and each graph's outputs come from its own nodes.
"""

from collections import ChainMap
from collections.abc import Iterable, Mapping, MutableMapping

import onnx_ir as ir

from omforge.model.analysis.operators import ASSUMED_OPSET
from omforge.model.graphs import UniqueNames, all_graphs, name_of, trimmed, walk
from omforge.model.record import Rewrite, RewriteRecord
from omforge.model.summary import real_inputs
from omforge.model.tensors import constant_tensor
from omforge.passes.constants import MERGE_WEIGHTS, ConstantPool

LIFT_CONSTANT = "lift-constant"
Scope = MutableMapping[ir.Value, ir.Value | None]


class WorkingCopy:
    def __init__(
        self, model: ir.Model, weight_bytes: int, record: RewriteRecord, *, merge_weights: bool = True
    ) -> None:
        self.original, self.record = model, record
        graphs = all_graphs(model.graph)
        self.node_names = UniqueNames((*map(name_of, walk(model.graph)), *record.source_nodes))
        self.value_names = UniqueNames(name_of(value) for graph in graphs for value in _defined_in(graph))
        self.constants = ConstantPool(self.value_names, weight_bytes, merge_weights=merge_weights)
        self.opsets = {"": ASSUMED_OPSET, **model.opset_imports}
        # Where a subgraph reuses a name, the main graph's tensor keeps it.
        self._unused_names = {name_of(v): v for graph in reversed(graphs) for v in _defined_in(graph)}
        self._nodes_keep_names = True
        self.graph = self.copy_graph(model.graph, {}, {}, self.opsets)
        for _ in range(self.constants.merged_weights):
            record.add(Rewrite(MERGE_WEIGHTS, (), ()))
        self._unused_names.clear()
        self._nodes_keep_names = False

    def copy_graph(
        self, graph: ir.Graph, outer: Scope, arguments: Mapping[str, ir.Attr], opsets: Mapping[str, int]
    ) -> ir.Graph:
        scope: Scope = ChainMap({}, outer) if outer else {}
        inputs = {value: self._new_value(value) for value in real_inputs(graph)}
        scope.update(inputs)
        nodes = self.copy_nodes(graph, scope, arguments, opsets)
        own, outputs, is_root = set(nodes), [], graph is self.original.graph
        for output in graph.outputs:
            value = scope.get(output, output)
            assert value is not None
            if is_root:
                may_stand = value.producer() in own or value in inputs.values()
            else:
                may_stand = value.producer() in own and value not in outputs
            if not may_stand:
                nodes.append(self._identity(value, output, is_root, opsets))
                value = nodes[-1].outputs[0]
                if is_root:
                    scope[output] = value
                    own.add(nodes[-1])
            outputs.append(value)
        return ir.Graph([*inputs.values()], outputs, nodes=nodes, name=graph.name)

    def copy_nodes(
        self,
        graph: ir.Graph,
        scope: Scope,
        arguments: Mapping[str, ir.Attr],
        opsets: Mapping[str, int],
        prefix: str = "",
    ) -> list[ir.Node]:
        """Copies that are in no graph yet. `scope` maps old values to new; others are read as they are."""
        for value in graph.initializers.values():
            scope[value] = self._constant(value, value.const_value)
        nodes = []
        for node in graph:
            attributes = [
                copied
                for attr in node.attributes.data.values()
                if (copied := self._attribute(attr, scope, arguments, opsets)) is not None
            ]
            if node.op_type == "Constant" and not node.domain and len(attributes) == len(node.outputs) == 1:
                scope[node.outputs[0]] = self._constant(node.outputs[0], constant_tensor(attributes[0]))
                if self._nodes_keep_names:
                    self.record.add(Rewrite(LIFT_CONSTANT, (name_of(node),), ()))
                continue
            inputs = [None if value is None else scope.get(value, value) for value in node.inputs]
            outputs = [self._new_value(value) for value in node.outputs]
            scope.update(zip(node.outputs, outputs, strict=True))
            name = name_of(node)
            nodes.append(
                ir.Node(
                    node.domain,
                    node.op_type,
                    trimmed(inputs),
                    attributes,
                    overload=node.overload,
                    outputs=outputs,
                    version=node.version or opsets.get(node.domain),
                    name=name
                    if self._nodes_keep_names
                    else self.node_names.claim(prefix + (name or node.op_type)),
                )
            )
        return nodes

    def _attribute(
        self, attr: ir.Attr, scope: Scope, arguments: Mapping[str, ir.Attr], opsets: Mapping[str, int]
    ) -> ir.Attr | None:
        if attr.ref_attr_name is not None:
            given = arguments.get(attr.ref_attr_name)
            if given is None or given.value is None:
                return None
            attr = ir.Attr(attr.name, given.type, given.value)
        if attr.type is ir.AttributeType.GRAPH:
            return ir.AttrGraph(attr.name, self.copy_graph(attr.value, scope, arguments, opsets))
        if attr.type is ir.AttributeType.GRAPHS:
            return ir.AttrGraphs(
                attr.name, [self.copy_graph(g, scope, arguments, opsets) for g in attr.value]
            )
        return attr

    def _name_for(self, value: ir.Value) -> str:
        name = name_of(value)
        return name if not name or self._unused_names.get(name) is value else self.value_names.claim(name)

    def _new_value(self, value: ir.Value) -> ir.Value:
        return ir.Value(name=self._name_for(value), type=value.type, shape=value.shape)

    def _constant(self, value: ir.Value, tensor: ir.TensorProtocol | None) -> ir.Value:
        assert tensor is not None
        if value.is_graph_output():
            return self.constants.get(tensor, name_of(value))  # the output needs the name for itself
        return self.constants.get(tensor, self._name_for(value), claimed=True)

    def _identity(
        self, value: ir.Value, output: ir.Value, is_root: bool, opsets: Mapping[str, int]
    ) -> ir.Node:
        name = name_of(output) if is_root else self.value_names.claim(name_of(output))
        result = ir.Value(name=name, type=output.type, shape=output.shape)
        node_name = self.node_names.claim(f"{name}_Identity")
        return ir.Node("", "Identity", [value], outputs=[result], version=opsets.get(""), name=node_name)


def _defined_in(graph: ir.Graph) -> Iterable[ir.Value]:
    return (*graph.inputs, *graph.initializers.values(), *(value for node in graph for value in node.outputs))
