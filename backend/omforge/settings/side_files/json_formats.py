"""The fusion switches and the mix list. atc wants strict JSON, though its own manual shows comments."""

import json
import re
from collections.abc import Iterator
from typing import Any

from omforge.settings.side_files.line_formats import BOTH_FAMILIES, parse_switch_lines, write_switch_lines
from omforge.settings.side_files.table import Row, Table
from omforge.settings.side_files.text import Finding, UnreadableError, comment_lines
from omforge.settings.typed_text import ascii_punctuation, quote

FAMILIES = ("GraphFusion", "UBFusion")
LISTS = ("black-list", "white-list", "gray-list")
ACTIONS = ("to-add", "to-remove")

# An escaped quote opens no string, or each would start another search of an unclosed line.
_STRING = r'"(?:[^"\\\n]|\\.)*+"|\\[\\"]'
_STRING_OR_COMMENT = re.compile(
    rf"{_STRING}|(?://|[#＃])(?P<line>[^\n]*)|/\*(?P<block>.*?)(?:\*/|\Z)", re.DOTALL
)
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_OPENS_AS_JSON = re.compile(r"(?:\s|(?://|[#＃])[^\n]*|/\*.*?\*/)*+[{｛]", re.DOTALL)
_SWITCH_KEYS = ("Switch", "Priority", "ExceptionalPassOfO1Level")


class _Members(list[tuple[str, Any]]):
    """A JSON object that keeps its repeated keys, so that none is lost unseen."""


def _plain(value: Any) -> Any:
    if isinstance(value, _Members):
        return {key: _plain(member) for key, member in value}
    return list(map(_plain, value)) if isinstance(value, list) else value


class _Document:
    """Parsed JSON that can tell on which line a string stands, when asked in the order of the text."""

    def __init__(self, text: str) -> None:
        self._comments: list[str] = []
        text = ascii_punctuation(_STRING_OR_COMMENT.sub(self._take_comment, text))
        self._text = _STRING_OR_LAST_COMMA.sub(lambda match: match[1] or "", text)
        self._position, self.line = 0, 1
        try:
            self.root = json.loads(self._text if text.strip() else "{}", object_pairs_hook=_Members)
        except json.JSONDecodeError as error:
            summary = f"This is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            fix = "Check the double quotes, commas and brackets on this line and the one before."
            raise UnreadableError(Finding("side-file.syntax", summary, fix, error.lineno)) from error
        except (RecursionError, ValueError) as error:
            raise self.fault("This JSON is nested too deeply, or holds too long a number.") from error

    def _take_comment(self, match: re.Match[str]) -> str:
        if match.lastgroup is None:
            return match[0]
        self._comments.append(match[match.lastgroup].strip())
        return "\n" * match[0].count("\n")

    @property
    def remarks(self) -> str:
        return "\n".join(self._comments)

    def fault(self, summary: str, fix: str = "") -> UnreadableError:
        return UnreadableError(Finding("side-file.syntax", summary, fix, self.line))

    def seek(self, string: str) -> None:
        found = self._text.find(f'"{string}"', self._position)
        if found >= 0:
            self.line += self._text.count("\n", self._position, found)
            self._position = found + 1

    def members(self, value: Any, name: str, allowed: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
        if not isinstance(value, _Members):
            raise self.fault(f"{name} must be an object.", 'Write it as {"key": ...}.')
        spellings = {key.lower(): key for key in allowed}
        for key, member in value:
            self.seek(key)
            if allowed and key.strip().lower() not in spellings:
                raise self.fault(f"{name} has no key {quote(key)}.", f"Allowed: {', '.join(allowed)}.")
            yield spellings.get(key.strip().lower(), key), member


def _text(document: dict[str, Any], table: Table) -> str:
    comments = [f"{row.name}: {row.comment}" for row in table.rows if row.comment]
    lines = comment_lines("\n".join(filter(None, [table.remarks, *comments])), "//")
    header = "".join(f"{line}\n" for line in lines)
    return f"{header}{json.dumps(document, indent=2, ensure_ascii=False)}\n"


def parse_switches(text: str) -> Table:
    if not _OPENS_AS_JSON.match(text):
        return parse_switch_lines(text)
    document = _Document(text)
    rows, extras = [], []
    for key, member in document.members(document.root, "The file", _SWITCH_KEYS):
        if key != "Switch":
            extras.append((key, _plain(member)))
            continue
        for family, switches in document.members(member, key, FAMILIES):
            for name, state in document.members(switches, family):
                word = state if isinstance(state, str) else json.dumps(_plain(state))
                rows.append(Row(family, name, (word,), line=document.line))
    return Table(tuple(rows), document.remarks, tuple(extras))


def write_switches(table: Table) -> str:
    """Lines where they can say it all. With no rows it is JSON, because atc refuses an empty file."""
    if {row.scope for row in table.rows} == {BOTH_FAMILIES} and not table.extras:
        return write_switch_lines(table)
    switches = {
        family: {row.name: row.values[0] for row in table.rows if row.scope in (family, BOTH_FAMILIES)}
        for family in FAMILIES
    }
    used = {family: passes for family, passes in switches.items() if passes}
    return _text({"Switch": used or switches, **dict(table.extras)}, table)


def parse_mix_list(text: str) -> Table:
    document = _Document(text)
    rows = []
    for colour, changes in document.members(document.root, "The file", LISTS):
        for action, types in document.members(changes, colour, ACTIONS):
            if type(types) is not list or not all(isinstance(name, str) for name in types):
                raise document.fault(f"{action} must be an array of types.", 'Write it as ["Exp", "Pow"].')
            for name in types:
                document.seek(name)
                rows.append(Row(colour, name, (action,), line=document.line))
    return Table(tuple(rows), document.remarks)


def write_mix_list(table: Table) -> str:
    lists: dict[str, dict[str, list[str]]] = {}
    for row in table.rows:
        lists.setdefault(row.scope, {}).setdefault(row.values[0], []).append(row.name)
    return _text(lists, table)
