"""What every finding of the plan says: where, at what cost, and how sure it is."""

from collections.abc import Iterable, Sequence

from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.settings.typed_text import listing
from omforge.views.plan import DOUBT, CasePlan, Confidence, Kernel, NodeVerdict, summed
from omforge.views.plan_text import range_text, share_of, share_text, support_text

# Below this, the start of a call outweighs anything that could be saved.
_LEAST_MICROSECONDS = 50


def finding(
    code: str,
    summary: str,
    subjects: Sequence[Kernel | NodeVerdict],
    *,
    cause: str,
    fix: str,
    severity: Severity = Severity.NOTE,
    remedy: Remedy | None = None,
    confidence: Confidence | None = None,
) -> Diagnostic:
    """It is only as sure as the least sure of its subjects."""
    confidence = confidence or max((subject.confidence for subject in subjects), key=DOUBT.__getitem__)
    return Diagnostic(
        severity=severity,
        code=f"plan.{code}",
        summary=summary,
        cause=f"{cause} Confidence: {support_text(confidence).removesuffix('.')}.",
        fix=fix,
        nodes=tuple(dict.fromkeys(node for subject in subjects for node in subject.source_nodes[:1])),
        remedy=remedy,
    )


def operators_text(names: Iterable[str]) -> str:
    return listing(dict.fromkeys(names), 4)


def time_of(kernels: Iterable[Kernel]) -> float:
    return sum(kernel.time.point for kernel in kernels if kernel.time)


def matters(kernels: Sequence[Kernel], case: CasePlan, share: float) -> bool:
    return time_of(kernels) >= max(share * case.time.point, _LEAST_MICROSECONDS)


def cost_text(kernels: Sequence[Kernel], case: CasePlan) -> str:
    time = summed(kernel.time for kernel in kernels)
    if time is None:
        return "an unknown time"
    more = " or more" * any(kernel.time is None for kernel in kernels)
    share, known = (
        share_text(share_of(time, case.time.point)),
        " known" * bool(case.totals.untimed_kernels),
    )
    return f"an estimated {range_text(time)}{more}, {share} of the{known} time"
