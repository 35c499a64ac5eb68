"""Attributes as plain values, with the compression of newer releases undone."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from omforge.toolchain.om.schema import Message, attribute_type, tensor_type

_TABLES = ("attr_name_enum", "attr_value_enum", "attrs_use_string_value")
_KEY_BASE = 127
_LONGEST_KEY = 11
_UNUSED_LAYOUTS = ("FORMAT_RESERVED", "RESERVED")


@dataclass(frozen=True)
class Tensor:
    """A tensor as the device holds it. The `origin_` fields say what it was before atc chose a layout."""

    dtype: str
    shape: tuple[int, ...]
    layout: str
    origin_shape: tuple[int, ...] | None = None
    origin_layout: str = ""

    @property
    def used(self) -> bool:
        """An operator lists its optional ports even when nothing is joined to them."""
        return self.layout not in _UNUSED_LAYOUTS or self.dtype != "undefined"


class Stored(NamedTuple):
    """A tensor with data, which is never read."""

    tensor: Tensor


class Blob(NamedTuple):
    size: int


class DataType(NamedTuple):
    name: str


class Expression(NamedTuple):
    text: str


class InnerGraph(NamedTuple):
    name: str
    operators: int


class Group(NamedTuple):
    name: str
    attributes: "dict[str, Value]"


Scalar = str | int | float | Tensor | Stored | Blob | DataType | Expression | InnerGraph | Group | None
Value = Scalar | list["Value"]


def text_of(data: bytes) -> str:
    return data.decode("utf-8", "replace")


class Decoder:
    """A compressed key is a zero byte, then an index into the model's table of names in base 127.

    Strings under such a key are indices into a second table.
    """

    def __init__(self, model: Message) -> None:
        tables = {text_of(entry.key): entry.value.list for entry in model.attr}
        names, strings, flags = (tables.get(name) for name in _TABLES)
        self._names = list(map(text_of, names.s)) if names else []
        self._strings = dict(enumerate(map(text_of, strings.s))) if strings else {}
        self._holds_strings = {index for index, flag in enumerate(flags.b) if flag} if flags else set()
        self._keys: dict[bytes, tuple[str, bool]] = {}

    def attributes(self, entries: Iterable[Message], only: Collection[str] = ()) -> dict[str, Value]:
        found = {}
        for entry in entries:
            name, indexed = self._keys.get(entry.key) or self._learn(entry.key)
            if not only or name in only:
                value = self._held(entry.value)
                found[name] = self._looked_up(value) if indexed else value
        return found

    def tensor(self, description: Message) -> Tensor:
        extra = self.attributes(description.attr, ("origin_shape", "origin_format"))
        origin = extra.get("origin_shape")
        return Tensor(
            tensor_type(description.dtype),
            tuple(description.shape.dim),
            text_of(description.layout),
            numbers(origin) if origin else None,
            string(extra.get("origin_format")),
        )

    def _learn(self, key: bytes) -> tuple[str, bool]:
        meaning = text_of(key), False
        if key.startswith(b"\0"):
            index = sum((digit - 1) * _KEY_BASE**place for place, digit in enumerate(key[1:_LONGEST_KEY]))
            name = self._names[index] if 0 <= index < len(self._names) else f"attribute {index}"
            meaning = name, index in self._holds_strings
        self._keys[key] = meaning
        return meaning

    def _looked_up(self, value: Value) -> Value:
        if isinstance(value, list):
            return list(map(self._looked_up, value))
        return self._strings.get(value, value) if type(value) is int else value

    def _held(self, attribute: Message) -> Value:
        return next((self._value(field.name, item) for field, item in attribute.ListFields()), None)

    def _value(self, kind: str, item: Message) -> Value:
        match kind:
            case "list" | "list_list_int" | "list_list_float" | "list_list_i" | "list_list_f":
                return [self._value(field.name, one) for field, items in item.ListFields() for one in items]
            case "s":
                return text_of(item)
            case "expression":
                return Expression(text_of(item))
            case "bt":
                return Blob(len(item))
            case "dt":
                return DataType(attribute_type(item))
            case "td":
                return self.tensor(item)
            case "t":
                return Stored(self.tensor(item.desc))
            case "g":
                return InnerGraph(text_of(item.name), len(item.op))
            case "func" | "na":
                return Group(text_of(item.name), self.attributes(item.attr))
        number: int | float = item
        return number


# Any attribute may be missing, or of a kind that some other release chose.
def string(value: Value) -> str:
    return value if isinstance(value, str) else ""


def number(value: Value) -> int | None:
    return value if type(value) is int else None


def strings(value: Value) -> tuple[str, ...]:
    return tuple(item for item in value if isinstance(item, str)) if isinstance(value, list) else ()


def numbers(value: Value) -> tuple[int, ...]:
    return tuple(item for item in value if type(item) is int) if isinstance(value, list) else ()
