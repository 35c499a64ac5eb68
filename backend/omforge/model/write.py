"""Write a model, streaming its weights from wherever they are."""

import io
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import onnx
import onnx_ir as ir

from omforge.model import wire
from omforge.model.serialise import to_proto
from omforge.model.tensors import data_chunks
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress
from omforge.wire_fields import field_header

MAX_FILE_BYTES = 2**31 - 1  # protobuf's limit, and atc's
_PAGE_BYTES = 4096
_CHUNKS_AHEAD = 12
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


def write_model(model: ir.Model, path: Path, progress: Progress = ignore_progress) -> list[Path]:
    """Write one file or, where that would be too large, the model and a data file. Returns them."""
    pieces = _embedded(model)
    if wire.total_size(pieces) <= MAX_FILE_BYTES:
        _stream(pieces, path, progress)
        return [path]

    data_path = path.with_name(f"{path.name}.data")
    data: list[_Piece] = []
    end = 0

    def append(tensor: ir.TensorProtocol) -> Location:
        nonlocal end
        padding = bytes(-end % _PAGE_BYTES)
        data.extend((padding, tensor))
        end += len(padding) + tensor.nbytes
        return Location(data_path.name, end - tensor.nbytes)

    proto = weightless_proto(model, append)
    _stream(data, data_path, progress)
    path.write_bytes(proto.SerializeToString())
    return [path, data_path]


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


def _stream(pieces: list[_Piece], path: Path, progress: Progress) -> None:
    """A second thread reads and computes the next few chunks while this one writes."""
    chunks = (
        chunk for piece in pieces for chunk in ([piece] if isinstance(piece, bytes) else data_chunks(piece))
    )
    total, done = wire.total_size(pieces), 0
    with closing(chunks), path.open("wb") as file, ThreadPoolExecutor(1) as reader:
        ahead = deque(reader.submit(next, chunks, None) for _ in range(_CHUNKS_AHEAD))
        while (chunk := ahead.popleft().result()) is not None:
            ahead.append(reader.submit(next, chunks, None))
            done += file.write(chunk)
            progress(ProgressEvent(Stage.WRITE, done >> 20, total >> 20, "MB of the model"))
