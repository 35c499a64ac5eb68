"""Settings from a project file."""

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.dialects.limits import require_few_faults, too_large
from omforge.settings.dialects.paths import with_files
from omforge.settings.dialects.project import FORMAT_VERSION
from omforge.settings.dialects.results import Imported
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.typed_text import plain, quote

_TOKEN = re.compile(
    r'''(?P<kept>"""(?:\\.|[^\\])*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|[#][^\n]*+|\\[\\"])'''
    r"""|[“”＂](?P<curly>[^“”＂"\n]*+)[“”＂"]|[^\x00-\x7f]""",
    re.DOTALL,
)
# tomllib's time and memory grow with the square of a dotted key's length.
_MOST_KEY_PARTS = 32
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{_MOST_KEY_PARTS}}}")


def read_project(text: str, folder: Path) -> Imported:
    """A project is read whole or not at all, since saving a part of one would lose the rest."""
    text = _TOKEN.sub(_with_ascii_punctuation, text)
    if _DEEP_KEY.search(_TOKEN.sub("", text)):
        raise too_large(f"A key has more than {_MOST_KEY_PARTS} dotted parts.", "Put the name in quotes.")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SettingsError(
            Diagnostic(
                code="project.syntax",
                summary=f"The project is not valid TOML: {error}.",
                fix="Write each option as name = value, with text in quotes and '/' in paths.",
            )
        ) from None
    if not table:
        fix = "Save the project again, or choose another file."
        raise SettingsError(Diagnostic(code="project.empty", summary="The project file is empty.", fix=fix))
    _check_version(table.pop("format_version", FORMAT_VERSION))
    model = table.pop("model", "")
    if not isinstance(model, str) or "\0" in model:
        summary = f"{_place(text, 'model')}model: {quote(model)} is not a path."
        raise SettingsError(Diagnostic(code="settings.wrong-value", summary=summary, fix="Put it in quotes."))
    require_few_faults(len(table.keys() - OPTIONS.keys()))
    try:
        settings = Settings(**table)
    except SettingsError as error:
        raise SettingsError(*(_located(problem, text, table) for problem in error.problems)) from None

    def absolute(path: Path) -> Path:
        return Path(os.path.normpath(folder / path))

    return Imported(absolute(Path(model)) if model else None, with_files(settings, absolute))


def _with_ascii_punctuation(token: re.Match[str]) -> str:
    if token["curly"] is not None:
        return f'"{token["curly"]}"'
    return token["kept"] or plain(token[0]) or " "


def _check_version(version: object) -> None:
    if not re.fullmatch("[1-9][0-9]{0,8}", str(version)):
        summary = f"format_version: {quote(version)} is not a version."
        fix = f"Write format_version = {FORMAT_VERSION}."
        raise SettingsError(Diagnostic(code="project.version", summary=summary, fix=fix))
    if int(str(version)) > FORMAT_VERSION:
        raise SettingsError(
            Diagnostic(
                code="project.newer-version",
                summary=f"The project is in format {version}, which a newer omforge wrote.",
                cause=f"This one reads format {FORMAT_VERSION}.",
                fix="Upgrade omforge to open it.",
            )
        )


def _located(problem: Diagnostic, text: str, table: dict[str, Any]) -> Diagnostic:
    name = problem.option or next((key for key in table if quote(key) in problem.summary), "")
    return replace(problem, summary=_place(text, name) + problem.summary)


def _place(text: str, key: str) -> str:
    match = re.search(rf"""^[ \t\["']*+{re.escape(key)}["' \t]*[=.\]]""", text, re.MULTILINE)
    line = text.count("\n", 0, match.start()) + 1 if match else 0
    return f"Line {line}: " if line else ""
