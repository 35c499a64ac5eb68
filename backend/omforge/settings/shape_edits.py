"""Editing shapes by what a size means ("sequence", "the batch") and not by where its -1s stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from omforge.settings.gears import BATCH, DIMS, GEAR_OPTIONS, gear_axes, gear_columns, gear_option, gears_of
from omforge.settings.model_summary import ModelSummary
from omforge.settings.open_sizes import Axis, axes_by_symbol, fill_shapes, fixed_size, given_shapes, symbol
from omforge.settings.options import Settings
from omforge.settings.shapes import Range, Shape

_NO_SHAPES: dict[str, Any] = {"input_shape": {}, "input_shape_map": (), "input_shape_range": {}}
_NO_GEARS: dict[str, Any] = dict.fromkeys(GEAR_OPTIONS, ())

Gears = Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class Size:
    """The axes that the model gives one name, or a single axis that has none."""

    label: str
    axes: tuple[Axis, ...]
    is_open: bool = False


def _alone(axis: Axis, is_open: bool = False) -> Size:
    return Size(f"{axis[0]}[{axis[1]}]", (axis,), is_open)


def sizes_of(summary: ModelSummary) -> list[Size]:
    """Every axis of every input, the open ones first."""
    sizes = [Size(name, tuple(axes), is_open=True) for name, axes in axes_by_symbol(summary).items()]
    sizes += [
        _alone((port.name, axis), fixed_size(port, axis) is None)
        for port in summary.inputs
        for axis in range(len(port.shape or ()))
        if symbol(port, axis) is None
    ]
    return sorted(sizes, key=lambda size: not size.is_open)


def values_by_axis(settings: Settings, summary: ModelSummary) -> dict[Axis, int | Range | None]:
    shapes = fill_shapes(settings, summary).shapes
    return {(name, axis): size for name, shape in shapes.items() for axis, size in enumerate(shape or ())}


def shape_changes(
    settings: Settings, summary: ModelSummary | None, shapes: Mapping[str, Shape]
) -> dict[str, Any]:
    """The changes that make these the only shapes given.

    A -1 that an input used to take over from another needs a size of its own in each dimension gear.
    """
    changes = _NO_SHAPES | {"input_shape": dict(shapes)}
    given, axes = given_shapes(settings, summary), gear_axes(shapes)
    written = gear_axes(given)
    if summary and {len(gear) for gear in settings.dynamic_dims} == {len(written)}:
        filled = fill_shapes(settings, summary)
        columns = gear_columns(DIMS, filled.shapes, given, filled.copied_from)
        if set(written) <= set(axes) <= set(columns):
            changes[DIMS] = [[gear[columns[axis]] for axis in axes] for gear in settings.dynamic_dims]
    return changes


def with_sizes(
    settings: Settings, summary: ModelSummary, sizes: Mapping[Axis, int | Range | None]
) -> dict[str, Shape]:
    """The given shapes, with some axes changed. None gives an axis back to the model.

    An input that is left with an open size, or with the shape it would have anyway, gets no entry.
    """
    shapes = given_shapes(settings, summary)
    present = fill_shapes(settings, summary).shapes
    unstated = values_by_axis(settings.updated(_NO_SHAPES | _NO_GEARS), summary)
    for name in dict.fromkeys(name for name, _ in sizes if name in present):
        axes = [(name, axis) for axis in range(len(present[name] or ()))]
        wanted = [sizes.get(axis, size) for axis, size in zip(axes, present[name] or (), strict=True)]
        plain = [unstated.get(axis) for axis in axes]
        shape = [default if size is None else size for size, default in zip(wanted, plain, strict=True)]
        if None in shape or shape == plain:
            shapes.pop(name, None)
        else:
            shapes[name] = cast(Shape, tuple(shape))
    return shapes


def gear_table(settings: Settings, summary: ModelSummary | None, option: str) -> tuple[list[Size], Gears]:
    """The columns of the gear editor and its rows. A column without axes is a bare position in a gear."""
    gears = gears_of(settings, option)
    if option != DIMS:
        return _fixed_columns(settings, summary, option), gears
    written = gear_axes(given_shapes(settings, summary))
    if summary is None or any(len(gear) != len(written) for gear in gears):
        width = max(len(written), *map(len, gears), 1)
        labels = [_alone(axis).label for axis in written]
        labels += [f"Size {column + 1}" for column in range(len(written), width)]
        return [Size(label, ()) for label in labels], gears
    if not written:
        values = values_by_axis(settings, summary)
        opened = [size for size in sizes_of(summary) if size.is_open]
        varying = [size for size in opened if not isinstance(values.get(size.axes[0]), int)]
        return varying or opened[-1:] or sizes_of(summary)[:1], gears
    size_at = {axis: size for size in sizes_of(summary) for axis in size.axes}
    columns: dict[Size, tuple[int, ...]] = {}
    for position, axis in enumerate(written):
        column = tuple(gear[position] for gear in gears)
        if columns.setdefault(size_at.get(axis, _alone(axis)), column) != column:
            return [_alone(axis) for axis in written], gears
    return list(columns), list(zip(*columns.values(), strict=True))


def _fixed_columns(settings: Settings, summary: ModelSummary | None, option: str) -> list[Size]:
    """What batch or image gears fill: the axes set to -1, else the open ones, else the first input's."""
    labels = {0: "Batch"} if option == BATCH else {2: "Height", 3: "Width"}
    if summary is None:
        return [Size(label, ()) for label in labels.values()]
    shapes = fill_shapes(settings, summary).shapes
    ports = [port for port in summary.inputs if port.name not in settings.input_values]
    ranks = range(1, 99) if option == BATCH else (4,)
    fitting = {port.name: shape for port in ports if (shape := shapes[port.name]) and len(shape) in ranks}
    ends = {name: [shape[axis] for axis in labels] for name, shape in fitting.items()}
    marked = [name for name in ends if -1 in ends[name]] if gear_option(settings) == option else []
    geared = settings.updated(_NO_SHAPES | _NO_GEARS | {option: "1" if option == BATCH else "1,1"})
    opened = dict.fromkeys(name for name, _ in gear_axes(fill_shapes(geared, summary).shapes) if name in ends)
    alike = [name for name in ends if ends[name] == next(iter(ends.values()))]
    names = marked or list(opened) or alike
    return [Size(label, tuple((name, axis) for name in names)) for axis, label in labels.items()]


def gear_changes(
    settings: Settings,
    summary: ModelSummary | None,
    option: str | None,
    columns: Sequence[Size],
    gears: Gears,
) -> dict[str, Any]:
    """The changes that put in these gears, or none, and move the -1s to suit. Raises ValueError."""
    if not option or not gears:
        if summary is None or gear_option(settings) is None:
            return dict(_NO_GEARS)
        released = gear_axes(fill_shapes(settings, summary).shapes)
        return (
            _NO_GEARS | _NO_SHAPES | {"input_shape": with_sizes(settings, summary, dict.fromkeys(released))}
        )
    changes = _NO_GEARS | {option: [gear[0] for gear in gears] if option == BATCH else gears}
    if gear_option(settings) != option:
        changes["input_format"] = None  # the one that these gears need is then chosen
    if summary is None or not all(column.axes for column in columns):
        return changes
    column_of = {axis: position for position, column in enumerate(columns) for axis in column.axes}
    shapes = with_sizes(
        settings, summary, _no_longer_varying(settings, summary, option) | dict.fromkeys(column_of, -1)
    )
    if option == DIMS:
        if set(axes := gear_axes(shapes)) != set(column_of):
            raise ValueError(
                "Those inputs have another open size. Add it to the sizes that vary; "
                "it may be the same in every gear."
            )
        changes[DIMS] = [[gear[column_of[axis]] for axis in axes] for gear in gears]
    return changes | _NO_SHAPES | {"input_shape": shapes}


def _no_longer_varying(settings: Settings, summary: ModelSummary, option: str) -> dict[Axis, int | None]:
    """What each -1 becomes if no column fills it: its size in the first gear, if it had one."""
    columns, gears = gear_table(settings, summary, option)
    first = {
        axis: size
        for column, size in zip(columns, gears[0] if gears else (), strict=False)
        for axis in column.axes
    }
    return {axis: first.get(axis) for axis in gear_axes(fill_shapes(settings, summary).shapes)}
