"""Read the JSON that `atc --mode=1` writes, into the message that the .om itself would give."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from omforge.toolchain.om.definition import MOST_BYTES
from omforge.toolchain.om.faults import UnreadableError, too_large
from omforge.toolchain.om.schema import TENSOR_TYPES, Message, new_model

_DUMP_AGAIN = "Open the .om itself, or dump it again with atc --mode=1 --om=FILE --json=FILE.json."
_C_ESCAPED = re.compile(rb"""(?:[^\\]|\\[nrt"'\\]|\\[0-3][0-7]{2})*+""")
_TYPE_NUMBERS = {f"DT_{name.upper()}": number for number, name in enumerate(TENSOR_TYPES)}
_NUMBERS: dict[int, Callable[[Any], object]] = {
    FieldDescriptor.TYPE_FLOAT: float,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_INT64: int,
    FieldDescriptor.TYPE_INT32: lambda dtype: _TYPE_NUMBERS.get(dtype, -1) if type(dtype) is str else dtype,
}


def read_dump(path: Path, size: int, pulse: Callable[[], None]) -> Message:
    if size > MOST_BYTES:
        raise too_large(f"A dump may take {MOST_BYTES >> 30} GB. The .om itself is much quicker to read.")
    model = new_model()
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(document, dict) or not isinstance(document.get("graph"), list):
            raise _not_a_dump("It has no list named 'graph'.")
        _fill(model, document, pulse)
    except UnicodeDecodeError as error:
        raise _not_a_dump("It is not UTF-8 text.") from error
    except json.JSONDecodeError as error:
        raise _not_a_dump(f"Its JSON breaks off or goes wrong on line {error.lineno:,}.") from error
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise _not_a_dump("It holds a value of a kind that atc does not write there.") from error
    return model


def _not_a_dump(cause: str) -> UnreadableError:
    return UnreadableError("om.not-a-dump", "is not a dump of a compiled model", cause, _DUMP_AGAIN)


def _fill(message: Message, members: object, pulse: Callable[[], None]) -> None:
    """atc writes null for a message with nothing in it."""
    if not isinstance(members, dict | None):
        raise TypeError(members)
    fields = message.DESCRIPTOR.fields_by_name
    for name, value in (members or {}).items():
        field = fields.get(name)
        if field is None or value is None:
            continue
        target = getattr(message, name)
        if field.is_repeated != isinstance(value, list):
            raise TypeError(value)
        if field.message_type is None:
            if field.is_repeated:
                target.extend(_scalar(field, item) for item in value)
            else:
                setattr(message, name, _scalar(field, value))
        elif field.is_repeated:
            for item in value:
                if name == "op":
                    pulse()
                _fill(target.add(), item, pulse)
        else:
            target.SetInParent()
            _fill(target, value, pulse)


def _scalar(field: Any, value: Any) -> object:
    if field.type in _NUMBERS:
        return _NUMBERS[field.type](value)
    text = str.encode(value)
    # Newer releases write an attribute's single string with C's escapes.
    if field.containing_type.name == "Attr" and b"\\" in text and _C_ESCAPED.fullmatch(text):
        return text.decode("unicode_escape").encode("latin-1")
    return text
