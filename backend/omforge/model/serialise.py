"""A model as protobuf messages, without loading its large tensors.

Doc strings and metadata of nodes and tensors are left out: atc reads neither, and exporters fill them with
stack traces that name the user's own folders. The model's own metadata is kept.
"""

from collections.abc import Callable, Iterable

import onnx
import onnx_ir as ir

from omforge.model.graphs import name_of
from omforge.model.wire import LARGE_BYTES

StoreLarge = Callable[[onnx.TensorProto, ir.TensorProtocol], None]


def to_proto(model: ir.Model, store_large: StoreLarge) -> onnx.ModelProto:
    proto = onnx.ModelProto(
        ir_version=model.ir_version,
        producer_name=model.producer_name,
        producer_version=model.producer_version,
        domain=model.domain,
        model_version=model.model_version,
        doc_string=model.doc_string,
        opset_import=_imports(model.graph),
    )
    for key, value in model.metadata_props.items():
        proto.metadata_props.add(key=key, value=value)
    writer = _Writer(store_large)
    writer.graph(proto.graph, model.graph)
    for function in model.functions.values():
        writer.function(proto.functions.add(), function)
    return proto


def _imports(graph: ir.Graph) -> list[onnx.OperatorSetIdProto]:
    return [onnx.helper.make_opsetid(domain, version) for domain, version in graph.opset_imports.items()]


class _Writer:
    def __init__(self, store_large: StoreLarge) -> None:
        self._store_large = store_large
        self._types: dict[object, onnx.TypeProto] = {}

    def graph(self, proto: onnx.GraphProto, graph: ir.Graph) -> None:
        proto.name = graph.name or "graph"
        proto.input.extend(self._infos(graph.inputs))
        proto.output.extend(self._infos(graph.outputs))
        for name, value in graph.initializers.items():
            assert value.const_value is not None
            self._tensor(proto.initializer.add(name=name), value.const_value)
        for node in graph:
            self._node(proto.node.add(), node)
            inner = (v for v in node.outputs if v.name and v.type is not None and not v.is_graph_output())
            proto.value_info.extend(self._infos(inner))

    def function(self, proto: onnx.FunctionProto, function: ir.Function) -> None:
        proto.name, proto.domain = function.name, function.domain
        if function.overload:
            proto.overload = function.overload
        proto.opset_import.extend(_imports(function.graph))
        proto.input.extend(map(name_of, function.inputs))
        proto.output.extend(map(name_of, function.outputs))
        for attr in function.attributes.values():
            if attr.value is None:
                proto.attribute.append(attr.name)
            else:
                self._attribute(proto.attribute_proto.add(), attr)
        for node in function:
            self._node(proto.node.add(), node)

    def _infos(self, values: Iterable[ir.Value]) -> Iterable[onnx.ValueInfoProto]:
        for value in values:
            key = (repr(value.type), None if value.shape is None else value.shape.dims)
            if key not in self._types:
                self._types[key] = ir.serde.serialize_value(value).type
            yield onnx.ValueInfoProto(name=value.name, type=self._types[key] if value.type else None)

    def _node(self, proto: onnx.NodeProto, node: ir.Node) -> None:
        proto.op_type, proto.name = node.op_type, name_of(node)
        if node.domain:
            proto.domain = node.domain
        if node.overload:
            proto.overload = node.overload
        proto.input.extend("" if value is None else name_of(value) for value in node.inputs)
        proto.output.extend(map(name_of, node.outputs))
        for attr in node.attributes.values():
            self._attribute(proto.attribute.add(), attr)

    def _attribute(self, proto: onnx.AttributeProto, attr: ir.Attr) -> None:
        if attr.is_ref():
            ir.serde.serialize_reference_attribute_into(proto, attr)
            return
        proto.name, proto.type = attr.name, attr.type.value  # type: ignore[assignment]
        if attr.type is ir.AttributeType.GRAPH:
            self.graph(proto.g, attr.value)
        elif attr.type is ir.AttributeType.GRAPHS:
            for graph in attr.value:
                self.graph(proto.graphs.add(), graph)
        elif attr.type is ir.AttributeType.TENSOR:
            self._tensor(proto.t, attr.value)
        elif attr.type is ir.AttributeType.TENSORS:
            for tensor in attr.value:
                self._tensor(proto.tensors.add(), tensor)
        else:
            ir.serde.serialize_attribute_into(proto, attr)

    def _tensor(self, proto: onnx.TensorProto, tensor: ir.TensorProtocol) -> None:
        proto.data_type = tensor.dtype.value
        proto.dims.extend(tensor.shape.numpy())
        if tensor.dtype == ir.DataType.STRING:
            proto.string_data.extend(t if isinstance(t, bytes) else t.encode() for t in tensor.numpy().flat)
        elif tensor.nbytes >= LARGE_BYTES:
            self._store_large(proto, tensor)
        else:
            proto.raw_data = tensor.tobytes()
