"""Rounds as the chip does. Values stay in the model's own type, so no runtime can widen them again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from omforge.accuracy.emulator.measure import FLOAT16_MAX, holds_indices
from omforge.accuracy.emulator.program import Array, Events, Format, Precision

_FLOAT32_MAX = float(np.finfo(np.float32).max)
LARGEST = {
    Format.FLOAT16: FLOAT16_MAX,
    Format.BFLOAT16: (2 - 2.0**-7) * 2.0**127,
    Format.FLOAT32: _FLOAT32_MAX,
    Format.FLOAT16_DIGITS: _FLOAT32_MAX,
}
_DROPPED_BITS = 13
_SMALL_CONSTANT = 16
_WORTH_A_CALL = 1024  # NumPy rounds fewer elements than this before onnxruntime has begun


class Rounder:
    """`cast` takes float32 to a 16-bit format and back, which NumPy does ten times more slowly."""

    def __init__(self, precision: Precision, cast: Callable[[Format, Array], Array]) -> None:
        self._precision = precision
        self._cast = cast

    def round(self, array: Array, to: Format, events: Events | None, *, weight: bool = False) -> Array:
        rounded = self._nearest(array, to)
        if events is not None and rounded is not array:
            _count_losses(array, rounded, events, weight)
        flat = rounded.ravel()
        if math.isfinite(flat.dot(flat)):
            return rounded
        if events is not None:
            events.overflow += _count(np.isinf(rounded) & np.isfinite(array))
            events.nan += _count(np.isnan(rounded))
        largest = min(LARGEST[to], float(np.finfo(array.dtype).max))
        if self._precision.saturates:
            return np.asarray(np.nan_to_num(rounded, nan=0.0, posinf=largest, neginf=-largest))
        if weight and self._precision.clips_weights and rounded is not array:
            return np.asarray(np.clip(rounded, -largest, largest))
        return rounded

    def _nearest(self, array: Array, to: Format) -> Array:
        if array.dtype == np.float16 and to is not Format.BFLOAT16:
            return array
        rounded = array.astype(np.float32, copy=False)
        if to is Format.FLOAT16_DIGITS:
            bits = rounded.ravel().view(np.uint32) + (1 << _DROPPED_BITS - 1)
            rounded = (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32).reshape(array.shape)
        elif to is Format.FLOAT16 and array.size < _WORTH_A_CALL:
            rounded = rounded.astype(np.float16)
        elif to is not Format.FLOAT32:
            rounded = self._cast(to, rounded)
        return rounded.astype(array.dtype, copy=False)


def _count_losses(array: Array, rounded: Array, events: Events, weight: bool) -> None:
    if lost := _count(rounded == 0):
        lost -= _count(array == 0)
        events.underflow += lost
        if weight and (array.size <= _SMALL_CONSTANT or 2 * lost > array.size):
            events.flushed += lost
    if holds_indices(array):
        events.blurred += _count(rounded != array)


def _count(flags: Any) -> int:
    return int(np.count_nonzero(flags))
