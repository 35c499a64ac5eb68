"""Step through the fields of a protobuf message in a file, without reading their bodies."""

from typing import BinaryIO

MAX_NESTING = 100  # protobuf's own limit

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


class WireError(ValueError):
    """The bytes are not protobuf."""


class OversizeError(WireError):
    """The message is past a limit."""


class TruncatedError(WireError):
    """A field runs past the end of the message that holds it."""


def field_header(number: int, length: int) -> bytes:
    return _encode_varint(number << 3 | _DELIMITED) + _encode_varint(length)


def next_field(stream: BinaryIO, position: int, end: int) -> tuple[int, int, int]:
    """The field's number, and where its body starts and ends."""
    stream.seek(position)
    head = stream.read(20)
    tag, used = _decode_varint(head, 0)
    number, kind = tag >> 3, tag & 7
    if number == 0 or kind not in (_VARINT, _FIXED64, _DELIMITED, _FIXED32):
        raise WireError(f"byte {position} does not start a protobuf field")
    if kind == _DELIMITED:
        length, used = _decode_varint(head, used)
    elif kind == _VARINT:
        length = _decode_varint(head, used)[1] - used
    else:
        length = 8 if kind == _FIXED64 else 4
    body = position + used
    if body + length > end:
        raise TruncatedError(f"it stops at byte {end:,}, inside a part that runs to byte {body + length:,}")
    return number, body, body + length


def _decode_varint(data: bytes, start: int) -> tuple[int, int]:
    value = shift = 0
    for index in range(start, len(data)):
        value |= (data[index] & 0x7F) << shift
        if data[index] < 0x80:
            return value, index + 1
        shift += 7
    raise TruncatedError("it stops in the middle of a number")


def _encode_varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
