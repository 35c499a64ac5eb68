"""An export's list of its own files. Anyone may have edited it, so what it names is checked before use."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from xxhash import xxh3_128

from omforge.bundle.workspace import inside
from omforge.plain_data import read_json
from omforge.toolchain.inputs import read_chunks

MANIFEST = ".omforge-files.json"
_START_BYTES = 1 << 20


@dataclass(frozen=True)
class Manifest:
    """`files` maps names to fingerprints. An .om at `destination` was built from `sources`."""

    files: dict[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    destination: str = ""
    external_weights: bool = False

    def intact(self, folder: Path, tick: Callable[[], None] = lambda: None) -> set[str]:
        """The files that were not edited since."""
        return {
            name
            for name, mark in self.files.items()
            if mark == (_size_and_start(folder / name) if ":" in mark else fingerprint(folder / name, tick))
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
    return path.suffix == ".onnx" and path.name in read_manifest(path.parent).files


def fingerprint(path: Path, tick: Callable[[], None] = lambda: None) -> str:
    """The same as `write_model` gives. It guards against accidents, so it need not be a slow, secure hash."""
    digest = xxh3_128()
    for chunk in read_chunks(path):
        digest.update(chunk)
        tick()
    return digest.hexdigest()


def _size_and_start(path: Path) -> str:
    """The fingerprint in the bundles of version 0.1.0."""
    with path.open("rb") as file:
        return f"{path.stat().st_size}:{hashlib.sha256(file.read(_START_BYTES)).hexdigest()}"


def _is_plain_file(folder: Path, name: str) -> bool:
    # Unlike Path.is_file, this does not raise for a name that is too long.
    return inside(folder, name) and os.path.isfile(folder / name)  # noqa: PTH113
