"""The chip's layouts: how each pads a tensor, and how much memory that takes."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.registry import FRACTAL_Z, FRACTAL_Z_3D, NC1HWC0, ND, NDC1HWC0
from omforge.chips.socs import Chip
from omforge.model.summary import dtype_name
from omforge.views.plan import Sizes

NC1HWC0_C04, FRACTAL_Z_C04 = "NC1HWC0_C04", "FRACTAL_Z_C04"
BLOCK = 16

_RANKS = {
    **dict.fromkeys((NC1HWC0, NC1HWC0_C04, FRACTAL_Z, FRACTAL_Z_C04), (3, 4)),
    **dict.fromkeys((NDC1HWC0, FRACTAL_Z_3D, "NDHWC"), (5,)),
    "NHWC": (4,),
}


class Layout(NamedTuple):
    """`c0` is the length of the innermost block, and 0 if there is none. Only filters have `groups`."""

    format: str
    c0: int = 0
    groups: int = 1

    def shown(self, rank: int | None) -> str:
        if self.format == ND:
            return {4: "NCHW", 5: "NCDHW"}.get(rank or 0, ND)
        return self.format if self.groups == 1 else f"{self.format}:{self.groups}"


PLAIN = Layout(ND)


class Image(NamedTuple):
    """What AIPP reads. `shape` gives its bytes, from the shape of the tensor that it becomes."""

    static: bool
    shape: Callable[[Sizes], Sizes]


def is_blocked(format_: str) -> bool:
    return format_.startswith("FRACTAL") or "C0" in format_


def layout_of(chip: Chip, format_: str, rank: int | None, dtype: str, on_cube: bool, groups: int) -> Layout:
    """Plain where the rank does not suit the format. One spatial axis is blocked as an image one row high."""
    if not (rank is None or (rank in _RANKS[format_] if format_ in _RANKS else rank > 0)):
        return PLAIN
    if not is_blocked(format_):
        return Layout(format_)
    return Layout(format_, block_length(dtype, chip, on_cube), groups)


def block_length(dtype: str, chip: Chip, on_cube: bool = False) -> int:
    bits = bit_width(dtype)
    if bits == 32 and (chip.family == "950" or (on_cube and chip.float32_cube and dtype == "float32")):
        return 8
    return 256 // bits if bits and bits < 16 else BLOCK


@cache
def dtypes_by_name() -> dict[str, ir.DataType]:
    return {dtype_name(dtype): dtype for dtype in ir.DataType if dtype != ir.DataType.UNDEFINED}


@cache
def bit_width(dtype: str) -> int | None:
    known = dtypes_by_name().get(dtype)
    return None if known in (None, ir.DataType.STRING) else known and known.bitwidth


@lru_cache(maxsize=4096)
def padded_shape(shape: Sizes, layout: Layout) -> Sizes:
    format_, c0, groups = layout
    if format_ in ("NHWC", "NDHWC"):
        return (shape[0], *shape[2:], shape[1])
    if not c0 or not shape:
        return shape
    if format_ in _RANKS and len(shape) == 3:
        shape = (*shape[:2], 1, shape[2])
    if format_ in (NC1HWC0, NC1HWC0_C04):
        return (shape[0], _blocks(shape[1], c0), *shape[2:], c0)
    if format_ == NDC1HWC0:
        return (shape[0], shape[2], _blocks(shape[1], c0), *shape[3:], c0)
    if format_ in (FRACTAL_Z, FRACTAL_Z_3D, FRACTAL_Z_C04):
        sizes = [size for size in shape if size]
        return (
            _filter_shape(sizes, format_, c0, groups) if len(sizes) == len(shape) else (None, None, BLOCK, c0)
        )
    # This is FRACTAL_NZ. Recurrent weights have layouts of their own, which pad about the same.
    *outer, rows, columns = shape if len(shape) > 1 else (1, *shape)
    return (*outer, _blocks(columns, c0), _blocks(rows, BLOCK), BLOCK, c0)


def _filter_shape(shape: list[int], format_: str, c0: int, groups: int) -> Sizes:
    outputs, inputs, *window = shape
    if format_ == FRACTAL_Z_C04:
        return (_blocks(4 * math.prod(window), c0), _blocks(outputs, BLOCK), BLOCK, c0)
    # Several groups share one block along its diagonal.
    per_group = max(outputs // groups, 1)
    sharing = min(math.lcm(math.lcm(inputs, c0) // inputs, math.lcm(per_group, BLOCK) // per_group), groups)
    rows = math.ceil(groups / sharing) * math.ceil(sharing * inputs / c0) * math.prod(window)
    return (rows, _blocks(sharing * per_group, BLOCK), BLOCK, c0)


def _blocks(size: int | None, length: int) -> int | None:
    return None if size is None else -(-size // length)


def rounded_up(size: int, unit: int = BLOCK) -> int:
    return -(-size // unit) * unit


def element_count(shape: Sizes | None) -> int | None:
    return None if shape is None or None in shape else math.prod(shape)  # type: ignore[arg-type]


def byte_count(shape: Sizes | None, dtype: str) -> int | None:
    count, bits = element_count(shape), bit_width(dtype)
    return None if count is None or bits is None else -(-count * bits // 8)
