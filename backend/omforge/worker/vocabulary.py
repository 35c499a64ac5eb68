"""The names in a model that the form completes."""

import onnx_ir as ir

from omforge.model.analysis.operators import find_schema
from omforge.model.graphs import name_of, walk
from omforge.passes.catalogue import rule_infos
from omforge.views.rules import Vocabulary


def vocabulary_of(model: ir.Model) -> Vocabulary:
    nodes = list(walk(model.graph))
    attributes: dict[str, set[str]] = {}
    for node in nodes:
        if node.op_type not in attributes:
            schema = find_schema(node.domain, node.op_type, model.opset_imports.get(node.domain, 0))
            attributes[node.op_type] = set(schema.attributes if schema else ())
        attributes[node.op_type].update(node.attributes)
    return Vocabulary(
        nodes=tuple(map(name_of, nodes)),
        tensors=tuple(value.name for node in model.graph for value in node.outputs if value.name),
        rules=rule_infos(),
        operators=tuple(node.op_type for node in nodes),
        attributes={operator: tuple(sorted(names)) for operator, names in attributes.items()},
    )
