"""ONNX's own type and shape inference, one node at a time. Repeated layers are answered from a cache."""

import re

import onnx
import onnx_ir as ir

from omforge.model.analysis.dims import Dim, Sym
from omforge.model.analysis.facts import Facts, is_float
from omforge.model.analysis.operators import BROADCASTING, UNARY, attributes_key

# An output's element type, its shape with None for each unknown size, and its type if it is no tensor.
Inferred = tuple[ir.DataType | None, tuple[Dim | None, ...] | None, bytes | None]
_SIZED_BY_FLOATS = frozenset({"OneHot", "Range", "Resize", "Upsample"})
_BLIND_TO_VALUES = BROADCASTING | UNARY | {"Concat", "Gather", "Pad"}
_UNEQUAL = r"Can't merge shape info.*Inferred=(\d+) Declared=(\d+) Dimension=(\d+)"


class BrokenNodeError(Exception):
    """The node cannot work on inputs of these sizes."""


class InvalidNodeError(BrokenNodeError):
    """The node breaks its schema. atc may still take it: people retype nodes for it on purpose."""


class OnnxInference:
    def __init__(self) -> None:
        self._answers: dict[object, list[Inferred]] = {}

    def __call__(
        self, node: ir.Node, schema: onnx.defs.OpSchema, inputs: list[Facts | None]
    ) -> list[Inferred]:
        data = [_telling_data(node, facts) for facts in inputs]
        key = (
            schema,
            attributes_key(node),
            tuple(facts and (facts.dtype, facts.shape, facts.container) for facts in inputs),
            tuple(data),
            tuple(bool(output.name) for output in node.outputs),
        )
        if key not in self._answers:
            self._answers[key] = _infer(node, schema, inputs, data)
        return self._answers[key]


def container_type(proto: onnx.TypeProto) -> bytes:
    """Sizes inside a sequence are dropped: its tensors need not be alike."""
    inner = proto
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, str(kind)).elem_type
    if kind == "tensor_type":
        for dim in inner.tensor_type.shape.dim:
            dim.Clear()
    return proto.SerializeToString()


def detached_proto(node: ir.Node) -> onnx.NodeProto:
    """The node with its ports named by position: i0, i1, ... and o0, o1, ..."""
    proto = onnx.NodeProto(
        op_type=node.op_type,
        domain=node.domain,
        input=["" if value is None else f"i{index}" for index, value in enumerate(node.inputs)],
        output=[f"o{index}" if value.name else "" for index, value in enumerate(node.outputs)],
    )
    for attr in node.attributes.values():
        ir.serde.serialize_attribute_into(proto.attribute.add(), attr)
    return proto


def _telling_data(node: ir.Node, facts: Facts | None) -> bytes | None:
    if facts is None or facts.tensor is None or node.op_type in _BLIND_TO_VALUES:
        return None
    if is_float(facts.dtype) and node.op_type not in _SIZED_BY_FLOATS:
        return None
    if node.op_type == "Range" and facts.rank:
        return None  # runtimes take a one-element tensor for a scalar, and ONNX's inference does not
    array = facts.array
    return array.tobytes() if array is not None and array.dtype.kind in "iubf" else None


def _infer(
    node: ir.Node, schema: onnx.defs.OpSchema, inputs: list[Facts | None], data: list[bytes | None]
) -> list[Inferred]:
    if node.op_type in ("Resize", "Upsample") and any(f and (f.rank or 0) > 1 for f in inputs[1:]):
        raise InvalidNodeError("Its scales and sizes must be lists")  # which ONNX does not check
    types, tensors, formulas = {}, {}, {}
    for index, facts in enumerate(inputs):
        if facts is None:
            continue
        types[f"i{index}"] = type_proto(facts)
        formulas.update({dim.text: dim for dim in facts.shape or () if isinstance(dim, Sym)})
        if data[index] is not None and facts.dtype is not None:
            tensors[f"i{index}"] = onnx.TensorProto(
                data_type=facts.dtype.value, dims=facts.static_shape, raw_data=data[index]
            )
    imports = [onnx.helper.make_opsetid(node.domain, node.version or 1)]
    try:
        outputs = onnx.shape_inference.infer_node_outputs(
            schema, detached_proto(node), types, tensors, opset_imports=imports
        )
    except (
        onnx.shape_inference.InferenceError,
        onnx.checker.ValidationError,
        ValueError,
        IndexError,
    ) as error:
        kind = BrokenNodeError if "[ShapeInferenceError]" in str(error) else InvalidNodeError
        reason = str(error).strip().partition("\n")[0].rpartition("Error] ")[2]
        raise kind(re.sub(_UNEQUAL, r"axis \3 is \2 in one and \1 in another", reason)) from error
    return [_parse(outputs.get(f"o{index}"), formulas) for index in range(len(node.outputs))]


def type_proto(facts: Facts) -> onnx.TypeProto:
    if facts.dtype is None:
        return onnx.TypeProto.FromString(facts.container or b"")
    shape = None if facts.shape is None else [d if isinstance(d, int) else d.text for d in facts.shape]
    return onnx.helper.make_tensor_type_proto(facts.dtype.value, shape)


def _parse(proto: onnx.TypeProto | None, formulas: dict[str, Sym]) -> Inferred:
    if proto is None or proto.WhichOneof("value") is None:
        return None, None, None
    if not proto.HasField("tensor_type"):
        return None, None, container_type(proto)
    tensor = proto.tensor_type
    dtype = ir.DataType(tensor.elem_type) if tensor.elem_type else None
    if not tensor.HasField("shape"):
        return dtype, None, None
    shape = tuple(
        d.dim_value if d.HasField("dim_value") else formulas.get(d.dim_param) for d in tensor.shape.dim
    )
    return dtype, shape, None
