"""Findings about time that goes on something other than the model's arithmetic."""

from collections import defaultdict
from collections.abc import Iterator

from omforge.diagnostics import Diagnostic, Remedy
from omforge.plan.finding_notes import cost_text, finding, matters, time_of
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy, switching_on
from omforge.settings.typed_text import listing
from omforge.views.plan import CasePlan, Confidence, Engine, Kernel

NEAREST = "resize-nearest"
_NOTICEABLE, _LARGE = 0.05, 0.15
_FEW_CHANNELS = 4
_MOVERS = (
    "Concat",
    "Expand",
    "Gather",
    "Pad",
    "Resize",
    "Scatter",
    "Split",
    "StridedSlice",
    "Tile",
    "Transpose",
)
_MOST_MOVERS, _MOST_NAMED = 2, 12


def conversions(case: CasePlan, settings: Settings) -> Iterator[Diagnostic]:
    added = [kernel for kernel in case.kernels if kernel.is_conversion and kernel.engine is Engine.AICORE]
    added.sort(key=lambda kernel: -time_of([kernel]))
    if matters(layouts := [kernel for kernel in added if kernel.op == "TransData"], case, _LARGE):
        yield finding(
            "layout-conversions",
            _spent(layouts, "TransData", case),
            layouts[:_MOST_NAMED],
            cause="The compiler adds one wherever an operator that works in blocks, such as a convolution, "
            "meets a plain one, such as Reshape or Transpose, or an input or output.",
            fix="Avoid Reshape and Transpose between the heavy layers, or cut off a tail with out_nodes.",
        )
    casts = [kernel for kernel in added if kernel.op == "Cast"]
    fed = {port.name: port.origin for port in case.inputs if port.dtype == "float32"}
    returned = {port.name for port in case.outputs if port.dtype == "float32"}
    entries = [k for k in casts if k.inputs[0].name in fed and k.outputs[0].dtype == "float16"]
    exits = [k for k in casts if k.outputs[0].name in returned and k.inputs[0].dtype == "float16"]
    if matters(entries, case, _NOTICEABLE) and settings.insert_op_config_file_path is None:
        names = list(dict.fromkeys(fed[kernel.inputs[0].name] for kernel in entries))
        yield finding(
            "input-casts",
            f"Casting the input to float16 takes {cost_text(entries, case)}.",
            entries,
            cause="The application supplies float32, and the chip computes in float16.",
            fix=f"Supply float16 and name {listing(names)} in input_fp16_nodes, or give AIPP 8-bit pixels.",
            remedy=remedy("Take float16 inputs", input_fp16_nodes=(*settings.input_fp16_nodes, *names)),
        )
    if matters(exits, case, _NOTICEABLE) and settings.output_type is None:
        # The option's short form retypes every output.
        is_uniform = all(port.dtype in ("float16", "float32") for port in case.outputs)
        yield finding(
            "output-casts",
            f"Casting the results back to float32 takes {cost_text(exits, case)}.",
            exits,
            cause="The chip computes them in float16, so the Cast adds no precision.",
            fix="If the application can read float16, set output_type to FP16 for those outputs.",
            remedy=remedy("Return float16", output_type="FP16") if is_uniform else None,
        )
    at_ends = {kernel.name for kernel in (*entries, *exits)}
    if matters(inner := [kernel for kernel in casts if kernel.name not in at_ends], case, _LARGE):
        yield finding(
            "precision-conversions",
            _spent(inner, "Cast", case),
            inner[:_MOST_NAMED],
            cause="The compiler adds one wherever two neighbours compute in different types.",
            fix="Keep whole runs of nodes in one type, or choose a precision mode that mixes less.",
        )


def few_channels(case: CasePlan, settings: Settings) -> Iterator[Diagnostic]:
    kernels = [kernel for kernel in case.kernels if kernel.op == "Conv2D" and _is_mostly_padding(kernel)]
    if not settings.enable_small_channel and matters(kernels, case, _LARGE):
        yield finding(
            "few-channels",
            f"Convolving four channels or fewer takes {cost_text(kernels, case)}.",
            kernels,
            cause="The channels are padded to a whole block, so most of that work is on zeros.",
            fix="Set enable_small_channel, which pads them to 4. It gains most behind static AIPP.",
            remedy=remedy("Optimise for few channels", enable_small_channel=True),
        )


def slow_movement(case: CasePlan, settings: Settings) -> Iterator[Diagnostic]:
    by_operator = defaultdict(list)
    for kernel in case.kernels:
        if kernel.engine is Engine.AICORE and kernel.op.startswith(_MOVERS):
            by_operator[kernel.op].append(kernel)
    for kernels in sorted(by_operator.values(), key=time_of, reverse=True)[:_MOST_MOVERS]:
        if matters(kernels, case, _LARGE):
            kernels.sort(key=lambda kernel: -time_of([kernel]))
            fix, offered = _less_movement(kernels[0].op, settings)
            yield finding(
                "slow-operator",
                _spent(kernels, kernels[0].op, case),
                kernels[:_MOST_NAMED],
                cause="It does little but move data, which the matrix unit cannot help with.",
                fix=fix,
                remedy=offered,
                confidence=Confidence.INFERRED,
            )


def _spent(kernels: list[Kernel], op: str, case: CasePlan) -> str:
    subject = f"One {op} takes" if len(kernels) == 1 else f"{len(kernels):,} {op} kernels take"
    return f"{subject} {cost_text(kernels, case)}."


def _is_mostly_padding(kernel: Kernel) -> bool:
    image = kernel.inputs[0]
    channels = image.shape[1] if image.shape and len(image.shape) == 4 else None
    return image.format == "NC1HWC0" and channels is not None and channels <= _FEW_CHANNELS


def _less_movement(op: str, settings: Settings) -> tuple[str, Remedy | None]:
    if op.startswith("Resize") and "Nearest" not in op and NEAREST not in settings.enabled_rules:
        fix = f"Nearest is faster, but changes the results. To accept that, {switching_on(NEAREST)}."
        return fix, remedy("Resize by nearest", enabled_rules=(*settings.enabled_rules, NEAREST))
    return (
        "Export the model with fewer or smaller ones, or cut off a tail with out_nodes.",
        None,
    )
