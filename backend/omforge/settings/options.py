"""Settings: a value for every option. OPTIONS: what each one is."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import (
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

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

    def updated(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate({**self.changed(), **changes})

    def changed(self) -> dict[str, Any]:
        """The values that differ from their defaults, in the order of OPTIONS."""
        return {
            name: value
            for name, option in OPTIONS.items()
            if (value := getattr(self, name)) != option.default
        }

    @field_validator("*", mode="wrap")
    @classmethod
    def _read_field(cls, value: Any, as_typed: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        option = OPTIONS[str(info.field_name)]
        if isinstance(value, str | int | float):
            value = option.kind.read(str(value))
        return as_typed(option.default) if value is None else option.kind.check(as_typed(value))

    @model_validator(mode="wrap")
    @classmethod
    def _explain_faults(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            first_by_field = {fault["loc"][:1]: fault for fault in reversed(error.errors())}
            raise SettingsError(*map(_explain, reversed(first_by_field.values()))) from None


def _explain(fault: ErrorDetails) -> Diagnostic:
    name = str(fault["loc"][0]) if fault["loc"] else ""
    if name not in OPTIONS:
        return Diagnostic(
            code="settings.unknown-option",
            summary=f"There is no option named {quote(name)}.",
            fix=did_you_mean(name, OPTIONS) or "Remove it. 'omforge convert --help' lists the options.",
        )
    if fault["type"] == "value_error":
        return OPTIONS[name].wrong_value(str(fault["ctx"]["error"]))
    return OPTIONS[name].wrong_value(f"{quote(fault['input'])} is the wrong kind of value.")


def _declared(group: type[OptionGroup]) -> dict[str, Option]:
    options = {}
    for name, field in group.model_fields.items():
        option: Option = field.metadata[0]
        atc = option.atc and replace(option.atc, flag=option.atc.flag or name)
        options[name] = replace(option, name=name, group=group.group, topic=group.topic, atc=atc)
    return options


OPTIONS = {name: option for group in Settings.__bases__ for name, option in _declared(group).items()}
BY_ATC_FLAG = {option.atc.flag: option for option in OPTIONS.values() if option.atc}
BY_GE_KEY = {option.atc.ge_key: option for option in OPTIONS.values() if option.atc and option.atc.ge_key}
BY_GE_KEY["ge.inputShape"] = OPTIONS["input_shape"]


def parse_option(name: str, text: str) -> Any:
    """The value of one option, from text in atc's syntax. Raises SettingsError."""
    return getattr(Settings.model_validate({name: text}), name)
