"""Write a model, streaming its weights from wherever they are."""

import io
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnx_ir as ir
from xxhash import xxh3_128

from omforge.memory import reuse_large_blocks
from omforge.model import wire
from omforge.model.serialise import to_proto
from omforge.model.tensors import Array, ComputedTensor, data_chunks, tensor_of
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress
from omforge.wire_fields import field_header

MAX_FILE_BYTES = 2**31 - 1  # protobuf's limit, and atc's
_PAGE_BYTES = 4096
_BYTES_AHEAD = 24 << 20
_Piece = bytes | ir.TensorProtocol


class Location(NamedTuple):
    file: str
    offset: int


def weightless_proto(model: ir.Model, locate: Callable[[ir.TensorProtocol], Location]) -> onnx.ModelProto:
    """The model with each large tensor as external data, at the place that `locate` gives."""

    def refer(proto: onnx.TensorProto, tensor: ir.TensorProtocol) -> None:
        file, offset = locate(tensor)
        proto.data_location = onnx.TensorProto.EXTERNAL
        for key, value in (("location", file), ("offset", offset), ("length", tensor.nbytes)):
            proto.external_data.add(key=key, value=str(value))

    return to_proto(model, refer)


def write_model(model: ir.Model, path: Path, progress: Progress = ignore_progress) -> dict[Path, str]:
    """Write one file or, if that would be too large, the model and a data file. Returns the XXH3 of each."""
    pieces = _embedded(model)
    if wire.total_size(pieces) <= MAX_FILE_BYTES:
        return {path: _stream(pieces, path, progress)}

    data_path = path.with_name(f"{path.name}.data")
    data: list[_Piece] = []
    end = 0

    def append(tensor: ir.TensorProtocol) -> Location:
        nonlocal end
        padding = bytes(-end % _PAGE_BYTES)
        data.extend((padding, tensor))
        end += len(padding) + tensor.nbytes
        return Location(data_path.name, end - tensor.nbytes)

    graph = weightless_proto(model, append).SerializeToString()
    return {path: _stream([graph], path, ignore_progress), data_path: _stream(data, data_path, progress)}


def _embedded(model: ir.Model) -> list[_Piece]:
    tensors: list[ir.TensorProtocol] = []

    def hold_place(proto: onnx.TensorProto, tensor: ir.TensorProtocol) -> None:
        proto.raw_data = len(tensors).to_bytes(wire.LARGE_BYTES, "little")
        tensors.append(tensor)

    skeleton = to_proto(model, hold_place).SerializeToString()

    def fill_place(offset: int, length: int) -> list[_Piece]:
        tensor = tensors[int.from_bytes(skeleton[offset : offset + length], "little")]
        return [field_header(wire.RAW_DATA, tensor.nbytes), tensor]

    return wire.splice(io.BytesIO(skeleton), len(skeleton), fill_place)


def _stream(pieces: list[_Piece], path: Path, progress: Progress) -> str:
    total, done, digest = wire.total_size(pieces), 0, xxh3_128()
    with path.open("wb") as file, ThreadPoolExecutor(1) as pool:
        for piece in _computed_ahead(pieces, pool):
            for chunk in [piece] if isinstance(piece, bytes) else data_chunks(piece):
                done += file.write(chunk)
                digest.update(chunk)
                progress(ProgressEvent(Stage.WRITE, done >> 20, total >> 20, "MB of the model"))
    return digest.hexdigest()


def _computed_ahead(pieces: list[_Piece], pool: ThreadPoolExecutor) -> Iterator[_Piece]:
    """Another thread works out the next few derived weights, about as fast as this one writes them."""
    waiting = deque(piece for piece in pieces if isinstance(piece, ComputedTensor))
    if waiting:
        reuse_large_blocks()
    started: deque[Future[Array]] = deque()
    room = _BYTES_AHEAD
    for piece in pieces:
        while waiting and (waiting[0].nbytes <= room or (not started and waiting[0] is piece)):
            room -= waiting[0].nbytes
            started.append(pool.submit(_in_order, waiting.popleft()))
        if isinstance(piece, ComputedTensor):
            yield tensor_of(started.popleft().result(), piece.dtype)
            room += piece.nbytes
        else:
            yield piece


def _in_order(tensor: ComputedTensor) -> Array:
    return np.ascontiguousarray(tensor.numpy())
