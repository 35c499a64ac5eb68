"""Reads settings from a file or from pasted text, whichever dialect it is in."""

import os
import re
from pathlib import Path

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.dialects.atc_reader import read_commands
from omforge.settings.dialects.limits import too_large
from omforge.settings.dialects.mslite_lines import SECTION_LINE
from omforge.settings.dialects.mslite_reader import read_mslite
from omforge.settings.dialects.project_reader import read_project
from omforge.settings.dialects.results import Imported
from omforge.settings.dialects.shell_script import find_commands
from omforge.settings.options import OPTIONS
from omforge.settings.text_files import read_utf8
from omforge.settings.typed_text import unfenced

MAX_CHARACTERS = 1 << 20

_FORMAT_VERSION = re.compile(r"^[^\S\n]*+format_version[^\S\n]*[=＝]", re.MULTILINE)
_FIRST_LINE = re.compile(r"^[^\S\n]*+([^\s#＃;；/].*)", re.MULTILINE)
_FIRST_FLAG = re.compile(r"--?[A-Za-z]")
_ANY_SECTION = re.compile(rf"^[^\S\n]*+{SECTION_LINE.pattern}", re.MULTILINE)
_WHAT_IS_READ = "Choose an omforge project, a MindSpore Lite config or a script with an atc command."


def read_settings_file(path: Path, model_name: str = "") -> Imported:
    """Of several atc commands, the one that converts the file `model_name` is preferred.

    Raises SettingsError if nothing can be read.
    """
    try:
        text = read_utf8(path, MAX_CHARACTERS + 1)
    except OSError as error:
        raise _unreadable(path, f"{error.strerror}.", "Check the path.") from error
    except UnicodeError as error:
        fix = f"If it holds settings, save it as UTF-8. {_WHAT_IS_READ}"
        raise _unreadable(path, "It is not UTF-8 text.", fix) from error
    if path.suffix.lower() == ".toml":
        # Its paths were made relative to where it really is.
        return read_project(_clean(text), Path(os.path.realpath(path)).parent)
    return read_settings_text(text, path.parent, model_name)


def read_settings_text(text: str, folder: Path, model_name: str = "") -> Imported:
    """Relative paths start at `folder`."""
    text, folder = _clean(text), Path(os.path.realpath(folder))
    first_line = match[1] if (match := _FIRST_LINE.search(text)) else ""
    if _FORMAT_VERSION.search(text):
        return read_project(text, folder)
    if SECTION_LINE.match(first_line) and not re.search(r"\batc\s", first_line):
        return read_mslite(text, folder)
    if match and _FIRST_FLAG.match(first_line):
        text = f"{text[: match.start(1)]}atc {text[match.start(1) :]}"
    if "atc" in text.lower() and (commands := find_commands(text)):
        return read_commands(commands, folder, model_name)
    if first_line.partition(" = ")[0] in ("model", *OPTIONS):
        return read_project(text, folder)
    if _ANY_SECTION.search(text):
        return read_mslite(text, folder)
    raise SettingsError(
        Diagnostic(
            code="settings.unknown-dialect",
            summary="No settings were found.",
            cause="There is no format_version, no [section] line and no atc command.",
            fix=_WHAT_IS_READ,
        )
    )


def _clean(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        summary = f"The text is longer than the limit for settings, {MAX_CHARACTERS:,} characters."
        raise too_large(summary, _WHAT_IS_READ)
    return unfenced(re.sub(r"\r\n?", "\n", text).removeprefix("\ufeff"))


def _unreadable(path: Path, cause: str, fix: str) -> SettingsError:
    summary = f"The settings file {path} cannot be read."
    return SettingsError(Diagnostic(code="settings.unreadable", summary=summary, cause=cause, fix=fix))
