"""Read an .om's graph definition, leaving on disk any weights that are stored inside it."""

from collections.abc import Callable, Iterable
from typing import BinaryIO

from google.protobuf.message import DecodeError

from omforge.toolchain.om.container import Container, Partition
from omforge.toolchain.om.faults import damaged, too_large
from omforge.toolchain.om.schema import Message, new_model
from omforge.wire_fields import MAX_NESTING, WireError, field_header, next_field

MOST_BYTES = 1 << 30
MOST_OPERATORS = 500_000

_LARGE_BYTES = 1 << 16
_MOST_FIELDS = 2 * MOST_OPERATORS
_FIELDS_TO_A_PULSE = 1024
_MEMORY = b"memory_size"
_SHARED_FACTS = {_MEMORY, b"soc_version", b"atc_version", b"framework_type", b"host_env_os", b"host_env_cpu"}
_SKIPPED = "skipped"
_WAYS_TO_WEIGHTS: dict[str, dict[int, str]] = {
    "model": {7: "graph"},
    "chained model": {7: _SKIPPED},
    "graph": {6: "op"},
    "op": {10: "entry"},
    "entry": {2: "attr"},
    "attr": {1: "list", 12: "tensor", 13: "graph"},
    "list": {9: "tensor", 10: "graph"},
    "tensor": {2: _SKIPPED},
}


def read_definition(stream: BinaryIO, container: Container, pulse: Callable[[], None]) -> Message:
    walk = _Walk(stream, pulse)
    try:
        model = walk.message("model", container.definition)
        _complete(model, (walk.message("chained model", part) for part in container.chained))
    except (WireError, DecodeError) as error:
        raise damaged("The part that describes its graph cannot be decoded.") from error
    return model


def _complete(model: Message, chained: Iterable[Message]) -> None:
    """atc can make the first of a chain afresh, with few attributes. The others then hold the facts."""
    missing = _SHARED_FACTS - {entry.key for entry in model.attr}
    taken: dict[bytes, Message] = {}
    for entry in (entry for other in (chained if missing else ()) for entry in other.attr):
        if entry.key in missing and entry.key not in taken:
            taken[entry.key] = model.attr.add(key=entry.key, value=entry.value)
        elif entry.key == _MEMORY and _MEMORY in taken:
            taken[_MEMORY].value.i = max(taken[_MEMORY].value.i, entry.value.i)


class _Walk:
    def __init__(self, stream: BinaryIO, pulse: Callable[[], None]) -> None:
        self._stream, self._pulse = stream, pulse
        self._fields = self._bytes = 0

    def message(self, kind: str, partition: Partition) -> Message:
        model = new_model()
        model.ParseFromString(self._weightless(kind, partition.start, partition.end, 0))
        return model

    def _weightless(self, kind: str, start: int, end: int, depth: int) -> bytes:
        if depth > MAX_NESTING:
            raise WireError("its graphs are nested too deeply")
        pieces = []
        copied = position = start
        while position < end:
            self._count_field()
            field_start = position
            number, body, position = next_field(self._stream, position, end)
            inner = _WAYS_TO_WEIGHTS[kind].get(number)
            if inner and position - body >= _LARGE_BYTES:
                pieces.append(self._read(copied, field_start))
                copied = position
                if inner != _SKIPPED:
                    content = self._weightless(inner, body, position, depth + 1)
                    pieces += [field_header(number, len(content)), content]
        return b"".join([*pieces, self._read(copied, end)])

    def _count_field(self) -> None:
        self._fields += 1
        if self._fields > _MOST_FIELDS:
            raise too_large(f"Its graph has more than {_MOST_FIELDS:,} parts.")
        if not self._fields % _FIELDS_TO_A_PULSE:
            self._pulse()

    def _read(self, start: int, end: int) -> bytes:
        self._bytes += end - start
        if self._bytes > MOST_BYTES:
            raise too_large(f"Its graph takes more than {MOST_BYTES >> 30} GB without the weights.")
        self._stream.seek(start)
        return self._stream.read(end - start)
