"""From what the user said of shapes to what atc is told, and the shapes to check the model at."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

from omforge.diagnostics import Diagnostic, SettingsError, errors_in
from omforge.settings.gears import BATCH, DIMS, IMAGE, gear_axes, gear_columns, gear_option, gears_of
from omforge.settings.model_summary import ModelSummary
from omforge.settings.open_sizes import Axis, fill_shapes, given_shapes
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import Settings
from omforge.settings.probes import LARGER_SCALES, probed_ends
from omforge.settings.rules import gears as gear_rules
from omforge.settings.rules import inputs as input_rules
from omforge.settings.shapes import MAX_ELEMENTS, Shape, is_static, shape_text
from omforge.settings.typed_text import quote


@dataclass(frozen=True)
class ShapeCase:
    """One static shape for every input."""

    label: str
    shapes: dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class InputShapes:
    """`declared` is in the model's order. `cases` are the static shape, each gear, or both ends.

    `larger_cases` can each stand in for `cases`, if the model breaks at the sizes that we chose for a -1.
    """

    declared: dict[str, Shape]
    cases: tuple[ShapeCase, ...]
    geared: bool = False
    problems: tuple[Diagnostic, ...] = ()
    larger_cases: tuple[tuple[ShapeCase, ...], ...] = ()

    def apply(self, settings: Settings) -> Settings:
        """The settings with every shape in input_shape, as the prepared model is to be compiled."""
        settings = fold_option_maps(settings)
        shapes = _free(settings, self.declared)
        positions = {name: str(position) for position, name in enumerate(shapes)}
        hints = {
            positions[name]: settings.input_hint_shape[str(position)]
            for position, name in enumerate(self.declared)
            if name in positions and str(position) in settings.input_hint_shape
        }
        # The prepared model carries its static shapes, so the flag can go where a name would spoil it.
        if all(map(is_static, shapes.values())) and any(map(input_rules.misleads_atc, shapes)):
            shapes = {}
        changes: dict[str, object] = {
            "input_shape": shapes,
            "input_shape_map": (),
            "input_shape_range": {},
            "input_hint_shape": hints,
        }
        if gear_option(settings) == DIMS:
            axes = gear_axes(shapes)
            changes[DIMS] = [[case.shapes[name][axis] for name, axis in axes] for case in self.cases]
            changes["input_format"] = settings.input_format or "ND"
        return settings.updated(changes)


def resolve_shapes(settings: Settings, summary: ModelSummary) -> InputShapes:
    """Raises SettingsError with all that is wrong at the first step that fails."""
    settings = fold_option_maps(settings)
    problems: list[Diagnostic] = []

    def step(*checks: Iterable[Diagnostic]) -> None:
        problems.extend(problem for check in checks for problem in check)
        if errors := errors_in(problems):
            raise SettingsError(*errors)

    step(input_rules.check_input_names(settings, summary), gear_rules.check_gear_lists(settings))
    given, filled = given_shapes(settings, summary), fill_shapes(settings, summary)
    step(input_rules.check_filled(settings, summary, filled))
    declared = cast(dict[str, Shape], filled.shapes)
    step(
        input_rules.check_against_model(settings, summary, declared),
        input_rules.check_values(settings, summary, declared),
        input_rules.check_spelling(settings, _free(settings, declared)),
        gear_rules.check_geared_shapes(settings, _free(settings, declared), given),
    )
    if option := gear_option(settings):
        columns = gear_columns(option, declared, given, filled.copied_from)
        cases = tuple(
            _case(
                _gear_label(option, gear), declared, {axis: gear[column] for axis, column in columns.items()}
            )
            for gear in gears_of(settings, option)
        )
    else:
        cases = _ends(summary, declared)
    step(_check_sizes(cases))
    scales = LARGER_SCALES if option is None and gear_axes(declared) else ()
    larger = tuple(_ends(summary, declared, scale) for scale in scales)
    return InputShapes(declared, cases, option is not None, tuple(problems), larger)


def _free(settings: Settings, shapes: dict[str, Shape]) -> dict[str, Shape]:
    return {name: shape for name, shape in shapes.items() if name not in settings.input_values}


def _gear_label(option: str, gear: tuple[int, ...]) -> str:
    if option == IMAGE:
        return f"image size {gear[0]}x{gear[1]}"
    return f"{'batch' if option == BATCH else 'gear'} {shape_text(gear)}"


def _case(label: str, declared: dict[str, Shape], sizes: dict[Axis, int]) -> ShapeCase:
    return ShapeCase(
        label,
        {
            name: tuple(sizes.get((name, axis), cast(int, size)) for axis, size in enumerate(shape))
            for name, shape in declared.items()
        },
    )


def _ends(summary: ModelSummary, declared: dict[str, Shape], scale: int = 1) -> tuple[ShapeCase, ...]:
    low, high = probed_ends(summary, declared, scale)
    if not low:
        return (_case("static", declared, {}),)
    unbounded = bool(gear_axes(declared))
    return (
        _case("small sizes" if unbounded else "smallest sizes", declared, low),
        _case("moderate sizes" if unbounded else "largest sizes", declared, high),
    )


def _check_sizes(cases: tuple[ShapeCase, ...]) -> Iterator[Diagnostic]:
    for case in cases:
        for name, shape in case.shapes.items():
            if math.prod(shape) > MAX_ELEMENTS:
                yield Diagnostic(
                    code="input.too-large",
                    summary=f"Input {quote(name)} is too large with the shape {shape_text(shape)}.",
                    cause=f"The limit is {MAX_ELEMENTS} elements, "
                    "which is more than any chip's memory holds.",
                    fix="Use smaller sizes.",
                    option="input_shape",
                )
                return
