"""Seeded inputs that are valid for the model."""

import math
import zlib
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from omforge.accuracy.input_roles import Role, Use, use_of
from omforge.model.graphs import name_of
from omforge.model.run import Arrays, RunError
from omforge.model.summary import real_inputs

Shapes = Mapping[str, tuple[int, ...]]
_WHOLE_ROLES = {Role.INDEX, Role.POSITION}


class Style(Enum):
    """In the order in which they are tried, until the model accepts one and gives numbers."""

    TYPICAL = auto()
    GENTLE = auto()  # floats between 0.1 and 0.9, integers 0 or 1
    POSITIVE = auto()  # floats between 1 and 2, integers 1


def dtype_of(value: ir.Value) -> np.dtype[Any]:
    return (value.dtype or ir.DataType.FLOAT).numpy()


def require_plain_types(feeds: Arrays) -> None:
    for name, array in feeds.items():
        if array.dtype.isbuiltin != 1:
            raise RunError(f"onnxruntime cannot be handed the input '{name}', which is {array.dtype}")


class InputSampler:
    """The reference says what each input is for. The prepared model, with its shapes, fills the gaps."""

    def __init__(self, reference: ir.Model, prepared: ir.Model, ranges: Mapping[str, tuple[float, float]]):
        self._ranges = ranges
        self._dtypes = {name_of(value): dtype_of(value) for value in real_inputs(reference.graph)}
        self._uses = {name_of(value): use_of(value) for value in real_inputs(reference.graph)}
        for value in real_inputs(prepared.graph):
            known = self._uses.get(name_of(value))
            if known and known.high in (None, -1) and (better := use_of(value)).role is not Role.DATA:
                self._uses[name_of(value)] = better

    def byte_size(self, shapes: Shapes) -> int:
        return sum(math.prod(shapes[name]) * dtype.itemsize for name, dtype in self._dtypes.items())

    def has_switch(self, shapes: Shapes) -> bool:
        """Whether an input is a single flag, which even draws set and odd draws clear."""
        return any(dtype.kind == "b" and math.prod(shapes[name]) == 1 for name, dtype in self._dtypes.items())

    def sample(self, shapes: Shapes, style: Style = Style.TYPICAL, draw: int = 0) -> Arrays:
        feeds = {}
        for name, dtype in self._dtypes.items():
            rng = np.random.default_rng([zlib.crc32(name.encode()), draw])
            values = self._by_role(name, shapes, style, draw, rng)
            if name in self._ranges and dtype.kind != "O":
                values = self._within_range(name, np.broadcast_to(values, shapes[name]), rng)
            feeds[name] = np.array(np.broadcast_to(values, shapes[name]), dtype, order="C")
        return feeds

    def _by_role(self, name: str, shapes: Shapes, style: Style, draw: int, rng: np.random.Generator) -> Any:
        use, dtype, shape = self._uses[name], self._dtypes[name], shapes[name]
        if dtype.kind == "O":
            return rng.choice(["a", "b", "the", "42"], shape)
        if dtype.kind == "b" and math.prod(shape) == 1:
            return draw % 2 == 0
        if dtype.kind == "b" and use.role is not Role.MASK:
            return rng.random(shape) < 0.5
        if use.role in (Role.DATA, Role.POSITIVE, Role.COUNT) or style is Style.POSITIVE:
            return _plain(use, dtype, shape, style, draw, rng)
        if use.role is Role.INDEX:
            high = use.low + 1 if use.high is None or style is Style.GENTLE else use.high
            return _spanning(
                use.low, max(use.low, high if use.high is None else min(high, use.high)), shape, rng
            )
        values = self._structured(name, shapes, style, draw)
        return values if use.role is Role.TARGET_SHAPE else np.clip(values, use.low, use.high)

    def _structured(self, name: str, shapes: Shapes, style: Style, draw: int) -> Any:
        use, shape = self._uses[name], shapes[name]
        count, last = math.prod(shape), shape[-1] if shape else 1
        others = [
            shapes[other] for other, its in self._uses.items() if other != name and its.role is not use.role
        ]
        match use.role:
            case Role.MASK if style is Style.TYPICAL:
                # Every row ends in padding, and no two neighbours in the same amount.
                kept = last - last // 4 - (np.arange(count // max(last, 1)) + draw) % max(1, last // 2)
                return (np.arange(last) < kept[:, None]).reshape(shape)
            case Role.POSITION:
                return (np.arange(last) + draw).reshape(shape[-1:])
            case Role.LENGTH:
                # The first is full, as models often size their masks by the longest.
                longest = self._sequence_length(others, count, style)
                return (longest - np.arange(count) % max(1, longest // 2)).reshape(shape)
            case Role.IMAGE_SIZE:
                image = next((other[-2:] for other in others if len(other) == 4), (2, 2))
                return np.resize([*image, 1] if last == 3 else image, shape)
            case Role.TARGET_SHAPE:
                return np.resize([1] * (count - 1) + [use.high], shape)
            case Role.ZOOM:  # batch and channels stay as they are
                return np.resize([1, 1] * (count > 2) + [2] * count, shape)
            case Role.SAMPLE_RATE:
                return 16000
        return 1

    def _sequence_length(self, others: list[tuple[int, ...]], batch: int, style: Style) -> int:
        """The length of the sequences that this input measures, which are batch first or batch second."""
        for shape in sorted(others, key=math.prod, reverse=True):
            if len(shape) > 1 and batch in shape[:2]:
                rest = shape[1:] if shape[0] == batch else shape[:1]
                return rest[0] if style is Style.TYPICAL else min(rest)
        return 1

    def _within_range(self, name: str, values: NDArray[Any], rng: np.random.Generator) -> Any:
        use, dtype = self._uses[name], self._dtypes[name]
        low, high = self._ranges[name]
        if use.role not in (Role.DATA, Role.INDEX, Role.POSITIVE, Role.COUNT):
            return np.clip(values, low, high)
        if dtype.kind == "f" and use.role not in _WHOLE_ROLES:
            limit = float(np.finfo(dtype).max) / 2
            if max(-low, high) > limit:
                return np.clip(values, max(low, -limit), min(high, limit))
            return rng.uniform(low, high, values.shape)
        if use.high is not None and low <= use.high:
            high = min(high, use.high)
        limits = np.iinfo(dtype if dtype.kind in "iu" else np.int32)
        first, last = math.ceil(max(low, limits.min)), math.floor(min(high, limits.max, 2**62))
        return _spanning(first, max(first, last), values.shape, rng)


def _plain(
    use: Use, dtype: np.dtype[Any], shape: tuple[int, ...], style: Style, draw: int, rng: np.random.Generator
) -> Any:
    if dtype.kind in "iub" or use.role not in (Role.DATA, Role.POSITIVE):
        if style is Style.POSITIVE:
            return 1
        low, high = (0, 9) if use.role is Role.DATA else (2, 4)
        if style is Style.GENTLE:
            low, high = (0, 1) if use.role is Role.DATA else (1, 2)
        elif dtype.itemsize == 1 and use.role is Role.DATA:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return rng.integers(low, high, shape, endpoint=True)
    if style is Style.POSITIVE:
        return rng.uniform(1, 2, shape)
    if style is Style.GENTLE:
        return rng.uniform(0.1, 0.9, shape)
    if use.role is Role.POSITIVE:
        return rng.uniform(0.6, 1.2, shape)
    # Later draws are there to move an output that the first ones did not, so they shift and spread.
    spread = 4.0 ** max(0, draw - 1)
    return rng.standard_normal(shape, np.float32) * spread + (spread - 1) * (-1) ** draw


def _spanning(low: int, high: int, shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[Any]:
    """Whole numbers, among them both ends where there is room, since that is where a narrowed type breaks."""
    values = np.asarray(rng.integers(low, high, shape, endpoint=True))
    if values.size > 3:
        values.flat[:2] = high, low
    if values.size > 15:
        # A vocabulary starts with its markers, such as the end of a text, which give the largest numbers.
        values.flat[2:5] = np.minimum(low + np.arange(1, 4), high)
    return values
