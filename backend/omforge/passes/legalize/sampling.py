"""Which elements a Resize reads along one axis, and with what weights."""

import math
from dataclasses import dataclass

import numpy as np

from omforge.model.limits import require_modest_table
from omforge.model.tensors import Array

CROP = "tf_crop_and_resize"
DEFAULT_CUBIC = -0.75


@dataclass(frozen=True)
class Stretch:
    """One axis. `scale` is not `after / before` where the size was rounded."""

    before: int
    after: int
    scale: float
    roi: tuple[float, float] = (0, 1)

    @property
    def is_rounded(self) -> bool:
        return bool(np.float32(self.scale) != np.float32(self.after / self.before))

    def coordinates(self, transform: str) -> Array:
        """In float32, as runtimes have them, since that decides which way a tie falls."""
        require_modest_table(self.after, "A Resize")
        steps, scale = np.arange(self.after, dtype=np.float32), np.float32(self.scale)
        last, gaps = self.before - 1, max(self.after - 1, 1)
        if transform == "asymmetric":
            return steps / scale
        if transform == "align_corners":
            return steps * last / gaps
        if transform == "tf_half_pixel_for_nn":
            return (steps + 0.5) / scale
        if transform == CROP:
            start, end = self.roi
            if self.after == 1:
                return steps + (start + end) / 2 * last
            return start * last + steps * (end - start) * last / gaps
        if transform == "pytorch_half_pixel" and self.after == 1:
            return steps
        return (steps + 0.5) / scale - 0.5

    def nearest(self, transform: str, rounding: str) -> Array:
        places = self.coordinates(transform)
        rounded = {
            "floor": np.floor(places),
            "ceil": np.ceil(places),
            "round_prefer_floor": np.ceil(places - 0.5),
            "round_prefer_ceil": np.floor(places + 0.5),
        }[rounding]
        return np.clip(rounded, 0, self.before - 1).astype(np.int64)

    def taps(
        self, transform: str, cubic: float | None, antialias: bool, exclude_outside: bool
    ) -> tuple[Array, Array]:
        """Indices and weights, a row for each result. `cubic` is the coefficient, or None for linear."""
        places = self.coordinates(transform).astype(np.float64)[:, None]
        squeeze = min(self.scale, 1) if antialias else 1
        reach = math.ceil((1 if cubic is None else 2) / squeeze)
        indices = np.floor(places).astype(np.int64) + np.arange(1 - reach, reach + 1)
        gap = np.abs(indices - places) * squeeze
        if cubic is None:
            weights = np.maximum(1 - gap, 0)
        else:
            near = ((cubic + 2) * gap - (cubic + 3)) * gap**2 + 1
            far = cubic * (((gap - 5) * gap + 8) * gap - 4)
            weights = np.where(gap <= 1, near, np.where(gap < 2, far, 0))
        inside = np.clip(indices, 0, self.before - 1)
        if exclude_outside:
            weights = weights * (inside == indices)
        totals = weights.sum(axis=1, keepdims=True)
        return inside, weights / np.where(totals == 0, 1, totals)
