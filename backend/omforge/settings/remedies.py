"""Building the one-click fixes of settings."""

import re
import shlex
from typing import Any

from omforge.diagnostics import Remedy
from omforge.settings.options import OPTIONS, json_form

# What follows one of these in a fix is shown only there: see `audience`.
WINDOW_ADVICE, SHELL_ADVICE = "In the window:", "In the shell:"


def remedy(label: str, **changes: Any) -> Remedy:
    return Remedy(label, {name: json_form(value) for name, value in changes.items()})


def unset(name: str) -> Remedy:
    return remedy(f"Clear '{OPTIONS[name].label}'", **{name: OPTIONS[name].default})


def renamed(table: dict[str, Any], old: str, new: str | None) -> dict[str, Any]:
    """The table with one key replaced where it stands, or without it if `new` is None."""
    return {name: value for key, value in table.items() if (name := new if key == old else key) is not None}


def flag_text(name: str, text: str) -> str:
    """To paste into any shell. Double quotes suit them all, but would run what a name may hold."""
    if re.search(r'["$`\\!]', text):
        return f"{OPTIONS[name].flag} {shlex.quote(text)}"
    return f"{OPTIONS[name].flag} " + (text if shlex.quote(text) == text else f'"{text}"')


def title(name: str) -> str:
    """An option in a message, by the names that both the form and the shell know."""
    return f"'{OPTIONS[name].label}' ({name})"


def switching_on(rule: str) -> str:
    """For the middle of a fix."""
    return f"switch {rule} on under {title('enabled_rules')}"
