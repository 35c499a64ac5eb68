"""What is known about one tensor. None always means unknown."""

import math
from functools import cache
from typing import cast

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import Dim, Shape, Sym
from omforge.model.tensors import Array

SMALL_ELEMENTS = 1024  # constants up to this size are kept in memory and worked out at once
TRACKED_ELEMENTS = 64  # integer tensors up to this size are followed element by element

Bounds = tuple[float, float]


class Facts:
    """`elements` holds a formula for each element of a small integer tensor that is not constant.

    `container` is the serialised type of a sequence, map or optional, which has no `dtype`.
    """

    __slots__ = ("_array", "bounds", "container", "dtype", "elements", "shape", "tensor")

    def __init__(
        self, dtype: ir.DataType | None = None, shape: Shape | None = None, container: bytes | None = None
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.container = container
        self.tensor: ir.TensorProtocol | None = None
        self.elements: Array | None = None
        self.bounds: Bounds | None = None
        self._array: Array | None = None

    @classmethod
    def of_tensor(cls, tensor: ir.TensorProtocol) -> "Facts":
        facts = cls(tensor.dtype, tuple(tensor.shape.numpy()))
        facts.tensor = tensor
        return facts

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        if self.shape is None or Sym in map(type, self.shape):
            return None
        return cast(tuple[int, ...], self.shape)

    @property
    def size(self) -> int | None:
        shape = self.static_shape
        return None if shape is None else math.prod(shape)

    @property
    def array(self) -> Array | None:
        """The value of a small constant. A large one is read with `tensor.numpy()`."""
        if self._array is None and self.tensor is not None and (self.size or 0) <= SMALL_ELEMENTS:
            self._array = self.tensor.numpy()
        return self._array

    @property
    def ints(self) -> tuple[int, ...] | None:
        """The elements of a small integer constant."""
        array = self.array
        return tuple(array.ravel().tolist()) if array is not None and array.dtype.kind in "iub" else None

    @property
    def dims(self) -> tuple[Dim, ...] | None:
        """The elements of a small integer tensor, as numbers or formulas."""
        return self.ints if self.elements is None else tuple(self.elements.ravel().tolist())

    @property
    def uniform(self) -> float | None:
        """The one number that fills a small constant."""
        array = self.array
        if array is None or not array.size or array.dtype.kind not in "iubf":
            return None
        first = array.flat[0]
        return first.item() if array.size == 1 or np.all(array == first) else None


def is_integer(dtype: ir.DataType | None) -> bool:
    return dtype is not None and dtype.is_integer()


def is_float(dtype: ir.DataType | None) -> bool:
    return dtype is not None and dtype.is_floating_point()


@cache
def dtype_bounds(dtype: ir.DataType | None) -> Bounds:
    if dtype == ir.DataType.BOOL:
        return (0, 1)
    if dtype is not None and dtype.is_integer():
        return (int(dtype.min), int(dtype.max))
    return (-math.inf, math.inf)


def fits(bounds: Bounds, dtype: ir.DataType | None) -> bool:
    least, most = dtype_bounds(dtype)
    return least <= bounds[0] and bounds[1] <= most
