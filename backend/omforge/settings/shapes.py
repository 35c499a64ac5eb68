"""A shape as the user states it: sizes, -1 for a gear or an open size, and ranges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from omforge.settings.typed_text import LARGEST_INTEGER, parse_integer, quote

MAX_RANK = 32
MAX_ELEMENTS = 2**38  # even as bytes, more than this fits on no chip


@dataclass(frozen=True)
class Range:
    """Any size from `low` to `high`, both included."""

    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.low}~{self.high}"


def read_dimension(value: object) -> int | Range:
    """A checked dimension from a number, a Range, or the text of either."""
    text = str(value).strip()
    if "~" in text:
        low, high = map(parse_integer, text.split("~", 1))
        if not 0 <= low <= high <= LARGEST_INTEGER:
            raise ValueError(
                f"The range {quote(text)} must rise, from 0 or more to {LARGEST_INTEGER} at most."
            )
        return Range(low, high)
    size = parse_integer(text)
    if not -1 <= size <= LARGEST_INTEGER:
        raise ValueError(f"The size {size} is neither -1 nor between 1 and {LARGEST_INTEGER}.")
    return size


Shape = tuple[int | Range, ...]


def split_sizes(text: str) -> list[str]:
    """'1,3,224', '[1, 3, 224]', '1x3x224' and '1 3 224' all give three items."""
    inner = re.sub(r" ?~ ?", "~", " ".join(text.split()))
    if inner[:1] + inner[-1:] in ("[]", "()"):
        inner = inner[1:-1]
    inner = inner.strip().removesuffix(",").strip()
    items = re.split(r" ?, ?|(?<=\d) ?[x×*] ?(?=[-\d])| ", inner) if inner else []
    if "" in items:
        raise ValueError(f"{quote(text)} has a comma with no number before it.")
    return items


def parse_shape(text: str) -> Shape:
    return read_shape(split_sizes(text))


def read_shape(sizes: Sequence[object]) -> Shape:
    if len(sizes) > MAX_RANK:
        raise ValueError(f"A shape has {len(sizes)} dimensions; the limit is {MAX_RANK}.")
    return tuple(map(read_dimension, sizes))


def shape_text(shape: tuple[int | Range | str | None, ...]) -> str:
    """atc's syntax. A model's own shape can be shown too: an open size as its name, or '?'."""
    return ",".join("?" if dimension is None else str(dimension) for dimension in shape)


def is_static(shape: Shape) -> bool:
    return all(isinstance(dimension, int) and dimension >= 0 for dimension in shape)
