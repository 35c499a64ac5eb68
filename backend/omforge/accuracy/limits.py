"""How near to the exact output is near enough."""

import math
from dataclasses import dataclass, field

from omforge.accuracy.emulator.measure import Measure, error_limit
from omforge.accuracy.emulator.program import Outcome
from omforge.views.forecast import OutputAccuracy

# Rounding everything does about three times the harm of rounding the weights alone.
_NOISE_MARGIN = 5


@dataclass
class Limits:
    """`noise` is what an output suffers from rounded weights alone, where that is allowed for."""

    tolerance: float
    noise: dict[str, float] = field(default_factory=dict)

    def of(self, found: Measure, output: str = "") -> float:
        usual = 1 - self.tolerance if found.whole else error_limit(self.tolerance)
        return max(usual, _NOISE_MARGIN * self.noise.get(output, 0.0))

    def excess(self, outcome: Outcome) -> float:
        """At most 1 if every output is near enough."""
        return max((found.error / self.of(found, name) for name, found in outcome.outputs.items()), default=0)

    def judge(self, output: str, found: Measure) -> OutputAccuracy:
        passed = found.error <= self.of(found, output)
        return OutputAccuracy(name=output, **figures(found), whole_numbers=found.whole, passed=passed)


def figures(found: Measure) -> dict[str, float | None]:
    def shown(number: float, digits: int) -> float | None:
        return float(f"{number:.{digits}g}") if math.isfinite(number) else None

    return {
        "cosine": shown(found.cosine, 7),
        "error": shown(found.error, 4),
        "largest_error": shown(found.largest, 4),
    }
