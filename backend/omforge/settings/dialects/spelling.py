"""What the writers of the vendor's dialects share: a value as text, and word of what has no spelling."""

from pathlib import Path
from typing import Any

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.settings.declaration import Option
from omforge.settings.options import parse_option


def spell(option: Option, value: Any) -> str:
    return value.as_posix() if isinstance(value, Path) else option.text(value)


def survives(option: Option, value: Any) -> bool:
    """False where a name holds a character that the vendor's syntax reads as a separator."""
    try:
        return bool(parse_option(option.name, spell(option, value)) == value)
    except SettingsError:
        return False


def not_carried(option: str, dialect: str, cause: str, subject: str = "") -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code="settings.not-carried",
        summary=f"{dialect} cannot carry {subject or option}.",
        cause=cause,
        fix="A project file keeps it.",
        option=option,
    )
