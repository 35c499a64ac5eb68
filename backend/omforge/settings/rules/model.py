"""Options that the kind of model rules out."""

from collections.abc import Iterator

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.gears import BATCH, IMAGE, gear_option
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.settings.remedies import switching_on, title, unset
from omforge.settings.typed_text import listing, quote

DEQUANTISE = "dequantise"
FLOAT32_MODES = {"precision_mode": ("force_fp32", "must_keep_origin_dtype"), "precision_mode_v2": ("origin",)}
SIZED_BY_DATA = ("NonZero", "NonMaxSuppression", "Unique", "Compress")
_BRANCHING = ("If", "Loop")


def undoes_quantisation(settings: Settings) -> bool:
    return DEQUANTISE in settings.enabled_rules and DEQUANTISE not in settings.disabled_rules


def ruled_out_by_model(name: str, summary: ModelSummary | None, value: object = None) -> str | None:
    """Why the model, left as it is, cannot have this option, or this one value of it."""
    if summary and summary.quantised and (name in (BATCH, IMAGE) or value in FLOAT32_MODES.get(name, ())):
        return "Not for a quantised model."
    return None


def check_model(settings: Settings, summary: ModelSummary) -> Iterator[Diagnostic]:
    for name, value in settings.changed().items():
        if ruled_out_by_model(name, summary, value) and not undoes_quantisation(settings):
            geared = name in (BATCH, IMAGE)
            yield Diagnostic(
                code="model.quantised",
                summary=f"{title(name)} cannot be {'used' if geared else value} with a quantised model.",
                cause="The vendor does not support the two together.",
                fix=("Build one model for each shape" if geared else "Use the default precision mode")
                + f", or {switching_on(DEQUANTISE)} to go back to float.",
                option=name,
                remedy=unset(name),
            )
    option = gear_option(settings)
    if option and (found := [op for op in SIZED_BY_DATA if op in summary.operators]):
        yield Diagnostic(
            severity=Severity.WARNING,
            code="gears.shape-from-data",
            summary=f"Gears may not work, because the model has {listing(found)}.",
            cause="atc needs every shape inside a gear to be fixed, "
            "and those depend on the data unless they fold away.",
            fix=f"End the model before them with {title('out_nodes')}, or use ranges in place of gears.",
            option=option,
        )
    if settings.enable_single_stream and (found := [op for op in _BRANCHING if op in summary.operators]):
        yield Diagnostic(
            severity=Severity.WARNING,
            code="model.branches",
            summary=f"{title('enable_single_stream')} may not work, because the model has {listing(found)}.",
            cause="atc cannot put branching operators on a single stream.",
            fix="Clear the option, unless the branches fold away.",
            option="enable_single_stream",
            remedy=unset("enable_single_stream"),
        )
    yield from _check_float16_inputs(settings, summary)


def _check_float16_inputs(settings: Settings, summary: ModelSummary) -> Iterator[Diagnostic]:
    chosen = set(settings.input_fp16_nodes)
    for port in summary.inputs:
        if port.name in chosen and (port.name in settings.input_values or "float" not in port.dtype):
            fixed = port.name in settings.input_values
            yield Diagnostic(
                severity=Severity.ERROR if fixed else Severity.WARNING,
                code="input.not-float",
                summary=f"Input {quote(port.name)} is not fit to be given as float16.",
                cause="It has a fixed value, so the compiled model does not take it."
                if fixed
                else f"It is {port.dtype}, and float16 holds whole numbers exactly only up to 2048.",
                fix=f"Take it out of {title('input_fp16_nodes')}.",
                option="input_fp16_nodes",
            )
