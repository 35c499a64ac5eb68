"""How far one tensor is from another, on a scale that suits both a probability and a pixel coordinate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omforge.accuracy.emulator.measure import is_float

# Attention masks add numbers at or below this. They say nothing about the size of the real values.
_MASK_LEVEL = -1e4
_DENORMAL = 1e-30


@dataclass(frozen=True)
class Deviation:
    """Each element's error, divided by its own magnitude plus the mean magnitude of its tensor.

    For a tensor that is not floating point, an element's error is 1 if it differs and 0 if not.
    """

    worst: float = 0.0
    mean: float = 0.0
    largest_difference: float = 0.0

    def within(self, tolerance: float, noise: "Deviation | None" = None, margin: float = 0.0) -> bool:
        """Noise excuses only its like: one element that flips by chance does not cover an error in all."""
        noise = noise or Deviation()
        return (
            self.worst <= tolerance + margin * noise.worst
            and self.mean <= tolerance + margin * noise.mean
            and np.isfinite(self.worst)
        )


def deviation(expected: NDArray[Any], actual: NDArray[Any], resolution: float = 0.0) -> Deviation:
    """Infinite if shapes differ, or a NaN or an infinity appears. Where NaN is expected, anything goes.

    A difference up to `resolution` is no error.
    """
    if expected.shape != actual.shape:
        return Deviation(np.inf, np.inf, np.inf)
    if np.array_equal(expected, actual):
        return Deviation()
    if expected.dtype.kind in "OUS" or actual.dtype.kind in "OUS":
        return Deviation(1.0, float(np.mean(expected != actual)), 1.0)
    with np.errstate(all="ignore"):
        working = np.result_type(expected, actual, np.float32)
        wanted, got = expected.astype(working, copy=False).ravel(), actual.astype(working, copy=False).ravel()
        difference = np.abs(wanted - got)
        if not is_float(expected):
            return Deviation(1.0, float(np.mean(expected != actual)), float(difference.max()))
        if not np.isfinite(difference).all():
            finite = np.isfinite(wanted)
            if np.any(np.where(finite, ~np.isfinite(got), (wanted != got) & ~np.isnan(wanted))):
                return Deviation(np.inf, np.inf, np.inf)
            wanted, difference = np.where(finite, wanted, 0), np.where(finite, difference, 0)
        magnitude = np.abs(wanted)
        ordinary = magnitude * (wanted > _MASK_LEVEL)
        typical = float(ordinary.sum(dtype=np.float64)) / max(1, int(np.count_nonzero(ordinary)))
        beyond = difference * (difference > resolution) if resolution else difference
        error = beyond / (magnitude + (typical + _DENORMAL))
        return Deviation(float(error.max()), float(error.mean()), float(difference.max()))
