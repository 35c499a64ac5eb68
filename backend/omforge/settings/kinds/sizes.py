"""Options that hold shapes, gears, or the values of inputs."""

import re
from typing import Any

from omforge.settings.kinds.base import Kind, OfNumbers
from omforge.settings.kinds.lists import Table
from omforge.settings.shapes import Shape, parse_shape, read_shape, shape_text, split_sizes
from omforge.settings.typed_text import (
    LARGEST_INTEGER,
    ascii_punctuation,
    check_finite,
    parse_integer,
    parse_number,
    quote,
    split,
)

# Four times what any chip takes, so that a list that is merely too long is kept and reported.
MAX_GEARS = 1024


class Shapes(Table):
    """Shapes by name. An entry splits at its last colon, since names such as 'onnx::Add_0' hold some."""

    given_as = dict[str, tuple[Any, ...]]

    def __init__(self, example: str, bracketed: bool = False) -> None:
        self.example, self.bracketed = example, bracketed

    @property
    def allowed(self) -> str:
        return f"shapes such as {self.example}"

    def entries(self, text: str) -> list[str]:
        entries = super().entries(text)
        for entry in entries:
            # Split at its last colon, 'a:1,3,b:1' would pass for one input named 'a:1,3,b'.
            if re.search(r":\[?[-\d~]+\]?\s*,[^:]*:", ascii_punctuation(entry)):
                raise ValueError(f"{quote(entry)} seems to hold two inputs without a ';' between them.")
        return entries

    def parse_value(self, text: str) -> Shape:
        return parse_shape(text)

    def check_value(self, value: Shape) -> Shape:
        return read_shape(value)

    def value_text(self, value: Shape) -> str:
        return f"[{shape_text(value)}]" if self.bracketed else shape_text(value)


class ShapeList(Kind):
    empty: Any = ()
    given_as = tuple[tuple[Any, ...], ...]

    @property
    def allowed(self) -> str:
        return "one shape for each input, such as [1,3,224,224];[1,4]"

    def parse(self, text: str) -> tuple[Shape, ...]:
        return tuple(map(parse_shape, split(text, ";")))

    def check(self, value: tuple[Shape, ...]) -> tuple[Shape, ...]:
        return tuple(map(read_shape, value))

    def text(self, value: tuple[Shape, ...]) -> str:
        return ";".join(f"[{shape_text(shape)}]" for shape in value)


def _check_gears(gears: tuple[tuple[int, ...], ...]) -> None:
    if len(gears) > MAX_GEARS:
        raise ValueError(f"There are {len(gears)} gears; no chip takes more than 256.")
    for gear in gears:
        if not gear or not all(1 <= size <= LARGEST_INTEGER for size in gear):
            raise ValueError(f"The gear {quote(shape_text(gear))} needs sizes from 1 to {LARGEST_INTEGER}.")


class BatchGears(OfNumbers):
    empty: Any = ()

    @property
    def allowed(self) -> str:
        return "batch sizes such as 1,4,8"

    def parse(self, text: str) -> tuple[int, ...]:
        return tuple(map(parse_integer, split_sizes(text.replace(";", ","))))

    def check(self, value: tuple[int, ...]) -> tuple[int, ...]:
        _check_gears(tuple((size,) for size in value))
        return value

    def text(self, value: tuple[int, ...]) -> str:
        return shape_text(value)


class Gears(OfNumbers):
    empty: Any = ()

    def __init__(self, example: str) -> None:
        self.example = example

    @property
    def allowed(self) -> str:
        return f"gears such as {self.example}"

    def parse(self, text: str) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(map(parse_integer, split_sizes(gear))) for gear in split(text, ";\n"))

    def check(self, value: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
        _check_gears(value)
        return value

    def text(self, value: tuple[tuple[int, ...], ...]) -> str:
        return ";".join(map(shape_text, value))


class FixedValues(Table, OfNumbers):
    @property
    def allowed(self) -> str:
        return "numbers by input, such as speaker:3;scales:0.667,1,0.8"

    def parse_value(self, text: str) -> tuple[int | float, ...]:
        return tuple(map(parse_number, split(text.strip("[]()"), r",\s")))

    def check_value(self, value: tuple[int | float, ...]) -> tuple[int | float, ...]:
        if not value:
            raise ValueError("An input has no number.")
        return tuple(map(check_finite, value))

    def value_text(self, value: tuple[int | float, ...]) -> str:
        return ",".join(map(str, value))


class ValueRanges(FixedValues):
    @property
    def allowed(self) -> str:
        return "the lowest and highest value by input, such as image:0~1;ids:0~30521"

    def parse_value(self, text: str) -> tuple[int | float, ...]:
        ends = super().parse_value(text.replace("~", ",").replace("..", ","))
        if len(ends) != 2:
            raise ValueError(f"{quote(text)} is not two numbers.")
        return ends

    def check_value(self, value: tuple[int | float, ...]) -> tuple[int | float, ...]:
        low, high = super().check_value(value)
        if low > high:
            raise ValueError(f"The range {self.value_text(value)} runs backwards.")
        return low, high

    def value_text(self, value: tuple[int | float, ...]) -> str:
        return "~".join(str(end).removesuffix(".0") for end in value)
