"""What the forecast says."""

from collections.abc import Sequence

from omforge.accuracy.bench import no_workplace
from omforge.accuracy.emulator.measure import FLOAT16_MAX
from omforge.accuracy.emulator.program import Events, Outcome, Step
from omforge.accuracy.forecast.examination import Examination
from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.model.record import RewriteRecord
from omforge.model.run import RunError
from omforge.settings.remedies import title
from omforge.settings.typed_text import counted, listing
from omforge.views.forecast import (
    WRONG_RESULTS,
    Comparison,
    Forecast,
    Mend,
    Outlook,
    OutputAccuracy,
)

_GIVE_SAMPLES = f"Give real inputs under {title('samples')}."


def cannot_run(error: RunError | OSError) -> str:
    if isinstance(error, OSError):
        return no_workplace(error)
    return f"The model cannot be run on this computer: {error}."


def not_run(reason: str) -> Diagnostic:
    summary = "No accuracy forecast was made."
    return Diagnostic(severity=Severity.NOTE, code="forecast.not-run", summary=summary, cause=reason)


def basis(examination: Examination) -> str:
    used, found = len(examination.samples), examination.samples_found
    if examination.synthetic:
        return "on synthetic inputs"
    return f"on {used} of {found:,} samples" if used < found else f"on {counted(used, 'sample')}"


def standing(comparison: Comparison) -> str:
    """Of the worst output, as a clause."""
    if not comparison.outputs:
        return "the model has no outputs"
    worst = max(
        comparison.outputs, key=lambda output: (not output.passed, output.error is None, output.error)
    )
    return _standing_of(worst)


def _standing_of(output: OutputAccuracy) -> str:
    if output.error is None:
        return f"'{output.name}' holds NaN or infinity, or is not made in its proper shape"
    if output.whole_numbers:
        return f"{100 * output.error:.3g}% of the whole numbers in '{output.name}' differ"
    return (
        f"'{output.name}' has cosine similarity {output.cosine:.6f} and is off by {100 * output.error:.3g}%"
    )


def near_ties(outcome: Outcome) -> str:
    return f" Near ties may fall the other way at {listing(outcome.ties, 3)}." if outcome.ties else ""


def cause(step: Step, outcome: Outcome, saturates: bool) -> str:
    events, peak = outcome.events.get(step.node, Events()), outcome.peak_at(step)
    if events.overflow:
        reach = f"reach {peak:.3g}, past float16's 65504" if peak > FLOAT16_MAX else "overflow"
        result = "The chip stops at the largest number, so not even a NaN shows." if saturates else ""
        return f"Numbers there {reach}. {result}".rstrip()
    if events.flushed:
        return "A constant there is too small for float16, and becomes 0."
    if events.blurred:
        return "Whole numbers there are too large for a 16-bit float to tell apart."
    if events.nan:
        return "Its result is NaN" + (", which the chip turns into 0." if saturates else ".")
    if events.underflow and outcome.tensors[step.outputs[0]].largest < 1e-6:
        return "Numbers there are too small for float16, and become 0."
    if step.node in outcome.broken:
        return "Rounding puts an index or a size out of range there."
    return "Rounding to 16 bits loses digits there that the result depends on."


def mend_text(mend: Mend, forecast: Forecast) -> str:
    means = {
        "exact rescaling": mend.rescaled,
        f"{counted(len(mend.nodes), 'node')} kept in fp32": mend.nodes,
        f"precision mode {mend.precision_mode}": mend.precision_mode,
    }
    what, before = " and ".join(text for text, used in means.items() if used), forecast.time_us
    what += f" ({len(mend.margin):,} of them as a margin for other inputs)" if mend.margin else ""
    cost = f" The planned time changes by {mend.time_us / before - 1:+.0%}." if before else ""
    caveat = "" if mend.minimal else " The search ended at its limit, so fewer nodes may do."
    return f"With {what}, {standing(mend.comparison)}.{cost}{caveat}"


def fault(forecast: Forecast, why: str, record: RewriteRecord) -> Diagnostic:
    comparison, mend, mended = forecast.comparison, forecast.mend, forecast.status is Outlook.MENDED
    assert comparison
    first = [comparison.first_wrong] if comparison.first_wrong else []
    named = [(record.origins(node) or (node,))[0] for node in first]
    nodes = [origin for node in (*first, *(mend.nodes if mend else ())) for origin in record.origins(node)]
    where = f" at '{named[0]}'" if named else ""
    if mended:
        assert mend
        summary = f"The default precision would go wrong{where}, and has been mended."
        fix = mend_text(mend, forecast)
    else:
        summary = f"The results are forecast to be wrong on the chip, starting{where or ' at an input'}."
        fix = _advice(forecast)
    return Diagnostic(
        severity=Severity.WARNING if mended else Severity.ERROR,
        code="forecast.mended" if mended else WRONG_RESULTS,
        summary=summary,
        cause=f"{why} As a result, {standing(comparison)}.".lstrip(),
        fix=fix + (f" This rests on synthetic inputs. {_GIVE_SAMPLES}" if forecast.synthetic else ""),
        nodes=tuple(dict.fromkeys(nodes)),
        remedy=mend.remedy if mend else forecast.rescaling,
    )


def _advice(forecast: Forecast) -> str:
    if forecast.mend:
        return mend_text(forecast.mend, forecast)
    if forecast.rescaling:
        return "Exact rescaling keeps every number in range."
    return (
        "Nothing that this chip can run in fp32 meets the tolerance. "
        "Scale the model's numbers down, choose another chip or output type, or lower the tolerance."
    )


def rescaling_offer(remedy: Remedy) -> Diagnostic:
    return Diagnostic(
        severity=Severity.NOTE,
        code="forecast.rescaling",
        summary="Exact rescaling would do instead of fp32.",
        cause="Dividing some tensors by a power of two, and making up for it later, keeps them in range.",
        option="rescale",
        remedy=remedy,
    )


def overflow_notes(nodes: Sequence[str], record: RewriteRecord) -> tuple[Diagnostic, ...]:
    note = Diagnostic(
        severity=Severity.NOTE,
        code="forecast.overflow",
        summary="Some numbers overflow, though the outputs stay within the tolerance.",
        cause="Nothing later undoes that, so other inputs may fare worse.",
        fix="Try more samples, or keep these nodes in fp32.",
        nodes=tuple(dict.fromkeys(origin for node in nodes for origin in record.origins(node))),
    )
    return (note,) if nodes else ()


def uncertain(comparison: Comparison) -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code="forecast.uncertain",
        summary="Synthetic inputs cannot show whether this model is accurate on the chip.",
        cause=f"On them {standing(comparison)}, but merely rounding the weights does much the same.",
        fix=_GIVE_SAMPLES,
        option="samples",
    )
