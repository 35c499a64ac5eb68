"""Turn an .onnx file into a graph whose large tensors stay on disk."""

import logging
import math
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import onnx
import onnx_ir as ir
from google.protobuf.message import DecodeError

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.model import wire
from omforge.model.graphs import all_graphs
from omforge.model.limits import MAX_NODES, MAX_SPARSE_ELEMENTS, TOO_DEEP, too_large
from omforge.model.tensors import ArrayTensor, StampedFile
from omforge.model.text_fields import parse_model
from omforge.model.weight_files import IN_MODEL_FILE, WeightFiles, wrong_size
from omforge.settings.shapes import MAX_ELEMENTS, MAX_RANK
from omforge.wire_fields import OversizeError, TruncatedError, WireError

_LOOKALIKES = {
    b"version https://git-lfs": ("It is a Git LFS pointer.", "Run 'git lfs pull' to fetch the real file."),
    b"PK\x03\x04": ("It is a zip archive or a PyTorch checkpoint.", "Unpack it, or export it to ONNX."),
    b"IMOD": ("It is a compiled .om model.", "Choose the .onnx file that it was made from."),
    b"<": ("It is a web page.", "Download the model again, from the link to the raw file."),
}

# Faults in a graph reach the user as problems, so the library need not print them as well.
logging.getLogger("onnx_ir").setLevel(logging.ERROR)


def read_model(file: StampedFile) -> tuple[ir.Model, list[StampedFile]]:
    """The model, and every file that it draws on."""
    proto = _parse(file)
    weight_files = WeightFiles(file)
    try:
        _densify(proto.graph)
        model = ir.serde.deserialize_model(proto)
        for root in (model.graph, *(function.graph for function in model.functions.values())):
            for graph in all_graphs(root):
                _attach_weights(graph, weight_files)
    except (ir.serde.SerdeError, ValueError, TypeError, IndexError) as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise _unreadable(file, "damaged", f"{cause}".rstrip(".") + ".", "Export the model again.") from error
    return model, list(weight_files.files.values())


def _parse(file: StampedFile) -> onnx.ModelProto:
    with file.path.open("rb") as stream:
        head = stream.read(32)
        for start, (cause, fix) in _LOOKALIKES.items():
            if head.startswith(start):
                raise _unreadable(file, "lfs-pointer" if b"lfs" in start else "not-onnx", cause, fix)
        try:
            proto = parse_model(_without_weights(stream, file.size))
        except OversizeError as error:
            raise OmforgeError(too_large(str(error))) from error
        except (WireError, DecodeError) as error:
            if "MaxDepth" in str(error):  # protobuf has one exception for all faults
                raise OmforgeError(too_large(TOO_DEEP)) from error
            # Every exporter writes the IR version first.
            if isinstance(error, TruncatedError) and head.startswith(b"\x08"):
                cause = f"It is truncated: {error}."
                raise _unreadable(file, "truncated", cause, "Download or export it again.") from error
            cause = f"It is not an ONNX model: {error}."
            raise _unreadable(file, "not-onnx", cause, "Choose a model exported to ONNX.") from error
    if not proto.HasField("graph"):
        cause = "It is not an ONNX model: it holds no graph." if file.size else "It is empty."
        raise _unreadable(file, "not-onnx", cause, "Download or export the model again.")
    if len(proto.graph.node) > MAX_NODES:
        raise OmforgeError(too_large(f"It has more than {MAX_NODES:,} nodes."))
    return proto


def _without_weights(stream: BinaryIO, size: int) -> bytes:
    pieces: list[bytes | wire.Payload] = wire.splice(stream, size, _reference)
    return b"".join(piece for piece in pieces if isinstance(piece, bytes))


def _reference(offset: int, length: int) -> list[bytes | wire.Payload]:
    fields = onnx.TensorProto(data_location=onnx.TensorProto.EXTERNAL)
    for key, value in (("location", IN_MODEL_FILE), ("offset", offset), ("length", length)):
        fields.external_data.add(key=key, value=str(value))
    return [fields.SerializeToString()]


def _checked(tensor: ir.TensorProtocol, files: WeightFiles) -> ir.TensorProtocol:
    dtype, shape = tensor.dtype, tensor.shape.numpy()
    if min(shape, default=0) < 0 or len(shape) > MAX_RANK or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise ValueError(f"The weight '{tensor.name}' has the shape {tensor.shape}")
    if isinstance(tensor, ir.ExternalTensor):
        stored = files.on_disk(tensor)
        return stored if stored.nbytes >= wire.LARGE_BYTES else ArrayTensor(stored.numpy(), dtype)
    try:
        if dtype == ir.DataType.STRING:
            tensor.numpy()  # raises unless the values fill the shape
            return tensor
        if len(data := tensor.tobytes()) != math.ceil(math.prod(shape) * dtype.itemsize):
            raise wrong_size(tensor, len(data))
        return ArrayTensor(tensor.numpy(), dtype, name=tensor.name)
    except AssertionError:  # how onnx-ir refuses
        raise ValueError(f"The weight '{tensor.name}' holds values of another type than its own") from None


def _attach_weights(graph: ir.Graph, files: WeightFiles) -> None:
    for value in graph.initializers.values():
        if value.const_value is not None:
            value.const_value = _checked(value.const_value, files)
    for node in graph:
        for attr in list(node.attributes.data.values()):
            if attr.type is ir.AttributeType.TENSOR and not attr.is_ref():
                node.attributes[attr.name] = ir.AttrTensor(attr.name, _checked(attr.value, files))
            elif attr.type is ir.AttributeType.TENSORS and not attr.is_ref():
                node.attributes[attr.name] = ir.AttrTensors(
                    attr.name, [_checked(t, files) for t in attr.value]
                )


def _densify(graph: onnx.GraphProto) -> None:
    """Neither onnx-ir nor atc reads sparse tensors."""
    found = list(_sparse_tensors(graph))
    if sum(abs(math.prod(sparse.dims)) for sparse, _ in found) > MAX_SPARSE_ELEMENTS:
        raise OmforgeError(too_large(f"Its sparse tensors have more than {MAX_SPARSE_ELEMENTS:,} elements."))
    for sparse, holder in found:
        if isinstance(holder, onnx.GraphProto):
            holder.initializer.append(_dense(sparse))
        else:
            holder.CopyFrom(onnx.helper.make_attribute("value", _dense(sparse)))


def _sparse_tensors(
    graph: onnx.GraphProto,
) -> Iterator[tuple[onnx.SparseTensorProto, onnx.GraphProto | onnx.AttributeProto]]:
    yield from ((sparse, graph) for sparse in graph.sparse_initializer)
    for attr in (attr for node in graph.node for attr in node.attribute):
        if attr.type == onnx.AttributeProto.GRAPH:
            yield from _sparse_tensors(attr.g)
        elif attr.name == "sparse_value":
            yield attr.sparse_tensor, attr


def _dense(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
    values, indices = (ir.serde.TensorProtoTensor(part).numpy() for part in (sparse.values, sparse.indices))
    dense = np.zeros(sparse.dims, values.dtype)
    dense.put(indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape), values)
    return onnx.numpy_helper.from_array(dense, sparse.values.name)


def _unreadable(file: StampedFile, code: str, cause: str, fix: str) -> OmforgeError:
    summary = f"{file.path.name} cannot be read as an ONNX model."
    return OmforgeError(Diagnostic(code=f"model.{code}", summary=summary, cause=cause, fix=fix))
