"""What in a plan is worth the user's attention. None of it is an error, as a prediction blocks nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from omforge.diagnostics import Diagnostic, Severity, errors_in
from omforge.plan import finding_engines, finding_times
from omforge.plan.finding_notes import finding, operators_text
from omforge.settings.gears import gear_option
from omforge.settings.input_shapes import InputShapes
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy
from omforge.settings.typed_text import counted, listing
from omforge.views.plan import CasePlan, Confidence, Engine, Plan, PlanTensor
from omforge.views.units import size_text

_FEWEST_GEARS = 2


def plan_problems(
    plan: Plan, settings: Settings, shapes: InputShapes, known: Iterable[Diagnostic] = ()
) -> list[Diagnostic]:
    """Remedies build on `settings`, the user's own. What an error in `known` says is not repeated."""
    case = plan.largest
    refused = {node for error in errors_in(known) for node in error.nodes}
    costs = [
        *finding_engines.on_ai_cpu(case, settings),
        *finding_times.conversions(case, settings),
        *finding_times.few_channels(case, settings),
        *finding_times.slow_movement(case, settings),
    ]
    if len(plan.cases) > 1:
        costs = [replace(cost, cause=f"The figures are for {case.label}. {cost.cause}") for cost in costs]
    return [
        *_too_large(plan, settings, shapes),
        *finding_engines.without_verdict(case, settings, refused),
        *_sized_by_data(case, shapes),
        *_open_shapes(plan, shapes),
        *costs,
    ]


def _too_large(plan: Plan, settings: Settings, shapes: InputShapes) -> Iterator[Diagnostic]:
    too_large = [case for case in plan.cases if case.totals.fits is False]
    if not too_large or plan.chip_memory_bytes is None:
        return
    worst = max(too_large, key=lambda case: case.totals.memory_bytes)
    where = f" at {listing((case.label for case in too_large), 3)}" * (len(plan.cases) > 1)
    fix, offered = (
        "Use smaller input shapes, cut the model into parts, or choose a chip with more memory.",
        None,
    )
    if (
        (option := gear_option(settings))
        and shapes.geared
        and len(getattr(settings, option)) == len(plan.cases)
    ):
        gears = zip(getattr(settings, option), plan.cases, strict=True)
        if len(fitting := [gear for gear, case in gears if case.totals.fits]) >= _FEWEST_GEARS:
            fix = f"Take those gears out of {option}, or choose a chip with more memory."
            offered = remedy("Drop those gears", **{option: fitting})
    yield finding(
        "does-not-fit",
        f"The model is not expected to fit in the {size_text(plan.chip_memory_bytes)} of {plan.chip}{where}.",
        sorted(worst.kernels, key=lambda kernel: -kernel.live_bytes)[:1],
        cause=f"It needs about {size_text(worst.totals.memory_bytes)} for activations and "
        f"{size_text(worst.totals.weight_bytes)} for weights. Boards with this chip differ in memory.",
        fix=fix,
        severity=Severity.WARNING,
        remedy=offered,
        confidence=Confidence.INFERRED,
    )


def _sized_by_data(case: CasePlan, shapes: InputShapes) -> Iterator[Diagnostic]:
    if not case.totals.unsized_tensors:
        return
    unsized = [kernel for kernel in case.kernels if not _are_sized(kernel.outputs)]
    # An unknown operator's results may well have fixed sizes.
    sources = [k for k in unsized if _are_sized(k.inputs) and k.engine is not Engine.UNKNOWN]
    if not sources:
        return
    operators = operators_text(kernel.op for kernel in sources)
    inside = ", even within a gear" * shapes.geared
    yield finding(
        "dynamic-shapes",
        f"Sizes after {operators} are not known until the model runs{inside}.",
        sources,
        cause=f"That leaves {counted(len(unsized), 'kernel')} to be set up on every call, "
        "and their time and memory are missing from the estimates.",
        fix="Cut the model before that point with out_nodes, and do the rest on the host.",
        severity=Severity.WARNING if shapes.geared else Severity.NOTE,
        confidence=Confidence.INFERRED,
    )


def _open_shapes(plan: Plan, shapes: InputShapes) -> Iterator[Diagnostic]:
    if len(plan.cases) > 1 and not shapes.geared:
        yield finding(
            "open-shapes",
            "With open input sizes the model is likely to run slower than the plan estimates.",
            (),
            cause="The estimates are for fixed shapes, while such a model is set up again on every call.",
            fix="If a few sizes will do, give them as gears.",
            confidence=Confidence.INFERRED,
        )


def _are_sized(tensors: Iterable[PlanTensor]) -> bool:
    return all(tensor.shape is not None and None not in tensor.shape for tensor in tensors)
