"""Settings: a value for every option. OPTIONS: what each one is."""

from collections.abc import Mapping
from copy import copy
from dataclasses import FrozenInstanceError, replace
from inspect import get_annotations
from pathlib import Path
from typing import Any, Self

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.declaration import Option, OptionGroup
from omforge.settings.groups.accuracy import AccuracyOptions
from omforge.settings.groups.advanced import (
    AdvancedShapeOptions,
    AdvancedTypeOptions,
    PlanOptions,
    RawOptions,
)
from omforge.settings.groups.compiler import MachineOptions, OptimiserOptions, ScheduleOptions
from omforge.settings.groups.debugging import DebuggingOptions
from omforge.settings.groups.deployment import RuntimeOptions, TuningOptions
from omforge.settings.groups.graph import FusionOptions, PassOptions
from omforge.settings.groups.inputs import InputOptions, PreprocessingOptions, TargetOptions
from omforge.settings.groups.precision import PrecisionOptions
from omforge.settings.kinds.scalars import Choice
from omforge.settings.shapes import Range
from omforge.settings.typed_text import did_you_mean, quote


class Settings(
    TargetOptions,
    InputOptions,
    PrecisionOptions,
    AccuracyOptions,
    FusionOptions,
    PreprocessingOptions,
    PassOptions,
    TuningOptions,
    RuntimeOptions,
    PlanOptions,
    RawOptions,
    AdvancedShapeOptions,
    AdvancedTypeOptions,
    OptimiserOptions,
    ScheduleOptions,
    MachineOptions,
    DebuggingOptions,
):
    """Each field takes its value, the JSON form of that, or text in atc's syntax; None or '' unsets it.

    A value that is wrong in itself raises SettingsError. Values that are only wrong together, or for a
    model or chip, are kept, and `checks.check_settings` reports them.
    """

    def __init__(self, /, **values: Any) -> None:
        vars(self).update({name: copy(option.default) for name, option in OPTIONS.items()} | _read(values))

    def updated(self, changes: Mapping[str, Any]) -> Self:
        other = copy(self)
        vars(other).update(_read(changes))
        return other

    def changed(self) -> dict[str, Any]:
        """The values that differ from their defaults, in the order of OPTIONS."""
        return {
            name: value
            for name, option in OPTIONS.items()
            if (value := getattr(self, name)) != option.default
        }

    def stored(self) -> dict[str, Any]:
        """`changed`, in the form that JSON and TOML hold."""
        return {name: json_form(value) for name, value in self.changed().items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in self.changed().items())})"

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"Settings are frozen. Use updated({{{name!r}: ...}}).")


def json_form(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: json_form(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [json_form(item) for item in value]
    if isinstance(value, Path):
        return value.as_posix()
    return str(value) if isinstance(value, Range) else value


def _read(given: Mapping[str, Any]) -> dict[str, Any]:
    values, faults = {}, []
    for name, value in given.items():
        if name not in OPTIONS:
            faults.append(_unknown(str(name)))
            continue
        try:
            values[name] = OPTIONS[name].read(value)
        except ValueError as error:
            faults.append(OPTIONS[name].wrong_value(f"{error}{_belongs_elsewhere(name, value)}"))
    if faults:
        raise SettingsError(*faults)
    return values


def _belongs_elsewhere(name: str, value: object) -> str:
    """The two precision modes are easily mixed up."""
    twin = OPTIONS.get(name.removesuffix("_v2") if name.endswith("_v2") else f"{name}_v2")
    if twin and isinstance(twin.kind, Choice) and str(value) in twin.kind.values:
        return f" It is one of '{twin.label}' ({twin.name})."
    return ""


def _unknown(name: str) -> Diagnostic:
    return Diagnostic(
        code="settings.unknown-option",
        summary=f"There is no option named {quote(name)}.",
        fix=did_you_mean(name, OPTIONS) or "Remove it, or look up its name among the options.",
    )


def _declared(group: type[OptionGroup]) -> dict[str, Option]:
    options = {}
    for name, value_type in get_annotations(group).items():
        option: Option = getattr(group, name)
        atc = option.atc and replace(option.atc, flag=option.atc.flag or name)
        options[name] = replace(
            option, name=name, group=group.group, topic=group.topic, atc=atc, value_type=value_type
        )
    return options


OPTIONS = {name: option for group in Settings.__bases__ for name, option in _declared(group).items()}
BY_ATC_FLAG = {option.atc.flag: option for option in OPTIONS.values() if option.atc}
BY_GE_KEY = {option.atc.ge_key: option for option in OPTIONS.values() if option.atc and option.atc.ge_key}
BY_GE_KEY["ge.inputShape"] = OPTIONS["input_shape"]


def parse_option(name: str, text: str) -> Any:
    """The value of one option, from text in atc's syntax. Raises SettingsError."""
    return _read({name: text})[name]
