"""What the readers of the vendor's dialects share: a value from its text, with an evident slip mended."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from omforge.diagnostics import SettingsError
from omforge.settings.declaration import Option
from omforge.settings.dialects.findings import Findings
from omforge.settings.kinds.scalars import Choice
from omforge.settings.options import parse_option
from omforge.settings.typed_text import plain, quote


def evident_spelling(word: str, known: Iterable[str]) -> str | None:
    """The one known word that `word` misspells. Other digits make another word: force_fp64 is no slip."""
    digits = re.findall(r"\d+", word)
    candidates = {name.lower(): name for name in known if re.findall(r"\d+", name) == digits}
    folded = word[:200].lower().replace("-", "_")
    matches = [folded] if folded in candidates else get_close_matches(folded, candidates, n=2, cutoff=0.9)
    return candidates[matches[0]] if len(matches) == 1 else None


def read_value(option: Option, text: str, line: int, findings: Findings) -> tuple[str, Any] | None:
    """The text, mended if need be, and its value. None, with an error, if it has none."""
    try:
        return text, parse_option(option.name, text)
    except SettingsError as error:
        problem = error.problems[0]
    kind = option.kind
    meant = evident_spelling(plain(text), [*kind.values, *kind.aliases]) if isinstance(kind, Choice) else None
    if meant is None:
        findings.error(line, problem.code, problem.summary, problem.fix, option.name)
        return None
    summary = f"{option.name}: {quote(text)} is not an allowed value."
    fix = f"It was read as {meant}. {problem.fix}"
    findings.repaired(line, "settings.misspelt-value", summary, fix, option.name)
    return meant, parse_option(option.name, meant)
