"""Options that hold one value."""

import re
from collections.abc import Iterable, Mapping

from omforge.chips.socs import all_chips
from omforge.settings.kinds.base import Kind, check_one_line, unique
from omforge.settings.typed_text import (
    LARGEST_INTEGER,
    did_you_mean,
    listing,
    model_name,
    parse_integer,
    partition,
    plain,
    quote,
    split,
    unquoted,
    with_home,
)


def pick(text: str, values: Iterable[str], aliases: Mapping[str, str] | None = None) -> str:
    """The value that `text` spells, whatever its case, and with '-' or ' ' for '_'."""

    def fold(word: str) -> str:
        return re.sub(r"[-_\s]", "_", word.lower())

    spellings = {value: value for value in values} | dict(aliases or {})
    for spelling, value in spellings.items():
        if fold(spelling) == fold(text):
            return value
    raise ValueError(f"{quote(text)} is not an allowed value. {did_you_mean(text, spellings)}".strip())


class Switch(Kind):
    """On or off. `words` are atc's for off and on, which differ from flag to flag."""

    def __init__(self, off: str = "false", on: str = "true") -> None:
        self.words = (off, on)

    @property
    def allowed(self) -> str:
        return " or ".join(reversed(self.words))

    def parse(self, text: str) -> bool:
        if text.lower() in ("1", "t", "true", "y", "yes", "on"):
            return True
        if text.lower() in ("0", "f", "false", "n", "no", "off"):
            return False
        raise ValueError(f"{quote(text)} means neither on nor off.")

    def text(self, value: bool) -> str:
        return self.words[value]


class Integer(Kind):
    def __init__(self, low: int = 0, high: int = LARGEST_INTEGER) -> None:
        self.low, self.high = low, high

    @property
    def allowed(self) -> str:
        return f"a whole number from {self.low} " + (
            "up" if self.high == LARGEST_INTEGER else f"to {self.high}"
        )

    def parse(self, text: str) -> int:
        return parse_integer(text)

    def check(self, value: int) -> int:
        if not self.low <= value <= self.high:
            raise ValueError(f"{value} is out of range.")
        return value


class Choice(Kind):
    """One of `values`, each with what it means. `products` limits single values to some chips."""

    def __init__(
        self,
        values: Mapping[str, str],
        aliases: Mapping[str, str] | None = None,
        products: Mapping[str, tuple[str, ...]] | None = None,
    ) -> None:
        self.values, self.aliases, self.products = values, aliases or {}, products or {}

    @property
    def allowed(self) -> str:
        return ", ".join(self.values)

    def parse(self, text: str) -> str:
        return pick(text, self.values, self.aliases)


class OutputType(Choice):
    """One type for all outputs, or 'node:index:type' entries."""

    @property
    def allowed(self) -> str:
        return f"{super().allowed}, or entries such as conv1:0:FP16;fc:0:FP32"

    def tidy(self, text: str) -> str:
        return unquoted(text)

    def parse(self, text: str) -> str:
        if ":" not in plain(text):
            return super().parse(plain(text).rstrip("; "))
        entries = []
        for entry in split(text, ";"):
            output, _, dtype = partition(entry, ":", last=True)
            node, _, index = partition(output, ":", last=True)
            if not node.strip() or not index.strip().isdecimal():
                raise ValueError(f"{quote(entry)} is not written as node:index:type.")
            entries.append((f"{model_name(node)}:{int(index)}", super().parse(plain(dtype))))
        return ";".join(f"{output}:{dtype}" for output, dtype in unique(entries).items())


def types_by_output(output_type: str | None) -> dict[str, str]:
    """'node:index' -> type. Empty unless `output_type` is in its per-output form."""
    entries = (entry.rpartition(":") for entry in split(output_type or "", ";"))
    return {output: dtype for output, _, dtype in entries if output}


class ChipName(Kind):
    @property
    def allowed(self) -> str:
        return f"'Ascend' and the name that npu-smi info prints: {listing(all_chips(), 27)}"

    def parse(self, text: str) -> str:
        name = "Ascend" + re.sub(r"(?i)^ascend[-_]?", "", "".join(text.split()))
        chips = all_chips()
        begun = [chip for chip in chips if chip.lower().startswith(name.lower())]
        if begun and name.lower() not in map(str.lower, begun):
            raise ValueError(f"{quote(text)} could be any of {listing(begun)}.")
        return pick(name, chips)


class Text(Kind):
    """A line of text that must match `pattern`, if there is one. `suggestions` are offered in the form."""

    def __init__(self, allowed: str, pattern: str = "", suggestions: tuple[str, ...] = ()) -> None:
        self._allowed, self._pattern, self.suggestions = allowed, pattern, suggestions

    @property
    def allowed(self) -> str:
        return self._allowed

    def tidy(self, text: str) -> str:
        return "".join(super().tidy(text).split()) if self._pattern else text.strip()

    def parse(self, text: str) -> str:
        if self._pattern and not re.fullmatch(self._pattern, text):
            raise ValueError(f"{quote(text)} cannot be read.")
        return check_one_line(text)


class Place(Text):
    """A path on the build machine or the device, which is kept as written."""

    def tidy(self, text: str) -> str:
        return text.strip().strip('"')  # Windows adds the quotes when a path is copied


class Folder(Place):
    def __init__(self, allowed: str = "a folder on the build machine") -> None:
        super().__init__(allowed)


class File(Place):
    """A file on this machine that atc reads, and so is copied into the bundle."""

    def __init__(self, patterns: str = "*") -> None:
        super().__init__("the path of a file")
        self.patterns = patterns

    def parse(self, text: str) -> str:
        return with_home(super().parse(text))
