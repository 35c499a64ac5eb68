"""The files that hold one entry to a line. Reading allows comments, which most of them cannot have."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from omforge.settings.side_files.table import NODE, TYPE, Row, Table
from omforge.settings.side_files.text import Finding, UnreadableError, comment_lines
from omforge.settings.typed_text import ascii_punctuation, quote, visible

BOTH_FAMILIES = "both"

# Node names may hold "#" and begin with "/", so a comment needs a blank or the line's start before it.
COMMENT = re.compile(r"^\s*[;；]+|(?<!\S)(?:[#＃]+|//)")
_TYPE_PREFIX = re.compile(r"OpType\s*::?\s*", re.IGNORECASE)
_PORTS = re.compile(r"(In|Out)putDtype\s*:", re.IGNORECASE)
_SECTIONS = {TYPE: "[ByOpType]", NODE: "[ByNodeName]"}


def _read(text: str, entry: Callable[[str, int], Row | None]) -> Table:
    rows, comments = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        content, *comment = COMMENT.split(line, maxsplit=1)
        comments += [words.strip() for words in comment]
        typed = visible(content).strip()
        content = ascii_punctuation(typed)
        if content and (row := entry(content, number)):
            start = content.find(row.name)
            name = typed[start : start + len(row.name)] if row.scope == NODE else row.name
            rows.append(replace(row, name=name, comment="\n".join(comments), line=number))
            comments = []
    return Table(tuple(rows), "\n".join(comments))


def _entries(rows: Iterable[Row], entry: Callable[[Row], str]) -> list[str]:
    return [line for row in rows for line in (*comment_lines(row.comment), entry(row))]


def _text(lines: list[str], table: Table) -> str:
    return "".join(f"{line}\n" for line in lines + comment_lines(table.remarks))


def _malformed(content: str, line: int, form: str) -> UnreadableError:
    return UnreadableError(
        Finding("side-file.syntax", f"{quote(content)} is not an entry.", f"Write {form}.", line)
    )


def _subject(text: str) -> Row:
    prefix = _TYPE_PREFIX.match(text)
    return Row(TYPE, text[prefix.end() :]) if prefix else Row(NODE, text)


def parse_switch_lines(text: str) -> Table:
    def entry(content: str, line: int) -> Row:
        name, colon, state = content.partition(":")
        if not colon:
            raise _malformed(content, line, "PassName:on or PassName:off")
        return Row(BOTH_FAMILIES, name, (state,))

    return _read(text, entry)


def write_switch_lines(table: Table) -> str:
    return _text(_entries(table.rows, lambda row: f"{row.name}:{row.values[0]}"), table)


def parse_keep_dtype(text: str) -> Table:
    return _read(text, lambda content, _: _subject(content))


def write_keep_dtype(table: Table) -> str:
    lines = _entries(table.rows, lambda row: f"OpType::{row.name}" if row.scope == TYPE else row.name)
    return _text(lines, table)


def parse_customize_dtypes(text: str) -> Table:
    def entry(content: str, line: int) -> Row:
        subject, *parts = _PORTS.split(content)
        ports = {side.lower(): dtypes.strip(" \t,") for side, dtypes in zip(*[iter(parts)] * 2, strict=True)}
        if not ports or len(ports) * 2 != len(parts):
            form = "node::InputDtype:float16,OutputDtype:float16, or OpType::Type: in place of node::"
            raise _malformed(content, line, form)
        return replace(_subject(subject.rstrip(" \t:")), values=(ports.get("in", ""), ports.get("out", "")))

    return _read(text, entry)


def customize_dtypes_line(row: Row) -> str:
    subject = f"OpType::{row.name}:" if row.scope == TYPE else f"{row.name}::"
    inputs, outputs = row.values
    ports = [f"InputDtype:{inputs}"] if inputs or not outputs else []
    return subject + ",".join([*ports, f"OutputDtype:{outputs}"] if outputs else ports)


def write_customize_dtypes(table: Table) -> str:
    return _text(_entries(table.rows, customize_dtypes_line), table)


def parse_op_precision(text: str) -> Table:
    scopes = {header.lower(): scope for scope, header in _SECTIONS.items()}
    scope = TYPE

    def entry(content: str, line: int) -> Row | None:
        nonlocal scope
        name, equals, mode = content.rpartition("=")
        if equals:
            return Row(scope, name, (mode,))
        header = "".join(content.lower().split())
        if header not in scopes:
            raise _malformed(content, line, "name=mode, [ByOpType] or [ByNodeName]")
        scope = scopes[header]
        return None

    return _read(text, entry)


def write_op_precision(table: Table) -> str:
    lines = []
    for scope, header in _SECTIONS.items():
        if rows := [row for row in table.rows if row.scope == scope]:
            lines += [header, *_entries(rows, lambda row: f"{row.name}={row.values[0]}")]
    return _text(lines, table)
