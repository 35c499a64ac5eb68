"""The sections and keys of a MindSpore Lite config, read as people save and type them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from omforge.settings.dialects.findings import Findings
from omforge.settings.dialects.values import evident_spelling
from omforge.settings.typed_text import DOUBLE_QUOTES, plain, quote

SECTION_LINE = re.compile(r"[\[［【]\s*([\w.-]+)\s*[\]］】]")

_COMMENT_STARTS = ("#", "＃", ";", "；", "//")
_QUOTED_OR_COMMENT = re.compile(r'("[^"]*")|(?<=[\s"\]])[#＃].*')


@dataclass(frozen=True)
class Entry:
    line: int
    text: str


@dataclass
class Section:
    line: int
    entries: dict[str, Entry]


def read_sections(text: str, known: Collection[str], findings: Findings) -> dict[str, Section]:
    """The keys of the `known` sections. Any other section is there, but empty."""
    sections: dict[str, Section] = {}
    name = None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(_COMMENT_STARTS):
            continue
        line = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line).strip()
        if header := SECTION_LINE.fullmatch(line):
            name = _section_name(header[1], known, number, findings)
            sections.setdefault(name, Section(number, {}))
        elif plain(line).startswith("["):
            summary = f"{quote(line)} is not a section line."
            findings.error(number, "mslite.syntax", summary, "Write it as [name], alone on its line.")
            name = ""
        elif name is None:
            summary = f"{quote(line)} stands before any section, where Lite ignores it. It was not read."
            findings.warning(number, "mslite.no-section", summary, "Move it below its section's line.")
        elif name in known:
            _read_entry(line, number, sections[name].entries, findings)
    return sections


def _section_name(written: str, known: Collection[str], number: int, findings: Findings) -> str:
    meant = None if written in known else evident_spelling(plain(written), known)
    if meant:
        summary = f"Lite has no section [{written}], and would ignore it."
        findings.repaired(number, "mslite.misspelt-section", summary, f"It was read as [{meant}].")
    return meant or written


def _read_entry(line: str, number: int, entries: dict[str, Entry], findings: Findings) -> None:
    key, *rest = re.split("[=＝]", line, maxsplit=1)
    key = plain(key)
    if not rest or not re.fullmatch(r"[\w.-]+", key, re.ASCII):
        fix = "Write key=value on one line, or start a comment with '#'."
        findings.error(number, "mslite.syntax", f"{quote(line)} is not a key with a value.", fix)
        return
    if rest[0].strip() in ("", '""'):
        summary = f"{key} has no value, which Lite's converter refuses."
        findings.warning(number, "mslite.empty-value", summary, "Give it one, or remove the line.")
    entry = Entry(number, re.sub(f"[{DOUBLE_QUOTES}]", "", rest[0]).strip())
    if key in entries and entries[key].text != entry.text:
        summary = f"{key} was already set on line {entries[key].line}, which is ambiguous: "
        summary += "Lite's converter takes the last value and its runtime the first."
        findings.warning(number, "mslite.repeated-key", summary, "The last was read. Remove one of them.")
    entries[key] = entry
