"""Reads AIPP text with protobuf's own parser, so that what passes here is what passes in atc."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from omforge.settings.aipp.config import CLOSING, OPENING, Block, Config
from omforge.settings.aipp.fields import FIELDS, MEAN, Field, Value
from omforge.settings.side_files.text import Finding, UnreadableError
from omforge.settings.typed_text import ascii_punctuation, did_you_mean, quote, unfenced

MAX_ENTRIES = 10_000

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_BEFORE_COMMENT = re.compile(rf"((?:{_STRING}|\\[\\\"']|[^#＃/]|/(?!/))*+)(?:[#＃]+|//)")
_ENTRY = re.compile(rf"\b({OPENING})\b|\b([A-Za-z_]\w*+)\s*+:\s*+({_STRING}|[^\s{{}}<>]*)")


@dataclass
class _Outline:
    """What the parser throws away: where each name stands, and the comments around it."""

    code: list[str] = field(default_factory=list)
    lines: list[dict[str, int]] = field(default_factory=list)
    comments: list[dict[str, str]] = field(default_factory=list)
    loose_comments: list[str] = field(default_factory=list)
    entries: int = 0

    def add(self, line: str) -> None:
        if commented := _BEFORE_COMMENT.match(line):
            self.loose_comments.append(line[commented.end() :].strip())
            line = commented[1]
        self.code.append(ascii_punctuation(line))
        for opening, name, _ in _ENTRY.findall(self.code[-1]):
            self.entries += 1
            if self.entries > MAX_ENTRIES:
                summary = f"The file has more than {MAX_ENTRIES:,} blocks and fields."
                raise UnreadableError(Finding("aipp.too-large", summary, "Check that it is the right one."))
            if opening:
                self.lines.append({})
                self.comments.append({})
            if self.lines:
                self._place(opening or name)
        if self.lines and CLOSING in self.code[-1]:
            self._place(CLOSING)

    def _place(self, name: str) -> None:
        self.lines[-1][name] = len(self.code)
        if self.loose_comments:
            earlier = [text] if (text := self.comments[-1].get(name)) else []
            self.comments[-1][name] = "\n".join(earlier + self.loose_comments)
            self.loose_comments = []


def read_config(text: str) -> Config:
    """Raises UnreadableError. Ranges and the rules between fields are left to `check_config`."""
    from google.protobuf import text_format

    outline = _Outline()
    for line in unfenced(text).split("\n"):
        outline.add(line)
    message = _message_class()()
    try:
        text_format.Parse("\n".join(outline.code), message)
    except text_format.ParseError as error:
        raise UnreadableError(_explain(error, outline.code)) from error
    if len(message.aipp_op) != len(outline.lines):
        raise UnreadableError(Finding("aipp.syntax", "The blocks are a list.", "Write aipp_op before each."))
    blocks = (
        Block(_values(op, lines), comments, lines)
        for op, lines, comments in zip(message.aipp_op, outline.lines, outline.comments, strict=True)
    )
    return Config(tuple(blocks), "\n".join(outline.loose_comments))


@cache
def _message_class() -> Any:
    """All fields are repeated, so that a key given twice reaches `_values`, and numbers are wide, so that
    one out of range reaches the checks."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    proto = descriptor_pb2.FieldDescriptorProto
    types = {bool: proto.TYPE_BOOL, int: proto.TYPE_INT64, float: proto.TYPE_DOUBLE, str: proto.TYPE_STRING}
    file = descriptor_pb2.FileDescriptorProto(name="aipp.proto")
    op = file.message_type.add(name="AippOp")
    for number, spec in enumerate(FIELDS.values(), start=1):
        added = op.field.add(
            name=spec.name, number=number, label=proto.LABEL_REPEATED, type=types[type(spec.default)]
        )
        if spec.choices:
            added.type, added.type_name = proto.TYPE_ENUM, spec.name.upper()
            enum = file.enum_type.add(name=added.type_name)
            for index, choice in enumerate(spec.choices, start=1):
                enum.value.add(name=choice, number=index)
    file.message_type.add(name="InsertNewOps").field.add(
        name=OPENING, number=1, label=proto.LABEL_REPEATED, type=proto.TYPE_MESSAGE, type_name=op.name
    )
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("InsertNewOps"))


def _values(op: Any, lines: dict[str, int]) -> dict[str, Value]:
    values = {}
    for descriptor, stated in op.ListFields():
        spec = FIELDS[descriptor.name]
        first, *others = (spec.choices[value - 1] if spec.choices else value for value in stated)
        if differing := [other for other in others if other != first]:
            summary = f"{spec.name} is given twice, as {first} and as {differing[0]}."
            line = lines.get(spec.name, 0)
            raise UnreadableError(Finding("aipp.repeated", summary, "Keep one of them.", line))
        values[spec.name] = first
    return values


def _explain(error: Any, code: list[str]) -> Finding:
    """protobuf names the place of a fault, but neither the field nor what it allows."""
    number = min(error.GetLine() or len(code), len(code))
    line, column = code[number - 1], error.GetColumn() or 0
    # After a field with no value, the parser trips over whatever comes next.
    before = "\n".join([*code[: number - 1], line[: max(column - 1, 0)]]).rstrip()
    if before.endswith(":") and before.count("\n") + 1 < number:
        number = before.count("\n") + 1
        line, column = code[number - 1], len(code[number - 1])
    at_fault = [entry for entry in _ENTRY.finditer(line) if entry.start() < column and entry[2]]
    if not at_fault or 'Expected "}"' in str(error):
        place = f"at {quote(line.strip())}" if line.strip() else "at its end"
        fix = "Write each block as aipp_op { ... }, with one 'name: value' to a line."
        return Finding("aipp.syntax", f"The file cannot be understood {place}.", fix, number)
    name = at_fault[-1][2]
    if name not in FIELDS:
        fix = did_you_mean(name, FIELDS) or "Remove it."
        return Finding("aipp.unknown-field", f"AIPP has no field {quote(name)}.", fix, number)
    if '"InsertNewOps"' in str(error):
        fix = "Put it between 'aipp_op {' and '}'."
        return Finding("aipp.syntax", f"{name} stands outside any block.", fix, number)
    return wrong_value(FIELDS[name], line[at_fault[-1].start(3) :].strip(), number)


def wrong_value(spec: Field, written: str, line: int) -> Finding:
    fix = f"Allowed: {spec.allowed}."
    if spec.name in MEAN and "." in written:
        fix += f" A fraction belongs in {spec.name.replace('mean', 'min')}."
    if spec.name == "input_format" and re.search("BGR|NV21|YVU", written):
        fix += " For the reverse channel order, add rbuv_swap_switch: true."
    return Finding("aipp.value", f"{spec.name} cannot be {quote(written)}.", fix, line, field=spec.name)
