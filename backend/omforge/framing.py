"""Messages on a pipe. A frame is a four-byte length, a class name, a line break and MessagePack."""

import os
import struct
from pathlib import Path
from typing import Any, get_args

import msgspec

from omforge.memory import collector_paused
from omforge.protocol import Reply, Request
from omforge.settings.options import Settings

_LENGTH = struct.Struct("<I")
_KINDS: dict[bytes, type] = {kind.__name__.encode(): kind for kind in get_args(Request | Reply)}


def encode(message: Request | Reply) -> bytes:
    name = type(message).__name__.encode()
    body = name + b"\n" + msgspec.msgpack.encode(message, enc_hook=_plain)
    return _LENGTH.pack(len(body)) + body


class Decoder:
    """Turns a stream, cut anywhere, back into messages."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[Any]:
        self._pending += chunk
        messages: list[Any] = []
        while len(self._pending) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._pending)[0]
            if len(self._pending) < end:
                break
            name, _, body = bytes(self._pending[_LENGTH.size : end]).partition(b"\n")
            del self._pending[:end]
            with collector_paused():
                messages.append(
                    msgspec.msgpack.decode(body, type=_KINDS[name], strict=False, dec_hook=_restored)
                )
        return messages


def _plain(value: Settings | Path | float) -> object:
    if isinstance(value, float):  # numpy's, which passes for one
        return float(value)
    return value.stored() if isinstance(value, Settings) else os.fsencode(value)


def _restored(kind: type, value: Any) -> Settings | Path:
    return Settings(**value) if kind is Settings else Path(os.fsdecode(value))
