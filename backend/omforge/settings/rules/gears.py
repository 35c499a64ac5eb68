"""Whether the gears, and the -1s that they fill, are as atc wants them."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.settings.gears import BATCH, DIMS, GEAR_OPTIONS, IMAGE, gear_axes, gear_option, gears_of
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy, title, unset
from omforge.settings.shapes import Range, Shape, shape_text
from omforge.settings.typed_text import counted, quote

ADVISED_BATCH = 2048


def check_gear_lists(settings: Settings) -> Iterator[Diagnostic]:
    """What can be said of the gears alone."""
    chosen = [name for name in (*GEAR_OPTIONS, "input_shape_range") if getattr(settings, name)]
    for name in chosen[1:]:
        yield Diagnostic(
            code="gears.several-kinds",
            summary=f"{title(name)} cannot be combined with {title(chosen[0])}.",
            cause="atc takes one kind of varying shape for a model (E10009).",
            fix="Keep one. Dimension gears can vary the batch and the image size together.",
            option=name,
            remedy=unset(name),
        )
    if option := gear_option(settings):
        yield from _check_list(option, gears_of(settings, option))


def _check_list(option: str, gears: tuple[tuple[int, ...], ...]) -> Iterator[Diagnostic]:
    if len(gears) == 1:
        yield Diagnostic(
            code="gears.too-few",
            summary=f"{title(option)} has only one gear.",
            cause="atc needs at least two (E10035).",
            fix="Add a gear, or drop the gears and put these sizes in the input shapes.",
            option=option,
        )
    if repeated := [gear for gear, count in Counter(gears).items() if count > 1]:
        distinct = [gear[0] if option == BATCH else gear for gear in dict.fromkeys(gears)]
        yield Diagnostic(
            code="gears.repeated",
            summary=f"{title(option)} has the gear {shape_text(repeated[0])} more than once.",
            cause="atc refuses a repeated gear (E10039).",
            fix="List each gear once.",
            option=option,
            remedy=remedy("Remove the repeats", **{option: distinct}),
        )
    width = 2 if option == IMAGE else Counter(map(len, gears)).most_common(1)[0][0]
    if odd := next((gear for gear in gears if len(gear) != width), None):
        yield Diagnostic(
            code="gears.uneven",
            summary=f"The gear {shape_text(odd)} of {title(option)} "
            f"has {counted(len(odd), 'size')}, not {width}.",
            cause="An image gear is a height and a width (E10020)."
            if option == IMAGE
            else "All gears fill the same places (E10037).",
            fix="Put ',' between the sizes of a gear, and ';' between gears.",
            option=option,
            remedy=_repeated_sizes(option, gears, max(width, *map(len, gears)) if option == DIMS else width),
        )
    if option == BATCH and max(gears)[0] > ADVISED_BATCH:
        yield Diagnostic(
            severity=Severity.WARNING,
            code="gears.large-batch",
            summary=f"The batch gear {max(gears)[0]} is above the {ADVISED_BATCH} that the vendor advises.",
            cause="The device sets memory aside for the largest gear, whichever one runs.",
            fix="Drop it, and run a smaller gear several times.",
            option=option,
        )


def check_geared_shapes(
    settings: Settings, shapes: dict[str, Shape], given: dict[str, Shape]
) -> Iterator[Diagnostic]:
    """`shapes` are those that atc will be told, and `given` those that the user wrote."""
    option = gear_option(settings)
    if option is None:
        return
    for name, shape in shapes.items():
        if any(isinstance(size, Range) for size in shape):
            yield Diagnostic(
                code="gears.with-range",
                summary=f"Input {quote(name)} has a range in its shape, {shape_text(shape)}, "
                "and there are gears too.",
                cause="A model has either gears or ranges (E10040).",
                fix="Write -1 for the sizes that the gears set and a number for the others, "
                "or drop the gears.",
                option="input_shape",
                remedy=unset(option),
            )
            return
    if not gear_axes(shapes):
        yield _nothing_varies(option, shapes)
    elif option == DIMS:
        yield from _check_dims(settings, len(gear_axes(given)))
    else:
        yield from islice(_check_places(settings, option, shapes), 1)  # one remedy mends them all


def _nothing_varies(option: str, shapes: dict[str, Shape]) -> Diagnostic:
    places = {
        BATCH: "as the first size",
        IMAGE: "for the height and the width",
        DIMS: "for each size that varies",
    }
    opened: dict[str, Shape] = {}
    if len(shapes) == 1:
        ((name, shape),) = shapes.items()
        if option == BATCH and shape:
            opened = {name: (-1, *shape[1:])}
        if option == IMAGE and len(shape) == 4:
            opened = {name: (*shape[:2], -1, -1)}
    return Diagnostic(
        code="gears.no-open-size",
        summary=f"{title(option)} is set, but no input shape has a -1 for the gears to fill.",
        cause="atc puts a gear's sizes where the input shapes say -1.",
        fix=f"In input_shape, write -1 {places[option]}.",
        option=option,
        remedy=remedy(f"Write -1 {places[option]}", input_shape=opened) if opened else None,
    )


def _check_dims(settings: Settings, places: int) -> Iterator[Diagnostic]:
    widths = {len(gear) for gear in settings.dynamic_dims}
    if len(widths) == 1 and places not in widths:
        yield Diagnostic(
            code="gears.wrong-width",
            summary=f"Each gear of {title(DIMS)} has {counted(widths.pop(), 'size')}, "
            f"but the input shapes have -1 in {counted(places, 'place')}.",
            cause="A gear needs one size for every -1, counted over all inputs, "
            "even where two are always equal.",
            fix=f"Give each gear {counted(places, 'size')}, in the order in which the -1s are written.",
            option=DIMS,
            remedy=_repeated_sizes(DIMS, settings.dynamic_dims, places),
        )


def _repeated_sizes(option: str, gears: tuple[tuple[int, ...], ...], width: int) -> Remedy | None:
    """Clear only if each gear of another width holds one size, once or several times."""
    if not width or any(len(gear) != width and len(set(gear)) > 1 for gear in gears):
        return None
    whole = [gear if len(gear) == width else gear[:1] * width for gear in gears]
    return remedy("Repeat each size for every -1", **{option: whole})


def _check_places(settings: Settings, option: str, shapes: dict[str, Shape]) -> Iterator[Diagnostic]:
    for name, shape in shapes.items():
        axes = [axis for _, axis in gear_axes({name: shape})]
        if option == BATCH and not shape:
            yield Diagnostic(
                code="gears.scalar-input",
                summary=f"Input {quote(name)} is a scalar, which rules out batch gears.",
                cause="With gears every input must be listed, "
                "yet atc's check of batch gears refuses a scalar (E10012).",
                fix="Use dimension gears, which give the same model, or give the input a fixed value.",
                option=option,
                remedy=_as_dimension_gears(settings, option, shapes),
            )
        elif axes and not (axes == [0] if option == BATCH else axes == [2, 3] and len(shape) == 4):
            yield Diagnostic(
                code="gears.misplaced",
                summary=f"Input {quote(name)} has the shape {shape_text(shape)}, "
                f"whose -1 does not fit {title(option)}.",
                cause="Batch gears set the first size and no other (E10018)."
                if option == BATCH
                else "Image gears set the last two of four sizes, both of them and no other (E10019).",
                fix="Move the -1, or use dimension gears, which can set any size.",
                option=option,
                remedy=_as_dimension_gears(settings, option, shapes),
            )


def _as_dimension_gears(settings: Settings, option: str, shapes: dict[str, Shape]) -> Remedy | None:
    """Clear only if each varying input has as many -1s as a gear has sizes."""
    gears = gears_of(settings, option)
    counts = Counter(name for name, _ in gear_axes(shapes))
    if {*counts.values(), *map(len, gears)} != {len(gears[0])}:
        return None
    changes = {option: (), DIMS: [gear * len(counts) for gear in gears]}
    return remedy("Use dimension gears", input_shape=shapes, input_format=None, **changes)
