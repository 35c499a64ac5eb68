"""What verification tells the user."""

import math
from collections.abc import Sequence
from typing import Any

from omforge.accuracy.cases import is_ranged
from omforge.accuracy.compare import Deviation
from omforge.accuracy.trial import Fault, Findings
from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.settings.input_shapes import InputShapes
from omforge.settings.options import Settings
from omforge.settings.remedies import title

_MOST_NODES = 8


def without_rules(settings: Settings, rules: Sequence[str]) -> dict[str, Any]:
    return {
        "enabled_rules": [rule for rule in settings.enabled_rules if rule not in rules],
        "disabled_rules": list(dict.fromkeys((*settings.disabled_rules, *rules))),
    }


def reason_passed(findings: Findings, lossy: Sequence[str]) -> str:
    inner = {0: "", 1: " and 1 inner tensor"}.get(
        findings.inner_tensors, f" and {findings.inner_tensors} inner tensors"
    )
    cases = (
        f" for {', '.join(findings.compared)}" if len(findings.compared) > 1 or findings.unverified else ""
    )
    how = (
        "step by step, within the model's own sensitivity to rounding"
        if findings.drifted
        else f"floats within {findings.tolerance:g} of their size, integers exactly"
    )
    apart = f" That is without {_listed(lossy)}, whose change is measured apart." if lossy else ""
    return f"The outputs{inner} match the source's on a CPU{cases}: {how}.{apart}"


def reason_unverified(findings: Findings, shapes: InputShapes) -> str:
    """A gear that did not run leaves the model unverified. One end of a range is only a caveat."""
    if findings.unverified and not (is_ranged(shapes) and findings.compared):
        label, why = next(iter(findings.unverified.items()))
        return (
            f"{why} That is for {label}; {', '.join(findings.compared)} matched."
            if findings.compared
            else why
        )
    if findings.ignores_inputs:
        return "The source's outputs are the same whatever its inputs, so a match would prove nothing."
    return ""


def not_verified(reason: str, *, values_may_help: bool = False) -> Diagnostic:
    advice = "If the model needs particular input values, give their ranges under Inputs (input_ranges)."
    return Diagnostic(
        severity=Severity.WARNING,
        code="verify.not-run",
        summary="The prepared model is not verified.",
        cause=reason,
        fix=advice if values_may_help else "Check the compiled model's outputs on the board.",
    )


def caveats(findings: Findings) -> list[Diagnostic]:
    problems = [
        Diagnostic(
            severity=Severity.WARNING,
            code="verify.case-not-run",
            summary=f"The model is not verified for {label}.",
            cause=why,
            fix="Narrow the range to the sizes that the model takes.",
            option="input_shape",
        )
        for label, why in findings.unverified.items()
    ]
    problems += [
        Diagnostic(
            severity=Severity.NOTE,
            code="verify.smaller-shape",
            summary=f"Verification ran {run} in place of {wanted}.",
            cause="The larger shape needs more memory than verification allows itself.",
        )
        for wanted, run in findings.lowered.items()
    ]
    moved = max((change.largest_difference for change in findings.output_changes.values()), default=0)
    if findings.drifted and moved > findings.tolerance:
        problems.append(
            Diagnostic(
                severity=Severity.NOTE,
                code="verify.sensitive-model",
                summary=f"This model magnifies rounding errors: end to end, {_largest_change(findings)}.",
                cause="Each step agrees with the source's when both are given the same values.",
            )
        )
    return problems


def failed(fault: Fault) -> Diagnostic:
    return Diagnostic(
        code="verify.failed",
        summary="The prepared model does not compute what the source does.",
        cause=f"{fault.description} Switching rules off did not help.",
        fix=f"Name the nodes under {title('keep_nodes')}, and please report this as a fault in omforge.",
        nodes=_nodes(fault),
    )


def rules_dropped(rules: Sequence[str], fault: Fault, settings: Settings) -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code="verify.rule-dropped",
        summary=f"The model was converted without {_listed(rules)}, which changed its results.",
        cause=fault.description,
        fix=f"Name it under {title('disabled_rules')} to skip this search, and please report the fault.",
        nodes=_nodes(fault),
        remedy=Remedy(f"Switch off {', '.join(rules)}", without_rules(settings, rules)),
    )


def lossy_change(rules: Sequence[str], measured: Findings) -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code="verify.lossy-change",
        summary=f"With {_listed(rules)}, {_largest_change(measured)}.",
        cause="A lossy rule may change results. This was measured on sample inputs, on a CPU.",
        fix="Check the accuracy on your own data.",
        option="enabled_rules",
    )


def _largest_change(findings: Findings) -> str:
    name, change = max(findings.output_changes.items(), key=lambda item: item[1].worst)
    if change == Deviation():
        return "the outputs did not change"
    if math.isinf(change.worst):
        return f"output '{name}' changed its shape, or gained a NaN or an infinity"
    return f"output '{name}' moved by up to {change.largest_difference:.3g}"


def _listed(rules: Sequence[str]) -> str:
    return f"the rule{'s' * (len(rules) > 1)} {', '.join(map(repr, rules))}"


def _nodes(fault: Fault) -> tuple[str, ...]:
    return fault.tensor.reference_nodes[:_MOST_NODES] if fault.tensor else ()
