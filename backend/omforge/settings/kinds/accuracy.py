"""The kinds of the accuracy forecast's options."""

from omforge.settings.kinds.base import OfNumbers
from omforge.settings.kinds.lists import Table
from omforge.settings.kinds.scalars import File, Integer, Text
from omforge.settings.typed_text import check_finite, parse_integer, parse_number, plain

_HALVINGS = Integer(-60, 60)


class Similarity(Text):
    def __init__(self) -> None:
        super().__init__("a number above 0 and below 1, such as 0.999")

    def parse(self, text: str) -> str:
        return str(parse_number(plain(text).replace(",", ".")))

    def check(self, value: float) -> float:
        if not 0 < value < 1:
            raise ValueError(f"{value:g} is out of range.")
        return value


class PerChannel(Text, OfNumbers):
    def __init__(self, zero: bool = True) -> None:
        super().__init__("one number, or three with commas between them")
        self._zero = zero

    def read(self, text: str) -> tuple[float, ...] | None:
        words = (super().read(text) or "").strip("[]()").replace(",", " ").split()
        return tuple(map(parse_number, words)) or None

    def tidy(self, text: str) -> str:
        return plain(text)

    def check(self, value: tuple[float, ...]) -> tuple[float, ...]:
        if len(value) not in (1, 3):
            raise ValueError(f"There are {len(value)} numbers.")
        if not self._zero and 0 in value:
            raise ValueError("Nothing can be divided by 0.")
        return tuple(map(check_finite, value))

    def text(self, value: tuple[float, ...]) -> str:
        return ",".join(str(number).removesuffix(".0") for number in value)


class Exponents(Table, OfNumbers):
    @property
    def allowed(self) -> str:
        return "entries such as conv1:4;relu1:4"

    def parse_value(self, text: str) -> int:
        return parse_integer(text)

    def check_value(self, value: int) -> int:
        return _HALVINGS.check(value)


class Samples(File):
    """A file or a folder that only omforge reads."""

    def __init__(self) -> None:
        super().__init__("*.npy *.npz *.bin *.png *.jpg *.jpeg *.bmp")

    @property
    def allowed(self) -> str:
        return "the path of a file or a folder"
