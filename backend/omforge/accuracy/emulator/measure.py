"""How far a tensor is from the exact one, in a few passes over it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FLOAT16_MAX = 65504.0  # the passes have their own, which a child cannot import without onnx
ROOMY = FLOAT16_MAX / 16  # a tensor that stays below this leaves room for other inputs
FLOAT16_WHOLE = 2048  # up to here float16 holds every whole number
_FLOAT32_WHOLE = 1 << 22  # from about here float32 holds little else
# A mask is a number so low that only its effect counts, and any as low as _HIDES has the same.
_MASK = -1e8
_HIDES = -1e4
_SAFE_SQUARES = 1e-20, _MASK**2


class Measure(NamedTuple):
    """`error` is the length of the difference over the length of the exact tensor or, if the tensor holds
    `whole` numbers, the share that differ. `peak` is its largest magnitude, if that nears float16's."""

    error: float = 0.0
    cosine: float = 1.0
    largest: float = 0.0
    peak: float = 0.0
    whole: bool = False


BROKEN = Measure(math.inf, math.nan, math.inf)


def error_limit(tolerance: float) -> float:
    """The largest error that is sure to leave this cosine similarity. A cosine alone is blind to scale."""
    return math.sqrt(1 - tolerance**2)


def is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def is_whole(array: NDArray[Any]) -> bool:
    head = array.ravel()[:16]
    return bool((head == np.rint(head)).all() and (array == np.rint(array)).all())


def holds_indices(array: NDArray[Any]) -> bool:
    """Floats that stand for whole numbers, some too large for float16."""
    return array.size > 0 and is_whole(array) and FLOAT16_WHOLE < float(array.max()) < _FLOAT32_WHOLE


@np.errstate(all="ignore")
def measure(exact: NDArray[Any], got: NDArray[Any], floor: float = 0.0) -> Measure:
    """An exact tensor whose elements are typically below `floor` is taken to be that large."""
    if exact.shape != got.shape:
        return BROKEN._replace(peak=peak_of(exact))
    if is_float(exact):
        return _measure_floats(exact.ravel(), got.ravel(), floor)
    if np.array_equal(exact, got):
        return Measure(whole=True)
    found = Measure(1.0, 0.0, 1.0)
    if exact.dtype.kind in "iub":
        found = _measure_floats(exact.astype(np.float64).ravel(), got.astype(np.float64).ravel(), 0.0)
    return found._replace(error=float(np.mean(exact != got)), peak=0.0, whole=True)


def measure_output(exact: NDArray[Any], got: NDArray[Any], floor: float = 0.0) -> Measure:
    """An index that is nearly right is wrong."""
    found = measure(exact, got, floor)
    if is_float(exact) and math.isfinite(found.error) and holds_indices(exact):
        return found._replace(error=float(np.mean(exact != got)), whole=True)
    return found


def peak_of(exact: NDArray[Any]) -> float:
    """The largest magnitude, masks aside."""
    if not is_float(exact):
        return 0.0
    return float(np.abs(exact).max(initial=0, where=(exact > np.float32(_MASK)) & np.isfinite(exact)))


def without_masks(exact: NDArray[Any], got: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Zeroes masks that still hide, and whatever the exact run has no number for either."""
    same = (exact <= _MASK) & (got <= _HIDES) | np.isnan(exact) | (exact == np.inf) & (got >= FLOAT16_MAX)
    return np.where(same, 0, exact), np.where(same, 0, got)


def _measure_floats(exact: NDArray[Any], got: NDArray[Any], floor: float) -> Measure:
    if exact.dtype == np.float16:
        exact, got = exact.astype(np.float32), got.astype(np.float32)
    squares = _squares(exact), _squares(got)
    if not _are_safe(squares):
        exact, got = without_masks(exact, got)
        squares = _squares(exact), _squares(got)
    if not _are_safe(squares):
        exact, got = exact.astype(np.float64), got.astype(np.float64)
        squares = _squares(exact), _squares(got)
    wanted, found = map(math.sqrt, squares)
    peak = 0.0 if wanted < ROOMY else _largest(exact) if wanted < -_MASK else peak_of(exact)
    if not math.isfinite(wanted + found):
        return BROKEN._replace(peak=peak)
    difference = got - exact
    if not (apart := math.sqrt(_squares(difference))):
        return Measure(peak=peak)
    # This form keeps its digits when the cosine is close to 1.
    cosine = 1 - (apart**2 - (wanted - found) ** 2) / (2 * wanted * found) if wanted and found else 0.0
    length = max(wanted, floor * math.sqrt(exact.size)) or math.sqrt(exact.size)
    return Measure(apart / length, min(1.0, max(-1.0, cosine)), _largest(difference), peak)


def _are_safe(squares: tuple[float, float]) -> bool:
    return all(_SAFE_SQUARES[0] < square < _SAFE_SQUARES[1] for square in squares)


def _squares(flat: NDArray[Any]) -> float:
    return float(np.dot(flat, flat))


def _largest(flat: NDArray[Any]) -> float:
    return max(float(flat.max()), -float(flat.min()))
