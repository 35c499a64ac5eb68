"""What a rule sees: facts about the graph, and a way to build the nodes that it wants."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from omforge.diagnostics import Diagnostic
from omforge.model.analysis.evaluate import may_wait
from omforge.model.analysis.facts import Bounds, Facts
from omforge.model.analysis.inference import Analysis
from omforge.model.analysis.ranges import value_range
from omforge.model.graphs import in_dependency_order, name_of, trimmed, use_count
from omforge.model.tensors import Array, ComputedTensor, tensor_of
from omforge.passes.working_copy import Scope, WorkingCopy
from omforge.settings.options import Settings

_Numbers = Array | np.generic | float | Sequence[Any]


class Editor:
    """Nodes that a rule builds wait in `built`, and join the graph only if its result needs them."""

    def __init__(self, copy: WorkingCopy, settings: Settings) -> None:
        self.copy, self.settings = copy, settings
        self.graph, self.record, self.opsets = copy.graph, copy.record, copy.opsets
        self.analysis = Analysis()
        self.pinned: frozenset[str] = frozenset()
        self.problems: list[Diagnostic] = []
        self.built: list[ir.Node] = []
        self.root_name = ""
        self.unrolled_in: set[ir.Graph | None] = set()  # they share one limit on nodes

    @property
    def opset(self) -> int:
        """The opset of the nodes that are built. A node's own is its `version`."""
        return self.opsets[""]

    def facts(self, value: ir.Value | None) -> Facts:
        return Facts() if value is None else self.analysis.facts(value)

    def value_range(self, value: ir.Value) -> Bounds:
        return value_range(value, self.facts)

    def producer(self, value: ir.Value | None, *operators: str) -> ir.Node | None:
        """The node that makes `value`, if it is one of these ONNX operators and rules may look into it."""
        node = None if value is None else value.producer()
        if node is None or node.op_type not in operators or node.domain or node.name in self.pinned:
            return None
        return None if node in self.analysis.faults else node

    def sole_producer(self, value: ir.Value | None, *operators: str) -> ir.Node | None:
        """As `producer`, if one node alone reads `value` and nothing reads the producer's other outputs."""
        node = self.producer(value, *operators)
        if node is None or value is None or value.is_graph_output() or use_count(value) != 1:
            return None
        return None if any(is_used(output) for output in node.outputs if output is not value) else node

    def constant(self, data: _Numbers | ir.TensorProtocol, dtype: ir.DataType | None = None) -> ir.Value:
        """Without `dtype`, an array keeps its own and Python integers become int64."""
        if isinstance(data, np.ndarray | np.generic | int | float | Sequence):
            array = np.asarray(data)
            plain = not isinstance(data, np.ndarray | np.generic) and (
                array.dtype.kind == "i" or not array.size
            )
            data = tensor_of(
                array, dtype or (ir.DataType.INT64 if plain else ir.DataType.from_numpy(array.dtype))
            )
        return self.copy.constants.get(data, f"{self.root_name}_constant")

    def derived(
        self, compute: Callable[..., Array], sources: Sequence[ir.Value], shape: tuple[int, ...]
    ) -> ir.Value:
        """A weight computed from constants, typed as the first. A large one waits until it is written."""
        tensors = [tensor for source in sources if (tensor := self.facts(source).tensor) is not None]
        result = ComputedTensor(
            lambda: compute(*(tensor.numpy() for tensor in tensors)).reshape(shape),
            tensors[0].dtype,
            shape,
            tensors,
        )
        return self.copy.constants.get(
            result if may_wait(result) else tensor_of(result.numpy(), result.dtype), name_of(sources[0])
        )

    def add(self, op_type: str, /, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        """Build a node with one output. Attributes that are None are left out."""
        return self.add_node(op_type, inputs, attributes).outputs[0]

    def add_node(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        attributes: Mapping[str, Any] | None = None,
        *,
        outputs: int = 1,
        domain: str = "",
        version: int | None = None,
    ) -> ir.Node:
        attrs = [_attribute(name, value) for name, value in (attributes or {}).items() if value is not None]
        stem = f"{self.root_name}_{op_type}"
        values = [ir.Value(name=self.copy.value_names.claim(f"{stem}_output")) for _ in range(outputs)]
        version = version or self.opsets.setdefault(domain, 1)
        node = ir.Node(domain, op_type, trimmed(inputs), attrs, outputs=values, version=version)
        self.built.append(node)
        self.analysis.infer(node)
        return node

    def rebuild(
        self, node: ir.Node, inputs: Sequence[ir.Value | None] | None = None, **attributes: Any
    ) -> Sequence[ir.Value]:
        """A node like this one, with other inputs or attributes. An attribute set to None is dropped."""
        return self.add_node(
            node.op_type,
            node.inputs if inputs is None else inputs,
            {**node.attributes, **attributes},
            outputs=len(node.outputs),
            domain=node.domain,
            version=node.version,
        ).outputs

    def inline(
        self,
        body: ir.Graph,
        inputs: Sequence[ir.Value | None] = (),
        attributes: Mapping[str, ir.Attr] | None = None,
        opsets: Mapping[str, int] | None = None,
    ) -> list[ir.Value | None]:
        """Build a copy of a branch, a loop body or a function on these inputs, and return its outputs."""
        scope: Scope = {value: inputs[i] if i < len(inputs) else None for i, value in enumerate(body.inputs)}
        nodes = self.copy.copy_nodes(
            body, scope, attributes or {}, opsets or self.opsets, f"{self.root_name}/"
        )
        for node in nodes:
            self.opsets.setdefault(node.domain, node.version or 1)
            self.built.append(node)
            self.analysis.infer(node)
        return [scope.get(value, value) for value in body.outputs]

    def adopt(self, branch: ir.Graph) -> list[ir.Value]:
        """Move the nodes out of a branch of the node being replaced, names and all. Returns its outputs."""
        nodes, outputs = in_dependency_order(branch), list(branch.outputs)
        branch.outputs.clear()
        branch.remove(nodes)
        self.built += nodes
        return outputs


def is_used(value: ir.Value) -> bool:
    return use_count(value) > 0 or value.is_graph_output()


def _attribute(name: str, value: Any) -> ir.Attr:
    if isinstance(value, ir.Attr):
        return value if value.name == name else ir.Attr(name, value.type, value.value)
    if isinstance(value, list | tuple) and all(isinstance(item, int | np.integer) for item in value):
        return ir.AttrInt64s(name, value)
    return ir.convenience.convert_attribute(name, value.item() if isinstance(value, np.generic) else value)
