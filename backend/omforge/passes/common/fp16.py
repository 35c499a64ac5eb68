"""The range of fp16, in which the chip holds weights."""

import numpy as np

from omforge.model.tensors import Array

FP16_MAX = 65504.0
FP16_MIN_NORMAL = 2.0**-14


def within_fp16(magnitudes: Array, before: Array | None = None) -> bool:
    """Nothing overflows, and a tensor that was in range has not sunk out of it as a whole."""
    peak = np.abs(magnitudes).max(initial=0)
    sunk = before is not None and 0 < peak < FP16_MIN_NORMAL <= np.abs(before).max(initial=0)
    return bool(peak <= FP16_MAX and not sunk)
