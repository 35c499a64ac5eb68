"""Swap the data of large tensors in a serialised ModelProto without parsing or loading the rest.

Reading swaps the data for a reference to it; writing swaps a placeholder for the data.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import BinaryIO, Protocol, TypeVar

from omforge.model.limits import TOO_DEEP
from omforge.wire_fields import MAX_NESTING, OversizeError, field_header, next_field

LARGE_BYTES = 4096
RAW_DATA = 9
MAX_FIELDS = 3_000_000
MAX_GRAPH_BYTES = 2**31 - 1  # protobuf's own limit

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


def total_size(pieces: Sequence[bytes | Payload]) -> int:
    return sum(len(piece) if isinstance(piece, bytes) else piece.nbytes for piece in pieces)


def splice(stream: BinaryIO, size: int, swap: Callable[[int, int], list[bytes | P]]) -> list[bytes | P]:
    """The model in pieces, each large data field replaced by the fields that `swap(offset, length)` gives."""
    fields, room = count(), MAX_GRAPH_BYTES

    def keep(start: int, end: int) -> bytes:
        nonlocal room
        if (room := room - (end - start)) < 0:
            raise OversizeError("Its graph takes more than 2 GB, without its weights.")
        stream.seek(start)
        return stream.read(end - start)

    def message(kind: str, start: int, end: int, depth: int) -> list[bytes | P]:
        if depth > MAX_NESTING:
            raise OversizeError(TOO_DEEP)
        pieces: list[bytes | P] = []
        copied = position = start
        while position < end:
            if next(fields) > MAX_FIELDS:
                raise OversizeError(f"It lists more than {MAX_FIELDS:,} nodes, tensors and other parts.")
            field_start = position
            number, body, position = next_field(stream, position, end)
            inner = _WAYS_TO_TENSORS[kind].get(number)
            if position - body < LARGE_BYTES or not (inner or (kind == "tensor" and number in _DATA_FIELDS)):
                continue
            pieces.append(keep(copied, field_start))
            copied = position
            if inner:
                content = message(inner, body, position, depth + 1)
                pieces += [field_header(number, total_size(content)), *content]
            else:
                pieces += swap(body, position - body)
        pieces.append(keep(copied, end))
        return pieces

    return message("model", 0, size, 0)
