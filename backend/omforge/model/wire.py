"""Swap the data of large tensors in a serialised ModelProto without parsing or loading the rest.

Reading swaps the data for a reference to it; writing swaps a placeholder for the data.
"""

from collections.abc import Callable, Sequence
from typing import BinaryIO, Protocol, TypeVar

LARGE_BYTES = 4096
MAX_NESTING = 100  # protobuf's own limit
RAW_DATA = 9

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
# Packed float_data and double_data hold the same bytes as raw_data would.
_DATA_FIELDS = (4, RAW_DATA, 10)
_WAYS_TO_TENSORS: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
    "tensor": {},
}


class Payload(Protocol):
    @property
    def nbytes(self) -> int: ...


P = TypeVar("P", bound=Payload)


class WireError(ValueError):
    """The bytes are not protobuf."""


class TruncatedError(WireError):
    """A field runs past the end of the message that holds it."""


def field_header(number: int, length: int) -> bytes:
    return _encode_varint(number << 3 | _DELIMITED) + _encode_varint(length)


def total_size(pieces: Sequence[bytes | Payload]) -> int:
    return sum(len(piece) if isinstance(piece, bytes) else piece.nbytes for piece in pieces)


def splice(stream: BinaryIO, size: int, swap: Callable[[int, int], list[bytes | P]]) -> list[bytes | P]:
    """The model in pieces, each large data field replaced by the fields that `swap(offset, length)` gives."""

    def message(kind: str, start: int, end: int, depth: int) -> list[bytes | P]:
        if depth > MAX_NESTING:
            raise WireError("its graphs are nested too deeply")
        pieces: list[bytes | P] = []
        copied = position = start
        while position < end:
            field_start = position
            number, body, position = _next_field(stream, position, end)
            inner = _WAYS_TO_TENSORS[kind].get(number)
            if position - body < LARGE_BYTES or not (inner or (kind == "tensor" and number in _DATA_FIELDS)):
                continue
            pieces.append(_read(stream, copied, field_start))
            copied = position
            if inner:
                content = message(inner, body, position, depth + 1)
                pieces += [field_header(number, total_size(content)), *content]
            else:
                pieces += swap(body, position - body)
        pieces.append(_read(stream, copied, end))
        return pieces

    return message("model", 0, size, 0)


def _next_field(stream: BinaryIO, position: int, end: int) -> tuple[int, int, int]:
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


def _read(stream: BinaryIO, start: int, end: int) -> bytes:
    stream.seek(start)
    return stream.read(end - start)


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
