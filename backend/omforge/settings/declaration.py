"""How an option is declared. The form, the flags, the dialects and the docs are all made from this."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from enum import Enum, StrEnum
from numbers import Number
from os import PathLike, fspath
from typing import Any, ClassVar

from omforge.diagnostics import Diagnostic
from omforge.plain_data import typed
from omforge.settings.kinds.base import Kind
from omforge.settings.kinds.scalars import File
from omforge.settings.typed_text import quote


class Group(StrEnum):
    TARGET = "Target"
    INPUTS = "Inputs and shapes"
    PRECISION = "Precision"
    ACCURACY = "Accuracy"
    FUSION = "Fusion"
    PREPROCESSING = "Preprocessing"
    PASSES = "Passes"
    TUNING = "Tuning"
    RUNTIME = "Runtime"
    ADVANCED = "Advanced"


# The stages at which the graph engine (GE) takes a key.
INIT = ("init",)
BUILD = ("build",)
INIT_AND_BUILD = INIT + BUILD

# The sections in which MindSpore Lite takes a key.
PARAM = ("acl_option_cfg_param",)
CONTEXT = ("ascend_context",)
PARAM_AND_CONTEXT = PARAM + CONTEXT

# Product lines that several features share.
NOT_IPV350 = ("310B", "310P", "910", "A2", "A3", "950")
NOT_EDGE = ("310P", "910", "A2", "A3", "950")
UP_TO_A3 = ("310B", "310P", "910", "A2", "A3")
WITH_BF16 = ("310B", "A2", "A3", "950")


@dataclass(frozen=True)
class Atc:
    """An option's place in atc. `default` is what atc does without the flag, in the flag's own words."""

    ge_key: str | None = None
    stages: tuple[str, ...] = ()
    default: str | None = None
    products: tuple[str, ...] | None = None
    status: str = ""  # experimental, deprecated, reserved or undocumented
    flag: str = ""  # the field's name, unless given


@dataclass(frozen=True)
class Lite:
    """An option's place in a MindSpore Lite config. Without a key it is the whole section."""

    sections: tuple[str, ...]
    key: str | None = None


@dataclass(frozen=True)
class Option:
    label: str
    help: str
    kind: Kind
    atc: Atc | None
    lite: Lite | None
    default: Any
    name: str = ""
    group: Group = Group.ADVANCED
    topic: str = ""
    value_type: Any = None

    def read(self, given: object) -> Any:
        """The value that `given` stands for. Raises ValueError, with a message for the user."""
        given = _built_in(given)
        if isinstance(given, PathLike) and not isinstance(self.kind, File):
            given = fspath(given)
        if isinstance(given, str | Number):
            given = self.kind.read(str(given))
        if given is None:
            return copy(self.default)
        try:
            value = typed(
                _plain(given, self.kind.read_item), self.kind.given_as or self.value_type, lenient=True
            )
        except (ValueError, RecursionError):
            raise ValueError(f"{quote(given)} is the wrong kind of value.") from None
        return self.kind.check(value)

    @property
    def flag(self) -> str:
        """omforge's own flag."""
        return "--" + self.name.replace("_", "-")

    @property
    def vendor_names(self) -> str:
        """What the vendor's tools call it. Empty for an option that only omforge has."""
        names = []
        if self.atc:
            names.append(f"atc --{self.atc.flag}")
        if self.atc and self.atc.ge_key and self.atc.stages:
            names.append(f"GE {self.atc.ge_key}")
        if self.lite:
            names.append(f"Lite {self.lite.key or f'[{self.lite.sections[0]}]'}")
        return ", ".join(names)

    def text(self, value: Any) -> str:
        """The value in atc's syntax; empty if it is not set."""
        return "" if value is None else self.kind.text(value)

    def wrong_value(self, reason: str) -> Diagnostic:
        return Diagnostic(
            code="settings.wrong-value",
            summary=f"{self.name}: {reason}",
            fix=f"It takes {self.kind.allowed}.",
            option=self.name,
        )


def _built_in(value: Any) -> Any:
    """What an enum's member, or an array or a scalar of numpy's, holds."""
    if isinstance(value, Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else value


def _plain(value: object, read_item: Callable[[str], object]) -> object:
    """Numbers are read as text is, since a node may be named 12 and a size be given as '12'."""
    value = _built_in(value)
    if isinstance(value, Mapping):
        return {_plain(key, str): _plain(item, read_item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item, read_item) for item in value]
    return read_item(str(value)) if isinstance(value, str | Number) and not isinstance(value, bool) else value


def option(
    label: str, help: str, kind: Kind, atc: Atc | None = None, lite: Lite | None = None, default: Any = None
) -> Any:
    """A field of Settings. Its name and group come from where it stands."""
    return Option(label, help, kind, atc, lite, kind.empty if default is None else default)


class OptionGroup:
    group: ClassVar[Group]
    topic: ClassVar[str] = ""  # a heading within the group
