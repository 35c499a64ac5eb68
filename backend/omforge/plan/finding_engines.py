"""Findings about nodes that do not run on the AI Core."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.plan.finding_notes import cost_text, finding, matters, operators_text, time_of
from omforge.settings.options import Settings
from omforge.settings.precision_modes import ORIGIN, precision_mode
from omforge.settings.remedies import remedy, switching_on, title
from omforge.settings.typed_text import counted
from omforge.views.plan import CasePlan, Engine, Kernel, NodeVerdict, PlanTensor
from omforge.views.plan_sheet import written_behind

NARROW_INTEGERS, INT32_PORTS, NARROW_FLOATS = "int64-to-int32", "int32-inputs-outputs", "float64-to-float32"
_WORTH_A_WARNING = 0.05
_MOST_GROUPS = 3


def on_ai_cpu(case: CasePlan, settings: Settings) -> Iterator[Diagnostic]:
    """One finding for each element type, as that decides the fix. The cheapest types share the last."""
    by_type = defaultdict(list)
    for kernel in case.kernels:
        if kernel.engine is Engine.AICPU:
            by_type[_working_type(kernel)].append(kernel)
    groups = sorted(by_type.items(), key=lambda group: -time_of(group[1]))
    if len(groups) > _MOST_GROUPS:
        groups[_MOST_GROUPS - 1 :] = [("", [k for _, kernels in groups[_MOST_GROUPS - 1 :] for k in kernels])]
    for dtype, kernels in groups:
        kernels.sort(key=lambda kernel: -time_of([kernel]))
        subject = f"{dtype or 'other'} {operators_text(kernel.op for kernel in kernels)}"
        subject = (
            f"One {subject} falls" if len(kernels) == 1 else f"{len(kernels):,} kernels of {subject} fall"
        )
        fix, offered = _way_off_ai_cpu(dtype, kernels, case, settings)
        yield finding(
            "ai-cpu",
            f"{subject} to the AI CPU, at {cost_text(kernels, case)}.",
            kernels,
            cause=kernels[0].reason,
            fix=fix,
            severity=Severity.WARNING if matters(kernels, case, _WORTH_A_WARNING) else Severity.NOTE,
            remedy=offered,
        )


def without_verdict(case: CasePlan, settings: Settings, refused: Collection[str]) -> Iterator[Diagnostic]:
    """`refused` are the source nodes that an error names already."""

    def judged(engine: Engine) -> list[NodeVerdict]:
        found = (verdict for verdict in case.verdicts if verdict.engine is engine)
        return [verdict for verdict in found if not any(node in refused for node in verdict.source_nodes)]

    chip = settings.soc_version
    if rejected := judged(Engine.REJECTED):
        fix, offered = "Compile it to be sure. If atc refuses, export those nodes in another type.", None
        if precision_mode(settings) == ORIGIN and any(verdict.dtype == "float32" for verdict in rejected):
            fix, offered = _allowing_float16()
        yield finding(
            "no-kernel",
            f"No kernel is known on {chip} for {_nodes(rejected)}, so atc may refuse the model.",
            rejected,
            cause=rejected[0].reason,
            fix=fix,
            remedy=offered,
            severity=Severity.WARNING,
        )
    if unknown := judged(Engine.UNKNOWN):
        yield finding(
            "unknown",
            f"It is not known how {chip} runs {_nodes(unknown)}, which the estimated time may leave out.",
            unknown,
            cause=unknown[0].reason,
            fix="Plan with a CANN installation's own tables, or describe them in operator_registry.",
        )


def _nodes(verdicts: list[NodeVerdict]) -> str:
    return f"{counted(len(verdicts), 'node')} ({operators_text(verdict.onnx_op for verdict in verdicts)})"


def _working_type(kernel: Kernel) -> str:
    """A Cast is there for its wider side."""
    types = [tensor.dtype for tensor in (*kernel.inputs[:1], *kernel.outputs[:1])]
    return next((dtype for dtype in types if dtype.endswith("64")), types[0] if types else "")


def _way_off_ai_cpu(
    dtype: str, kernels: list[Kernel], case: CasePlan, settings: Settings
) -> tuple[str, Remedy | None]:
    enabled, disabled = settings.enabled_rules, settings.disabled_rules
    ports = [port for port in (*case.inputs, *case.outputs) if port.dtype == dtype]
    if dtype == "int64" and NARROW_INTEGERS in disabled:
        rest = [name for name in disabled if name != NARROW_INTEGERS]
        fix = f"Switch {NARROW_INTEGERS} back on under {title('disabled_rules')}."
        return fix, remedy("Narrow to int32", disabled_rules=rest)
    if dtype == "int64":
        fix = f"Set {title('input_ranges')}, so that int32 is proved enough, or export in int32."
        if all(kernel.op == "Cast" for kernel in kernels):
            fix = "Export the model with int32 there."
        if INT32_PORTS in enabled or not any(_casts_a_port(kernel, ports, case) for kernel in kernels):
            return fix, None
        fix += f" If the application can exchange int32, {switching_on(INT32_PORTS)}."
        return fix, remedy("Use int32 inputs and outputs", enabled_rules=(*enabled, INT32_PORTS))
    # The model's own ports keep their type, and each then needs a Cast on the AI CPU.
    if dtype == "float64" and NARROW_FLOATS not in enabled and len(kernels) > len(ports):
        fix = f"If float32 is precise enough, {switching_on(NARROW_FLOATS)}."
        return fix, remedy("Compute in float32", enabled_rules=(*enabled, NARROW_FLOATS))
    if dtype == "float32" and precision_mode(settings) == ORIGIN:
        return _allowing_float16()
    return (
        "If it is at an end of the model, cut it off (out_nodes, cut_inputs) and run it on the host.",
        None,
    )


def _allowing_float16() -> tuple[str, Remedy | None]:
    fix = "The precision mode allow_fp32_to_fp16 lets an operator with no float32 kernel use float16."
    return fix, remedy("Allow float16", precision_mode="allow_fp32_to_fp16", precision_mode_v2=None)


def _casts_a_port(kernel: Kernel, ports: list[PlanTensor], case: CasePlan) -> bool:
    ends = written_behind(case, (*kernel.inputs, *kernel.outputs))
    return kernel.op == "Cast" and not set(ends).isdisjoint(written_behind(case, ports))
