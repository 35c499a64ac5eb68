"""An export's list of its own files. Anyone may have edited it, so what it names is checked before use."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from omforge.bundle.workspace import inside
from omforge.plain_data import read_json

MANIFEST = ".omforge-files.json"
_END_BYTES = 1 << 20
_SAMPLES, _SAMPLE_BYTES = 1024, 512


@dataclass(frozen=True)
class Manifest:
    """`files` maps names to fingerprints. An .om at `destination` was built from `sources`."""

    files: dict[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    destination: str = ""
    external_weights: bool = False

    def intact(self, folder: Path) -> set[str]:
        """The files that were not edited since. Version 0.1.0 stored only a fingerprint's first two parts."""
        found = {name: fingerprint(folder / name).split(":") for name in self.files}
        return {
            name for name, mark in self.files.items() if mark.split(":") in (found[name], found[name][:2])
        }

    def doubtful(self, folder: Path) -> set[str]:
        """The files that are newer than the list, and too large for a fingerprint to rule out an edit."""
        stats = {name: (folder / name).stat() for name in self.files}
        return {
            name
            for name, stat in stats.items()
            if stat.st_size > 2 * _END_BYTES and stat.st_mtime_ns > (folder / MANIFEST).stat().st_mtime_ns
        }

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_bytes(json.dumps(asdict(self), indent=2, sort_keys=True).encode() + b"\n")


def read_manifest(folder: Path) -> Manifest:
    """Lists only plain files that are really in the resolved `folder`, and nothing if it is unreadable."""
    if not _is_plain_file(folder, MANIFEST):
        return Manifest()
    try:
        manifest = read_json((folder / MANIFEST).read_bytes(), Manifest)
    except (OSError, ValueError):
        return Manifest()
    present = {name: mark for name, mark in manifest.files.items() if _is_plain_file(folder, name)}
    return replace(manifest, files=present)


def is_exported_model(path: Path) -> bool:
    """Whether an export wrote this model, so that it is prepared already."""
    path = Path(os.path.realpath(path))
    return path.name in read_manifest(path.parent).files


def fingerprint(path: Path) -> str:
    """Of a large file only parts are read, as the weights would cost a second pass.

    An ONNX file has its nodes at the start, and its inputs, outputs and opsets at the end.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        start = f"{size}:{hashlib.sha256(file.read(_END_BYTES)).hexdigest()}"
        if size <= _END_BYTES:
            return start
        rest, last = hashlib.sha256(), max(_END_BYTES, size - _END_BYTES)
        for offset in range(_END_BYTES, last, max(_SAMPLE_BYTES, size // _SAMPLES)):
            file.seek(offset)
            rest.update(file.read(_SAMPLE_BYTES))
        file.seek(last)
        rest.update(file.read())
    return f"{start}:{rest.hexdigest()}"


def _is_plain_file(folder: Path, name: str) -> bool:
    # Unlike Path.is_file, this does not raise for a name that is too long.
    return inside(folder, name) and os.path.isfile(folder / name)  # noqa: PTH113
