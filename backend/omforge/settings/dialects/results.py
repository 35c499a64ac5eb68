"""What comes of reading or writing a dialect."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings


@dataclass(frozen=True)
class Imported:
    """A fault that was repaired is a warning; one that was not is an error, and its option stays unset.

    `faulty` says that the text would fail as it was written, repaired or not.
    `flags` holds the values of an atc command as its author wrote them, with the repairs made.
    """

    model: Path | None
    settings: Settings
    problems: tuple[Diagnostic, ...] = ()
    faulty: bool = False
    flags: dict[str, str] = field(default_factory=dict)


class Exported(Struct, frozen=True):
    """`problems` name the settings that the dialect cannot carry."""

    text: str
    problems: tuple[Diagnostic, ...] = ()
