"""Decisions that the slightest noise would flip.

Two scores that are all but equal may swap places on any other processor too. Were the flip followed, all that
comes after it would differ, and hide real faults. So a near tie is settled as in the exact run.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from omforge.accuracy.emulator.measure import is_float, is_whole, without_masks
from omforge.accuracy.emulator.program import Array

_NOISE_SHARE_OF_SPREAD = 0.1


@np.errstate(all="ignore")
def settled_step(exact_input: Array, read: Array, exact: Array, got: Array) -> Array:
    """For Floor and its like. A number that was meant to be whole, as an index or a size is, is no tie."""
    if exact.shape != got.shape or not (flipped := exact != got).any():
        return got
    meant = exact_input[flipped]
    if 2 * np.count_nonzero(np.isclose(meant, np.rint(meant), rtol=3e-7, atol=0)) > meant.size:
        return got
    settled = flipped & (np.abs(read - exact_input) < 0.5)
    return np.where(settled, exact, got) if settled.any() else got


def decide_apart(exact: Sequence[Array], got: Sequence[Array]) -> bool:
    """Where a node gives indices and values, as TopK does, the indices are its decision."""
    pairs = list(zip(exact, got, strict=True))
    return not all(np.array_equal(*pair) for pair in [p for p in pairs if not is_float(p[0])] or pairs)


def is_near_tie(exact_inputs: Sequence[Any], read: Sequence[Any]) -> bool:
    """For ArgMax and its like: whether what it read differs by mere noise."""
    return all(
        _is_noise(exact, got) if is_float(exact) else np.array_equal(exact, got)
        for exact, got in zip(exact_inputs, read, strict=True)
    )


@np.errstate(all="ignore")
def _is_noise(exact: Array, got: Array) -> bool:
    if exact.shape != got.shape:
        return False
    exact, got = without_masks(exact.astype(np.float64), got.astype(np.float64))
    if np.array_equal(exact, got):
        return True
    noise = math.sqrt(float(np.mean(np.square(got - exact))))
    spread = float(exact.std()) or abs(float(exact.mean()))
    return noise <= _NOISE_SHARE_OF_SPREAD * spread and not is_whole(exact)
