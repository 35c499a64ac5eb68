"""Options that hold a list, or a table by name."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from omforge.settings.kinds.base import Kind, check_names, check_one_line, unique
from omforge.settings.kinds.scalars import Switch, pick
from omforge.settings.typed_text import ascii_punctuation, model_name, partition, quote, split, unquoted

MAX_KEYS = 500


class Subject(Enum):
    """What a name stands for, so that the form can complete it."""

    INPUT = auto()
    NODE = auto()
    TENSOR = auto()
    OPERATOR = auto()
    RULE = auto()
    OPT_IN_RULE = auto()


_IN_THE_MODEL = (Subject.INPUT, Subject.NODE, Subject.TENSOR)


def _with_plain_index(tensor: str) -> str:
    node, colon, index = partition(tensor, ":", last=True)
    return f"{node}:{int(index)}" if colon and index.isdecimal() else tensor


class Names(Kind):
    """Names in a model may hold commas, so only ';' parts them. Other names are parted by either."""

    empty: Any = ()

    def __init__(self, subject: Subject, separator: str = ";") -> None:
        self.subject, self.separator = subject, separator

    @property
    def allowed(self) -> str:
        return f"names with '{self.separator}' between them"

    def tidy(self, text: str) -> str:
        return unquoted(text) if self.subject in _IN_THE_MODEL else super().tidy(text)

    def parse(self, text: str) -> tuple[str, ...]:
        names = map(model_name, split(text, self.separator + ";\n"))
        return tuple(map(_with_plain_index, names) if self.subject is Subject.TENSOR else names)

    def check(self, value: tuple[str, ...]) -> tuple[str, ...]:
        check_names(value)
        return value

    def text(self, value: tuple[str, ...]) -> str:
        return self.separator.join(value)


class Choices(Kind):
    """Any of `values`, each with what it means."""

    empty: Any = ()

    def __init__(self, values: Mapping[str, str], aliases: Mapping[str, str] | None = None) -> None:
        self.values, self.aliases = values, aliases or {}

    @property
    def allowed(self) -> str:
        return f"any of {', '.join(self.values)}"

    def parse(self, text: str) -> tuple[str, ...]:
        return tuple(split(text, ",;"))

    def check(self, value: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(pick(item, self.values, self.aliases) for item in value))

    def text(self, value: tuple[str, ...]) -> str:
        return ",".join(value)


class Switches(Kind):
    """One on or off for each entry of the option named `per`."""

    empty: Any = ()

    def __init__(self, per: str) -> None:
        self.per = per

    @property
    def allowed(self) -> str:
        return f"true or false for each entry of {self.per}, such as true,false"

    def parse(self, text: str) -> tuple[bool, ...]:
        return tuple(map(self.read_item, split(text, ",;")))

    def read_item(self, text: str) -> bool:
        return Switch().parse(text)

    def text(self, value: tuple[bool, ...]) -> str:
        return ",".join(map(Switch().text, value))


class Table(Kind):
    """Entries of a name and a value, written 'name:value;name:value'."""

    empty: Any = {}  # noqa: RUF012 (Settings copies a default)
    joiner = ":"

    def tidy(self, text: str) -> str:
        return unquoted(text)

    def entries(self, text: str) -> list[str]:
        return split(text, ";\n")

    def part(self, entry: str) -> tuple[str, str, str]:
        name, joiner, value = partition(entry, self.joiner, last=True)
        return name, joiner, ascii_punctuation(value)

    def parse_value(self, text: str) -> Any:
        return text

    def check_value(self, value: Any) -> Any:
        return value

    def value_text(self, value: Any) -> str:
        return str(value)

    def parse(self, text: str) -> dict[str, Any]:
        pairs = []
        for entry in self.entries(text):
            name, joiner, value = self.part(entry)
            if not joiner:
                raise ValueError(f"{quote(entry)} has no '{self.joiner}' after a name.")
            pairs.append((model_name(name), self.parse_value(value.strip())))
        return unique(pairs)

    def check(self, value: dict[str, Any]) -> dict[str, Any]:
        check_names(value)
        return {name: self.check_value(item) for name, item in value.items()}

    def text(self, value: dict[str, Any]) -> str:
        return ";".join(f"{name}{self.joiner}{self.value_text(item)}" for name, item in value.items())


class OptionMap(Table):
    """Raw keys for a vendor tool. `stage` is init or build for GE, or aoe."""

    joiner = "="

    def __init__(self, stage: str) -> None:
        self.stage = stage

    @property
    def allowed(self) -> str:
        return "key=value;key=value"

    def entries(self, text: str) -> list[str]:
        # Values hold ';' too, as in ge.dynamicDims=1;2;4, so only one before a key ends an entry.
        parts = re.split(r"\n|;(?=\s*[\w.-]+\s*=)", ascii_punctuation(text))
        return [entry for part in parts if (entry := part.strip("; \t\r"))]

    def part(self, entry: str) -> tuple[str, str, str]:
        return entry.partition(self.joiner)

    def check(self, value: dict[str, str]) -> dict[str, str]:
        if len(value) > MAX_KEYS:
            raise ValueError(f"There are more keys than the limit of {MAX_KEYS}.")
        for key in value:
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", key):
                raise ValueError(f"The key {quote(key)} may hold only letters, digits, '_', '.' and '-'.")
        return super().check(value)

    def check_value(self, value: str) -> str:
        return check_one_line(value.strip())


class PassSwitches(Table):
    values = ("on", "off")

    @property
    def allowed(self) -> str:
        return "PassA:on;PassB:off"

    def check_value(self, value: str) -> str:
        return pick(value, self.values)


class NodesByFusion(Table):
    @property
    def allowed(self) -> str:
        return "Fusion:node1,node2;Fusion:node3"

    def part(self, entry: str) -> tuple[str, str, str]:
        return partition(entry, self.joiner)

    def parse_value(self, text: str) -> tuple[str, ...]:
        return tuple(map(model_name, split(text, ",")))

    def check_value(self, value: tuple[str, ...]) -> tuple[str, ...]:
        check_names(value or ("",))
        return value

    def value_text(self, value: tuple[str, ...]) -> str:
        return ",".join(value)


class Attributes(Kind):
    """owner -> attribute -> text, written 'owner:attribute<joiner>value;...'. The first value given wins."""

    empty: Any = {}  # noqa: RUF012

    def __init__(self, subject: Subject, joiner: str) -> None:
        self.subject, self.joiner = subject, joiner

    @property
    def allowed(self) -> str:
        return f"{self.subject.name.lower()}:attribute{self.joiner}value, with ';' between entries"

    def tidy(self, text: str) -> str:
        return unquoted(text)

    def parse(self, text: str) -> dict[str, dict[str, str]]:
        table: dict[str, dict[str, str]] = {}
        for entry in split(text, ";\n"):
            match = re.fullmatch(rf"(.+?):\s*(\w+)\s*{self.joiner}(.*)", ascii_punctuation(entry))
            if not match:
                raise ValueError(f"{quote(entry)} does not have three parts.")
            table.setdefault(model_name(entry[: match.end(1)]), {}).setdefault(match[2], match[3].strip())
        return table

    def check(self, value: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        check_names(name for owner, attributes in value.items() for name in (owner, *attributes))
        return {owner: attributes for owner, attributes in value.items() if attributes}

    def text(self, value: dict[str, dict[str, str]]) -> str:
        return ";".join(
            f"{owner}:{attribute}{self.joiner}{text}"
            for owner, attributes in value.items()
            for attribute, text in attributes.items()
        )
