"""Types and shapes to show. Exports rarely store those between nodes, so they are inferred on the side."""

from weakref import WeakKeyDictionary

import onnx
import onnx_ir as ir

from omforge.model.graphs import name_of
from omforge.model.write import Location, weightless_proto
from omforge.scene.values import declared_text, type_text

# Inference cannot be cancelled, and past this it would take most of a second.
_MOST_NODES = 20_000

_inferred: WeakKeyDictionary[ir.Model, dict[str, str]] = WeakKeyDictionary()


def known_type_text(value: ir.Value, model: ir.Model) -> str:
    if value.shape is not None or value.graph is not model.graph:
        return type_text(value)
    if model not in _inferred:
        _inferred[model] = _infer(model)
    return _inferred[model].get(name_of(value)) or type_text(value)


def _infer(model: ir.Model) -> dict[str, str]:
    shaped = sum(value.shape is not None for node in model.graph for value in node.outputs)
    if not 2 * shaped < len(model.graph) <= _MOST_NODES:
        return {}
    try:
        graph = onnx.shape_inference.infer_shapes(
            weightless_proto(model, lambda _: Location("unread", 0))
        ).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError):
        return {}  # a broken model is drawn with what it declares
    infos = [(info.name, info.type.SerializeToString()) for info in (*graph.value_info, *graph.output)]
    texts = {kind: _text(onnx.TypeProto.FromString(kind)) for kind in {kind for _, kind in infos}}
    return {name: texts[kind] for name, kind in infos}


def _text(kind: onnx.TypeProto) -> str:
    for size in kind.tensor_type.shape.dim:
        if size.dim_param.startswith("unk__"):  # a name that inference made up
            size.Clear()
    return declared_text(
        ir.serde.deserialize_type_proto_for_type(kind), ir.serde.deserialize_type_proto_for_shape(kind)
    )
