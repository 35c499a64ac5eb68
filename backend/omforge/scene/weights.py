"""Look into a weight. One that is on disk is read a chunk at a time, however large it is."""

import math
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

from omforge.model.summary import dtype_name
from omforge.model.tensors import Array, ComputedTensor, DiskTensor, byte_size
from omforge.scene.values import literal_text
from omforge.scratch import scratch_folder
from omforge.views.units import size_text
from omforge.views.weights import (
    PAGE_VALUES,
    PageRead,
    ReadPage,
    SaveWeight,
    Weighed,
    WeightId,
    WeightNote,
    WeightQuery,
    WeightReply,
)

# Like a page, a multiple of 8, so that both start on a whole byte of a packed type.
_CHUNK_VALUES = 1 << 18
_BINS = 64


class Computed:
    """Keeps the last weight that a rule derived, so that its pages and statistics take one computation."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[ComputedTensor, ir.TensorProtocol] | None = None

    def at_hand(self, tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if not isinstance(tensor, ComputedTensor):
            return tensor
        with self._lock:
            if self._last is None or self._last[0] is not tensor:
                self._last = None  # two may not fit
                self._last = (
                    tensor,
                    ir.Tensor(
                        np.ascontiguousarray(tensor.numpy()).reshape(tensor.shape.numpy()), tensor.dtype
                    ),
                )
            return self._last[1]


def answer_about(query: WeightQuery, name: str, tensor: ir.TensorProtocol) -> WeightReply:
    if isinstance(query, ReadPage):
        page = min(max(query.page, 0), max(tensor.size - 1, 0) // PAGE_VALUES)
        values = next(_chunks(tensor, page * PAGE_VALUES, PAGE_VALUES), ())
        texts = tuple(literal_text(value)[:200] for value in values)
        return PageRead(
            query.weight, name, dtype_name(tensor.dtype), tuple(tensor.shape.numpy()), page, texts
        )
    if isinstance(query, SaveWeight):
        try:
            kind = _save(tensor, query.path)
        except OSError as error:
            return WeightNote(query.weight, f"{query.path} cannot be written: {error.strerror}.", failed=True)
        return WeightNote(query.weight, f"Saved {query.path.name} as {kind.name}.")
    return _weigh(query.weight, tensor)


def _chunks(tensor: ir.TensorProtocol, start: int = 0, size: int = _CHUNK_VALUES) -> Iterator[Array]:
    """Flat runs of values, in a type that NumPy itself has and that holds them exactly."""
    whole = None if isinstance(tensor, DiskTensor) else tensor.numpy().reshape(-1)
    for at in range(start, tensor.size, size):
        if whole is not None:
            chunk = whole[at : at + size]
        elif isinstance(tensor, DiskTensor):
            offset, count = tensor.offset + at * tensor.dtype.bitwidth // 8, min(size, tensor.size - at)
            chunk = DiskTensor(tensor.file, offset, tensor.dtype, (count,)).numpy()
        if not chunk.dtype.type.__module__.startswith("numpy"):
            chunk = chunk.astype(np.int8 if tensor.dtype.is_integer() else np.float32)
        yield chunk


def _weigh(weight: WeightId, tensor: ir.TensorProtocol) -> Weighed:
    facts = {"Values": f"{tensor.size:,}", "Size": size_text(byte_size(tensor))}
    if tensor.dtype in (ir.DataType.STRING, ir.DataType.COMPLEX64, ir.DataType.COMPLEX128) or not tensor.size:
        return Weighed(weight, facts)
    lows, highs, count, zeros, total = [], [], 0, 0, 0.0
    with np.errstate(all="ignore"):
        for chunk in _finite_chunks(tensor):
            lows.append(chunk.min())
            highs.append(chunk.max())
            count, zeros = count + chunk.size, zeros + chunk.size - int(np.count_nonzero(chunk))
            total += float(chunk.sum(dtype=np.float64))
        facts["Zeros"] = f"{zeros:,} ({zeros / tensor.size:.1%})"
        if count < tensor.size:
            facts["NaN or infinite"] = f"{tensor.size - count:,}"
        if not count:
            return Weighed(weight, facts)
        low, high, mean = float(min(lows)), float(max(highs)), total / count
        squares, histogram = 0.0, np.zeros(_BINS, np.int64)
        for chunk in _finite_chunks(tensor):
            wide = chunk.astype(np.float64)
            squares += float(np.square(wide - mean).sum())
            # Halved, or the span of a float64 could overflow.
            shares = (wide / 2 - low / 2) / (high / 2 - low / 2 or 1)
            histogram += np.bincount(np.minimum(shares * _BINS, _BINS - 1).astype(np.intp), minlength=_BINS)
    facts |= {"Least": str(min(lows)), "Greatest": str(max(highs))}
    facts |= {"Mean": f"{mean:.6g}", "Deviation": f"{math.sqrt(squares / count):.6g}"}
    return Weighed(weight, facts, tuple(histogram.tolist()), (low, high))


def _finite_chunks(tensor: ir.TensorProtocol) -> Iterator[Array]:
    return (finite for chunk in _chunks(tensor) if (finite := chunk[np.isfinite(chunk)]).size)


def _save(tensor: ir.TensorProtocol, path: Path) -> np.dtype[Any]:
    """A file that is there already stays as it is unless the new one is whole."""
    with scratch_folder(".omforge-saving-", path.parent) as folder:
        draft = folder / "weight.npy"
        if isinstance(tensor, DiskTensor) and tensor.size:
            kind = next(_chunks(tensor, 0, 8)).dtype
            with draft.open("wb") as stream:
                header = {"descr": kind.str, "fortran_order": False, "shape": tensor.shape.numpy()}
                np.lib.format.write_array_header_1_0(stream, header)
                stream.writelines(chunk.tobytes() for chunk in _chunks(tensor))
        else:
            array = next(_chunks(tensor, 0, tensor.size or 1), np.empty(0, np.float32))
            array = array.astype(bytes) if tensor.dtype == ir.DataType.STRING else array
            kind = array.dtype
            np.save(draft, array.reshape(tensor.shape.numpy()), allow_pickle=False)
        draft.replace(path)
    return kind
