"""Tensors in memory, on disk or derived. No map or handle outlives a call: people overwrite open files."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import numpy.typing as npt
import onnx
import onnx_ir as ir

from omforge.diagnostics import Diagnostic, OmforgeError

Array = npt.NDArray[Any]
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class StampedFile:
    """A file, with its identity, size and time as they were when it was first seen."""

    path: Path
    size: int
    identity: tuple[int, int]

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(path, status.st_size, (status.st_ino, status.st_mtime_ns))

    def changed(self) -> bool:
        try:
            return self != self.of(self.path)
        except OSError:
            return True

    def require_unchanged(self) -> None:
        if self.changed():
            raise OmforgeError(
                Diagnostic(
                    code="model.changed",
                    summary=f"{self.path.name} changed while it was being read.",
                    cause="Another program wrote, moved or removed it.",
                    fix="Wait until that program has finished, then try again.",
                )
            )


class _Measured:
    """onnx-ir works these out afresh at every look, and the rules look often."""

    dtype: Any
    shape: Any

    @cached_property
    def size(self) -> int:
        return int(math.prod(self.shape.dims))

    @cached_property
    def nbytes(self) -> int:
        return math.ceil(float(self.dtype.itemsize) * self.size)


class ArrayTensor(_Measured, ir.Tensor[Array]):
    """A tensor that is in memory."""


class DeferredTensor(_Measured, ir.LazyTensor):
    """A tensor that is read or computed each time that it is asked for, and never kept."""

    def __init__(self, load: Callable[[], ir.TensorProtocol], dtype: ir.DataType, shape: tuple[int, ...]):
        super().__init__(load, dtype, ir.Shape(shape, frozen=True))


class DiskTensor(DeferredTensor):
    def __init__(self, file: StampedFile, offset: int, dtype: ir.DataType, shape: tuple[int, ...]) -> None:
        super().__init__(self._load, dtype, shape)
        self.file = file
        self.offset = offset

    @property
    def path(self) -> Path:
        return self.file.path

    def reshaped(self, shape: tuple[int, ...]) -> "DiskTensor":
        return DiskTensor(self.file, self.offset, self.dtype, shape)

    def chunks(self, size: int = CHUNK_BYTES) -> Iterator[bytes]:
        self.file.require_unchanged()
        total = self.nbytes
        with self.path.open("rb") as stream:
            stream.seek(self.offset)
            for done in range(0, total, size):
                chunk = stream.read(min(size, total - done))
                self.file.require_unchanged()
                yield chunk

    def _load(self) -> ir.TensorProtocol:
        self.file.require_unchanged()
        # An array gets huge pages, which bytes do not.
        data = np.fromfile(self.path, np.uint8, self.nbytes, offset=self.offset)
        self.file.require_unchanged()
        shape = self.shape.numpy()
        if self.dtype.bitwidth < 8:
            packed = onnx.TensorProto(data_type=self.dtype.value, dims=shape, raw_data=data.tobytes())
            return ir.serde.deserialize_tensor(packed)
        return ArrayTensor(data.view(self.dtype.numpy()).reshape(shape), self.dtype)


class ComputedTensor(DeferredTensor):
    """A weight that a rule derived from others. `steps` counts the computations that one evaluation takes."""

    rearranged: ir.TensorProtocol | None = None  # a tensor with the same numbers in another order

    def __init__(
        self,
        compute: Callable[[], Array],
        dtype: ir.DataType,
        shape: tuple[int, ...],
        sources: Iterable[ir.TensorProtocol] = (),
    ) -> None:
        super().__init__(lambda: tensor_of(compute(), dtype), dtype, shape)
        self.steps: int = 1 + sum(source.steps for source in sources if isinstance(source, ComputedTensor))


def tensor_of(array: Array, dtype: ir.DataType) -> ir.TensorProtocol:
    return ArrayTensor(np.asarray(array, dtype.numpy()), dtype)


def numbers_in(tensor: ir.TensorProtocol) -> Array:
    """Its elements in any order, which spares a transposition."""
    while isinstance(tensor, ComputedTensor) and tensor.rearranged is not None:
        tensor = tensor.rearranged
    return tensor.numpy()


def data_chunks(tensor: ir.TensorProtocol) -> Iterator[bytes | memoryview]:
    """The tensor's bytes as ONNX stores them, with as little copying as its kind allows."""
    if isinstance(tensor, DiskTensor):
        yield from tensor.chunks()
    elif tensor.dtype.bitwidth < 8:
        yield tensor.tobytes()
    else:
        data = np.ascontiguousarray(tensor.numpy()).reshape(-1).view(np.uint8).data
        yield from (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))


def byte_size(tensor: ir.TensorProtocol) -> int:
    if tensor.dtype == ir.DataType.STRING:
        return sum(map(len, tensor.numpy().flat))
    return tensor.nbytes


def held_by(node: ir.Node) -> ir.TensorProtocol | None:
    """The tensor, if this is a Constant node."""
    if node.op_type != "Constant" or node.domain or len(node.attributes) != 1:
        return None
    [attr] = node.attributes.values()
    return None if attr.name == "sparse_value" else constant_tensor(attr)


def constant_tensor(attr: ir.Attr) -> ir.TensorProtocol:
    """What a Constant node with this attribute holds."""
    if attr.type is ir.AttributeType.TENSOR:
        return cast(ir.TensorProtocol, attr.value)
    if attr.name.startswith("value_string"):
        texts = np.array(attr.value, object)
        encoded = [text if isinstance(text, bytes) else text.encode() for text in texts.flat]
        return ir.StringTensor(encoded, shape=ir.Shape(texts.shape))
    return ArrayTensor(np.array(attr.value, np.int64 if attr.name.startswith("value_int") else np.float32))
