"""Gears: several fixed shapes in one compiled model."""

from collections.abc import Mapping

from omforge.settings.open_sizes import Axis
from omforge.settings.options import Settings

BATCH, IMAGE, DIMS = GEAR_OPTIONS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")


def gear_option(settings: Settings) -> str | None:
    """The name of the option whose gears are in use."""
    return next((name for name in GEAR_OPTIONS if getattr(settings, name)), None)


def gears_of(settings: Settings, option: str) -> tuple[tuple[int, ...], ...]:
    if option == BATCH:
        return tuple((size,) for size in settings.dynamic_batch_size)
    return settings.dynamic_image_size if option == IMAGE else settings.dynamic_dims


def gear_axes(shapes: Mapping[str, tuple[object, ...] | None]) -> list[Axis]:
    """Every -1, in the order in which atc deals out the sizes of a dimension gear."""
    return [
        (name, axis) for name, shape in shapes.items() for axis, size in enumerate(shape or ()) if size == -1
    ]


def gear_columns(
    option: str,
    shapes: Mapping[str, tuple[object, ...] | None],
    given: Mapping[str, tuple[object, ...]],
    copied_from: Mapping[Axis, Axis],
) -> dict[Axis, int]:
    """For each -1 of the filled `shapes`, the position in a gear that sets it."""
    if option == DIMS:
        written = {axis: column for column, axis in enumerate(gear_axes(given))}
        return {axis: written[copied_from.get(axis, axis)] for axis in gear_axes(shapes)}
    return {(name, axis): 0 if option == BATCH else axis - 2 for name, axis in gear_axes(shapes)}
