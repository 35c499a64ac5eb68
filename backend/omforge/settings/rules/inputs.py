"""Whether what is said of the inputs fits the model, and atc's syntax."""

import math
import re
from collections.abc import Iterator

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.gears import gear_option
from omforge.settings.model_summary import ModelSummary, Port
from omforge.settings.open_sizes import FilledShapes, fixed_size, given_shapes, symbol
from omforge.settings.options import Settings
from omforge.settings.remedies import SHELL_ADVICE, WINDOW_ADVICE, flag_text, remedy, renamed, title, unset
from omforge.settings.shapes import Range, Shape, is_static, shape_text
from omforge.settings.typed_text import counted, listing, near_matches, quote

MAX_FIXED_ELEMENTS = 1 << 27
_BY_INPUT = ("input_shape", "input_shape_range", "input_ranges", "input_values", "input_fp16_nodes")


def check_input_names(settings: Settings, summary: ModelSummary) -> Iterator[Diagnostic]:
    inputs = dict.fromkeys(port.name for port in summary.inputs)
    for option in _BY_INPUT:
        value = getattr(settings, option)
        unused = [name for name in inputs if name not in value]
        for name in [name for name in value if name not in inputs][:20]:
            only_candidate = unused if len(inputs) == 1 else []
            meant = next(iter(near_matches(name, unused, 1) or only_candidate), None)
            table = renamed(value if isinstance(value, dict) else dict.fromkeys(value), name, meant)
            yield Diagnostic(
                code="input.unknown",
                summary=f"{title(option)} names {quote(name)}, which is not an input of the model.",
                cause=f"Its inputs are {listing(map(quote, inputs))}. "
                "A weight that is listed as an input does not count.",
                fix=f"Did you mean {quote(meant)}?"
                if meant
                else "Use one of those names, or remove the entry.",
                option=option,
                remedy=remedy(
                    f"Use {quote(meant)}" if meant else f"Remove {quote(name)}",
                    **{option: table if isinstance(value, dict) else list(table)},
                ),
            )
    if len(settings.input_shape_map) not in (0, len(inputs)):
        yield Diagnostic(
            code="input.wrong-count",
            summary=f"{title('input_shape_map')} has {counted(len(settings.input_shape_map), 'shape')}, "
            f"but the model has {counted(len(inputs), 'input')}.",
            cause="The shapes are matched to the inputs by position.",
            fix=f"Give one shape for each of {listing(map(quote, inputs))}, in that order.",
            option="input_shape_map",
            remedy=unset("input_shape_map"),
        )


def shape_option(settings: Settings, name: str) -> str:
    """The option that gave an input its shape, or that should."""
    if name in settings.input_shape_range:
        return "input_shape_range"
    return (
        "input_shape_map" if settings.input_shape_map and name not in settings.input_shape else "input_shape"
    )


def check_filled(settings: Settings, summary: ModelSummary, filled: FilledShapes) -> Iterator[Diagnostic]:
    """Ranks, and the sizes that are still open or were filled in."""
    if unsized := [
        port for port in summary.inputs if (shape := filled.shapes[port.name]) is None or None in shape
    ]:
        yield _open_sizes(unsized, filled, given_shapes(settings, summary))
    for port in summary.inputs:
        shape = filled.shapes[port.name]
        if shape is not None and port.shape is not None and len(shape) != len(port.shape):
            yield Diagnostic(
                code="input.wrong-rank",
                summary=f"Input {quote(port.name)} has {counted(len(port.shape), 'dimension')}, "
                f"but its shape {shape_text(shape)} has {len(shape)}.",
                cause=f"The model declares it as [{shape_text(port.shape)}], and the rank cannot be changed.",
                fix=f"Give {counted(len(port.shape), 'size')}.",
                option=shape_option(settings, port.name),
            )
    if filled.batch_of_one:
        yield Diagnostic(
            severity=Severity.NOTE,
            code="input.batch-of-one",
            summary="The open batch size of "
            f"{listing(dict.fromkeys(quote(name) for name, _ in filled.batch_of_one), 4)} was set to 1.",
            fix="For another size, give the input's shape. For several, use batch gears.",
            option="input_shape",
        )
    for name, axes in filled.disputed.items():
        yield Diagnostic(
            severity=Severity.WARNING,
            code="input.unequal-sizes",
            summary=f"The size that the model calls {quote(name)} is given different values.",
            cause=f"It stands in {listing(f'{quote(port)} (axis {axis})' for port, axis in axes)}.",
            fix="Make them equal, unless the exporter used one name for sizes that may differ.",
            option="input_shape",
        )


def _open_sizes(ports: list[Port], filled: FilledShapes, given: dict[str, Shape]) -> Diagnostic:
    """One problem for all of them, since inputs mostly share their open sizes."""
    places: dict[str, None] = {}
    # The flag can be pasted: it keeps what was given, and skips inputs that only repeat a named size.
    templates = [f"{name}:{shape_text(shape)}" for name, shape in given.items()]
    for port in ports:
        asked_before = len(places)
        shape: list[object] = list(filled.shapes[port.name] or ())
        if not shape:
            places[f"the whole shape of {quote(port.name)}"] = None
        for axis in [axis for axis, size in enumerate(shape) if size is None]:
            name = symbol(port, axis)
            places[quote(name) if name else f"axis {axis} of {quote(port.name)}"] = None
            shape[axis] = f"<{name or 'size'}>"
        if len(places) > asked_before:
            templates.append(f"{port.name}:{','.join(map(str, shape)) or '<sizes>'}")
    return Diagnostic(
        code="input.open-size",
        summary=f"A size is needed for {listing(places, 6)}.",
        cause=f"The model leaves that open in {listing((quote(port.name) for port in ports), 6)}.",
        fix=f"A range such as 1~512, or gears, let it vary. {WINDOW_ADVICE} Enter it under Inputs. "
        f"{SHELL_ADVICE} Pass {flag_text('input_shape', ';'.join(templates))}",
        option="input_shape",
    )


def is_dynamic(settings: Settings, shapes: dict[str, Shape]) -> bool:
    """Whether sizes vary freely, and not by gear."""
    return gear_option(settings) is None and not all(map(is_static, shapes.values()))


def check_against_model(
    settings: Settings, summary: ModelSummary, shapes: dict[str, Shape]
) -> Iterator[Diagnostic]:
    """Sizes given where the model has fixed ones."""
    dynamic = is_dynamic(settings, shapes)
    for port in summary.inputs:
        for axis, size in enumerate(shapes[port.name]):
            fixed = fixed_size(port, axis)
            ends = size if isinstance(size, Range) else Range(size, size)
            if fixed is None or size == -1 or ends.low <= fixed <= ends.high:
                continue
            yield Diagnostic(
                severity=Severity.ERROR if dynamic else Severity.NOTE,
                code="input.outside-model" if dynamic else "input.resized",
                summary=f"Axis {axis} of input {quote(port.name)} is set to {size}, "
                f"but the model fixes it at {fixed}.",
                cause="In a dynamic model, atc wants each fixed size to lie within what is given (E10050)."
                if dynamic
                else "The new size is used, which works unless the old one is also written inside the graph.",
                fix=f"Include {fixed}, or export the model with that axis open." if dynamic else "",
                option=shape_option(settings, port.name),
            )


def misleads_atc(name: str) -> bool:
    """atc searches the whole flag, names and all, for separators and the marks of a dynamic size."""
    return any(mark in name for mark in (";", "~", "-1"))


def check_spelling(settings: Settings, shapes: dict[str, Shape]) -> Iterator[Diagnostic]:
    """What --input_shape cannot say. A static model needs no such flag, so its names do no harm."""
    static = all(map(is_static, shapes.values()))
    for name, shape in shapes.items():
        if 0 in shape:
            yield Diagnostic(
                code="input.empty",
                summary=f"Input {quote(name)} has a size of 0 in its shape {shape_text(shape)}.",
                cause="atc takes only sizes above 0 (E10011).",
                fix="Give a size of 1 or more, or a range such as 0~8. "
                "An input that is always empty can be given a fixed value.",
                option=shape_option(settings, name),
            )
        mark = ";" if ";" in name else "~" if "~" in name and gear_option(settings) else None
        if mark and not static:
            yield Diagnostic(
                code="input.unusable-name",
                summary=f"The name of input {quote(name)} holds a '{mark}', which atc would take for syntax.",
                cause="A model whose shapes vary must have its inputs listed by name in the atc command.",
                fix="Rename the input when you export the model, or use static shapes.",
                option="input_shape",
            )


def check_values(settings: Settings, summary: ModelSummary, shapes: dict[str, Shape]) -> Iterator[Diagnostic]:
    """Fixed values and value ranges against each input's shape and type."""
    for port in summary.inputs:
        values = settings.input_values.get(port.name, ())
        if values and (fault := _fixed_value_fault(port, shapes[port.name], values)):
            yield Diagnostic(
                code="input.wrong-value",
                summary=f"Input {quote(port.name)} cannot take that fixed value.",
                cause=fault[0],
                fix=fault[1],
                option="input_values",
            )
        if port.name in settings.input_ranges and (limits := _integer_limits(port.dtype)):
            low, high = settings.input_ranges[port.name]
            if math.ceil(low) > math.floor(high) or low < limits[0] or high > float(limits[1]):
                yield Diagnostic(
                    code="input.wrong-range",
                    summary=f"Input {quote(port.name)} cannot take the values from {low:g} to {high:g}.",
                    cause=f"It is {port.dtype}, which holds whole numbers from {limits[0]} to {limits[1]}.",
                    fix="Give a range of such numbers.",
                    option="input_ranges",
                )
    if summary.inputs and all(port.name in settings.input_values for port in summary.inputs):
        yield Diagnostic(
            code="input.none-left",
            summary="Every input has a fixed value.",
            cause="atc refuses a model without an input (E16001).",
            fix="Leave at least one input free.",
            option="input_values",
        )


def _fixed_value_fault(port: Port, shape: Shape, values: tuple[int | float, ...]) -> tuple[str, str] | None:
    if not is_static(shape):
        return (
            f"Its shape {shape_text(shape)} varies, and a constant's cannot.",
            "Give it a static shape, or leave it free.",
        )
    count = math.prod(size for size in shape if isinstance(size, int))
    if count > MAX_FIXED_ELEMENTS:
        return (
            f"It has {count:,} elements, and the limit for a fixed input is {MAX_FIXED_ELEMENTS:,}.",
            "Give it a smaller shape, or leave it free.",
        )
    if len(values) not in (1, count):
        return (
            f"Its shape [{shape_text(shape)}] holds {counted(count, 'element')}, not {len(values)}.",
            f"Give {counted(count, 'number')}, or one for all.",
        )
    limits = _integer_limits(port.dtype)
    if limits and not all(value == int(value) and limits[0] <= value <= limits[1] for value in values):
        return f"It is {port.dtype}.", f"Give whole numbers from {limits[0]} to {limits[1]}."
    largest = {"float16": 65504.0, "float32": 3.4028235e38}.get(port.dtype, math.inf)
    if any(abs(value) > largest for value in values):
        return f"It is {port.dtype}.", f"Give numbers between -{largest:g} and {largest:g}."
    return None


def _integer_limits(dtype: str) -> tuple[int, int] | None:
    match = re.fullmatch(r"(u?)int(\d+)", dtype)
    if not match:
        return (0, 1) if dtype == "bool" else None
    span = 1 << int(match[2])
    return (0, span - 1) if match[1] else (-span // 2, span // 2 - 1)
