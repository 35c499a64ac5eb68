"""What every kind of option can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar

from omforge.settings.typed_text import parse_number, plain, quote

MAX_ENTRIES = 100_000
MAX_TEXT = 4_000_000

Value = TypeVar("Value")


class Kind(ABC):
    """`parse` and `check` raise ValueError, with a message for the user."""

    empty: Any = None
    given_as: Any = None  # the type that `check` takes, where that is not the field's

    @property
    @abstractmethod
    def allowed(self) -> str:
        """What may be written, as a phrase."""

    def read(self, text: str) -> Any:
        """The value that a person means by `text`, or None if they left it blank."""
        if len(text) > MAX_TEXT:
            raise ValueError(f"The text is longer than the limit of {MAX_TEXT} characters.")
        tidied = self.tidy(text)
        return self.parse(tidied) if tidied else None

    def tidy(self, text: str) -> str:
        return plain(text)

    @abstractmethod
    def parse(self, text: str) -> Any:
        """The value of tidied text that is not blank."""

    def read_item(self, text: str) -> object:
        """The value of one item in a list or a table, where that was given as text or as a number."""
        return text

    def check(self, value: Any) -> Any:
        """The value in its one stored spelling."""
        return value

    def text(self, value: Any) -> str:
        """The value in atc's syntax, or Lite's where atc has none."""
        return str(value)


class OfNumbers(Kind):
    """A list or a table whose items are numbers."""

    def read_item(self, text: str) -> object:
        return parse_number(text.strip())


def unique(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """The pairs as a table. A name may repeat only with the same value."""
    table: dict[str, Value] = {}
    for name, value in pairs:
        if table.setdefault(name, value) != value:
            raise ValueError(f"{quote(name)} is given twice, with different values.")
    return table


def check_names(names: Iterable[str]) -> None:
    for count, name in enumerate(names, 1):
        if not name.strip():
            raise ValueError("An entry has no name.")
        if count > MAX_ENTRIES:
            raise ValueError(f"There are more entries than the limit of {MAX_ENTRIES}.")


def check_one_line(text: str) -> str:
    if any(character in text for character in "\0\r\n"):
        raise ValueError("The text has a line break or a null character in it.")
    return text
