"""The layouts and types of the compiled model's inputs and outputs."""

from collections.abc import Iterator

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.gears import DIMS, IMAGE, gear_option
from omforge.settings.kinds.lists import Switches
from omforge.settings.kinds.scalars import types_by_output
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.remedies import remedy, title, unset
from omforge.settings.shapes import Shape, is_static
from omforge.settings.typed_text import counted, listing, quote

LITE_TOTAL_RANK = 128


def layout_fault(settings: Settings, layout: str) -> str | None:
    """Why the inputs cannot be labelled with this layout."""
    if layout == "NHWC":
        return "atc does not take NHWC for an ONNX model, and the label moves no data anyway."
    if gear_option(settings) == DIMS:
        return None if layout == "ND" else "Dimension gears need ND."
    if gear_option(settings) == IMAGE and layout != "NCHW":
        return "Image size gears need NCHW."
    if settings.insert_op_config_file_path and layout != "NCHW":
        return "AIPP needs NCHW."
    return None


def check_ports(
    settings: Settings, summary: ModelSummary | None, shapes: dict[str, Shape]
) -> Iterator[Diagnostic]:
    if settings.input_format and (cause := layout_fault(settings, settings.input_format)):
        yield Diagnostic(
            code="input.wrong-layout",
            summary=f"{title('input_format')} cannot be {settings.input_format}.",
            cause=cause,
            fix="Clear it, and the right layout is chosen for you.",
            option="input_format",
            remedy=unset("input_format"),
        )
    if settings.dynamic_dims and (total := sum(map(len, shapes.values()))) > LITE_TOTAL_RANK:
        yield Diagnostic(
            severity=Severity.WARNING,
            code="gears.total-rank",
            summary=f"The inputs have {total} dimensions in all, too many for gears in MindSpore Lite.",
            cause=f"Its converter takes at most {LITE_TOTAL_RANK}. atc has no such limit.",
            fix="Build with atc, or give some inputs a fixed value.",
            option=DIMS,
        )
    yield from _check_output_types(settings)
    yield from _check_switch_counts(settings)
    yield from _check_hints(settings, summary)


def _check_output_types(settings: Settings) -> Iterator[Diagnostic]:
    if missing := [name for name in types_by_output(settings.output_type) if name not in settings.out_nodes]:
        yield Diagnostic(
            code="output.not-chosen",
            summary=f"{title('output_type')} names {listing(map(quote, missing))}, "
            f"but {title('out_nodes')} does not.",
            cause="atc sets the type of a single output only if it is among the chosen outputs.",
            fix="List every output in out_nodes as node:index, or give one type for all of them.",
            option="output_type",
            remedy=remedy("Add to the outputs", out_nodes=[*settings.out_nodes, *missing])
            if settings.out_nodes
            else None,
        )


def _check_switch_counts(settings: Settings) -> Iterator[Diagnostic]:
    for name, switches in settings.changed().items():
        kind = OPTIONS[name].kind
        if isinstance(kind, Switches) and len(entries := getattr(settings, kind.per)) not in (
            0,
            len(switches),
        ):
            yield Diagnostic(
                code="settings.wrong-count",
                summary=f"{title(name)} has {counted(len(switches), 'value')} for the {len(entries)} of "
                f"{title(kind.per)}.",
                cause="The two lists are matched by position.",
                fix="Give one true or false for each.",
                option=name,
                remedy=unset(name),
            )


def _check_hints(settings: Settings, summary: ModelSummary | None) -> Iterator[Diagnostic]:
    ports = {str(position): port for position, port in enumerate(summary.inputs)} if summary else {}
    for position, shape in settings.input_hint_shape.items():
        if not position.isdecimal() or (summary and position not in ports):
            cause = "No input has that position."
        elif not is_static(shape):
            cause = "A typical shape has neither -1 nor ranges."
        elif summary and (declared := ports[position].shape) is not None and len(declared) != len(shape):
            cause = f"That input has {counted(len(declared), 'dimension')}."
        else:
            continue
        yield Diagnostic(
            code="input.wrong-hint",
            summary=f"The entry {quote(position)} of {title('input_hint_shape')} does not fit.",
            cause=cause,
            fix="Give the input's position, counted from 0, and a number for each of its sizes.",
            option="input_hint_shape",
        )
