"""The constants of a graph under rewriting: each one once, and a limit on how much they may grow."""

from collections.abc import Collection, Iterable

import onnx_ir as ir

from omforge.model.graphs import UniqueNames
from omforge.model.tensors import DiskTensor, byte_size, data_chunks
from omforge.model.wire import LARGE_BYTES
from omforge.plan.memo import memo

MERGE_WEIGHTS = "merge-duplicate-weights"
FREE_BYTES = 1024  # a constant this small costs about what the nodes that computed it did
GROWTH_BYTES = 64 * 1024
GROWTH_SHARE = 0.01


class ConstantPool:
    """Constants belong to no graph until the model is finished, so that any subgraph can read them."""

    def __init__(self, names: UniqueNames, weight_bytes: int, *, merge_weights: bool) -> None:
        self.merged_weights = 0
        self._merge_weights = merge_weights
        self._stored: dict[object, list[ir.Value]] = {}
        self.folded: dict[object, list[ir.Value | None]] = {}  # so that twins share one large result
        self._names = names
        self._key = memo(_key)
        self._small: dict[object, ir.Value] = {}
        self._room = GROWTH_BYTES + int(GROWTH_SHARE * weight_bytes)
        self._spent: dict[ir.Value, int] = {}

    def get(self, tensor: ir.TensorProtocol, name: str, *, claimed: bool = False) -> ir.Value:
        """`claimed` says that `name` is the caller's to give, and need not be made unique."""
        key = self._key(tensor)
        if key in self._small:
            return self._small[key]
        alike = self._alike(tensor) if key is None else []
        for other in alike:
            if other.const_value is tensor:
                return other
            if _same_data(tensor, other.const_value):
                self.merged_weights += 1
                self._room += tensor.nbytes  # so that a rule may still give each reader its own again
                return other
        value = ir.Value(name=name if claimed else self._names.claim(name), const_value=tensor)
        alike.append(value)
        if key is not None:
            self._small[key] = value
        return value

    def holds(self, tensor: ir.TensorProtocol) -> bool:
        return self._key(tensor) in self._small

    def has_room(self, size: int, freed: Iterable[ir.Value] = ()) -> bool:
        """`freed` are constants that all their readers will give up; each reader may spend an equal share."""
        return size <= FREE_BYTES or size <= self._room + sum(map(self._share, freed))

    def book(self, size: int, freed: Collection[ir.Value] = ()) -> bool:
        """Take room for a new constant of `size` bytes, if there is any."""
        if not self.has_room(size, freed):
            return False
        size = size if size > FREE_BYTES else 0
        for value in freed:
            # With its last reader a constant leaves the file, and gives back what that reader did not use.
            last = len(value.consumers()) == 1 and not value.is_graph_output()
            spent = self._share(value) if last else min(self._share(value), size)
            self._spent[value] = self._spent.get(value, 0) + spent
            size -= spent
        self._room -= size
        return True

    def _alike(self, tensor: ir.TensorProtocol) -> list[ir.Value]:
        """The weights on disk that start as this one does."""
        if not (self._merge_weights and isinstance(tensor, DiskTensor)):
            return []
        return self._stored.setdefault(
            (tensor.dtype, tensor.shape.dims, next(tensor.chunks(LARGE_BYTES))), []
        )

    def _share(self, value: ir.Value) -> int:
        size = 0 if value.const_value is None else byte_size(value.const_value)
        return (size - self._spent.get(value, 0)) // max(len(value.consumers()), 1)


def _same_data(one: ir.TensorProtocol, other: ir.TensorProtocol | None) -> bool:
    return other is not None and all(
        a == b for a, b in zip(data_chunks(one), data_chunks(other), strict=True)
    )


def _key(tensor: ir.TensorProtocol) -> object:
    if tensor.dtype == ir.DataType.STRING or tensor.nbytes >= LARGE_BYTES:
        return None
    return (tensor.dtype, tensor.shape.dims, tensor.numpy().tobytes())
