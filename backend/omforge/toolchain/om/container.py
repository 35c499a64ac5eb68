"""The outside of an .om: a 256-byte header, then for each model a table and the partitions that it lists."""

import struct
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from omforge.toolchain.om.faults import COPY_AGAIN, UnreadableError, damaged

MAGIC = b"IMOD"
HEADER_BYTES = 256

_DEFINITION, _WEIGHTS = 0, 1
_COUNTS_MODELS = 0x20000000
_MOST_PARTITIONS = 4096
_MOST_MODELS = 100_000
# Flow models and bundles nest whole files inside partitions, so their model count means something else.
_CHAINED_KINDS = (0, 1)
_HEADER = struct.Struct("<4sII64xIBxB73xI24xQxB62x")
# The count, then one entry: type, offset, size.
_WIDE = (struct.Struct("<I4x"), struct.Struct("<I4xQQ"))
_NARROW = (struct.Struct("<I"), struct.Struct("<III"))

_OTHER_FORMATS = {
    b"PICO": ("It is a model for HiSilicon's SVP engine, which also uses the suffix .om.", ""),
    b"PK\x03\x04": ("It is a ZIP archive.", "Unpack it, or compile with atc's mode 0 if it is an .om2."),
    b"\x1f\x8b": ("It is compressed with gzip.", "Unpack it first."),
    b"version https://git-lfs": ("It is a Git LFS pointer.", "Run git lfs pull to fetch the model."),
    b"<!DOCTYPE": ("It is a web page.", "Download the model itself, not the page that shows it."),
}
_ONNX_STARTS = tuple(bytes([8, version, field]) for version in range(3, 20) for field in b"\x12:")


class Partition(NamedTuple):
    kind: int
    start: int
    end: int


@dataclass(frozen=True)
class Container:
    """`definition` is the first model's, which lists the graphs of all. `chained` are the others'."""

    definition: Partition
    chained: tuple[Partition, ...]
    weight_bytes: int
    entry_bytes: int
    dynamic: bool


def read_container(stream: BinaryIO, size: int) -> Container:
    header = stream.read(HEADER_BYTES)
    if not header.startswith(MAGIC):
        raise _foreign(header)
    if len(header) < HEADER_BYTES:
        raise _truncated(size, HEADER_BYTES)
    _, header_bytes, version, old_length, encrypted, kind, count, length, dynamic = _HEADER.unpack(header)
    if header_bytes != HEADER_BYTES:
        raise damaged(f"Its header claims to be {header_bytes:,} bytes long, and every .om's is 256.")
    if encrypted:
        raise UnreadableError("om.encrypted", "is encrypted", "Its header says so.", "Open the plain .om.")
    end = HEADER_BYTES + (length or old_length)
    if end > size:
        raise _truncated(size, end)

    for layout in (_WIDE, _NARROW) if length else (_NARROW, _WIDE):
        if partitions := _table(stream, HEADER_BYTES, size, layout):
            break
    else:
        raise damaged("Its table of contents points outside the file.")
    definition = next((part for part in partitions if part.kind == _DEFINITION), None)
    if definition is None:
        cause = "It has no graph of its own, as when several models are bundled in one file."
        raise UnreadableError("om.no-graph", "holds no model to show", cause, "Open each model's own .om.")

    models, listed = 1, partitions.copy()
    expected = count if version >= _COUNTS_MODELS and kind in _CHAINED_KINDS else 1
    if expected > _MOST_MODELS:
        raise damaged(f"Its header claims {expected:,} models.")
    while models < expected and partitions[-1].end < end:
        partitions = _table(stream, partitions[-1].end, size, layout)
        models += 1
        if not partitions:
            raise damaged(f"The table of contents of its model {models} points outside the file.")
        listed += partitions
    chained = tuple(part for part in listed if part.kind == _DEFINITION)[1:]
    weight_bytes = sum(part.end - part.start for part in listed if part.kind == _WEIGHTS)
    return Container(definition, chained, weight_bytes, layout[1].size, dynamic == 1 or models > 1)


def _table(
    stream: BinaryIO, start: int, size: int, layout: tuple[struct.Struct, struct.Struct]
) -> list[Partition]:
    """In file order, or nothing if a table of this layout does not fit the file."""
    head, entry = layout
    if start + head.size > size:
        return []
    stream.seek(start)
    (count,) = head.unpack(stream.read(head.size))
    base = start + head.size + count * entry.size
    if count > _MOST_PARTITIONS or base > size:
        return []
    entries = entry.iter_unpack(stream.read(count * entry.size))
    found = [Partition(kind, base + offset, base + offset + length) for kind, offset, length in entries]
    found.sort(key=lambda part: (part.start, part.end))
    starts = [*(part.start for part in found), size]
    return found if all(part.end <= after for part, after in zip(found, starts[1:], strict=True)) else []


def _truncated(size: int, needed: int) -> UnreadableError:
    cause = f"It has {size:,} bytes, and needs {needed:,}."
    return UnreadableError("om.truncated", "is cut short", cause, COPY_AGAIN)


def _foreign(start: bytes) -> UnreadableError:
    if not start:
        return UnreadableError("om.truncated", "is empty", "", COPY_AGAIN)
    if start.startswith(_ONNX_STARTS):
        cause = "It looks like an ONNX model."
        return UnreadableError("om.other-format", "is not a compiled model", cause, "Rename it to .onnx.")
    for magic, (cause, fix) in _OTHER_FORMATS.items():
        if start.startswith(magic):
            return UnreadableError("om.other-format", "is not an Ascend .om", cause, fix)
    return UnreadableError(
        "om.encrypted",
        "is encrypted, or is not an .om",
        "It does not start with IMOD, as every file from atc does. Applications often encrypt their models.",
        "Open the file that atc wrote, or decrypt this one with the application that it came with.",
    )
