"""An export's list of its own files. Anyone may have edited it, so what it names is checked before use."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from omforge.bundle.workspace import inside
from omforge.plain_data import read_json

MANIFEST = ".omforge-files.json"
_FINGERPRINT_BYTES = 1 << 20


@dataclass(frozen=True)
class Manifest:
    """`files` maps names to fingerprints. An .om at `destination` was built from `sources`."""

    files: dict[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    destination: str = ""
    external_weights: bool = False

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_bytes(json.dumps(asdict(self), indent=2, sort_keys=True).encode() + b"\n")


def read_manifest(folder: Path) -> Manifest:
    """Lists only plain files that are really in the resolved `folder`, and nothing if it is unreadable."""
    if not _is_plain_file(folder, MANIFEST):
        return Manifest()
    try:
        manifest = read_json((folder / MANIFEST).read_bytes(), Manifest)
    except ValueError:
        return Manifest()
    present = {name: mark for name, mark in manifest.files.items() if _is_plain_file(folder, name)}
    return replace(manifest, files=present)


def fingerprint(path: Path) -> str:
    """Tells a file that was edited since. Only its start is read, as the weights would cost a second pass."""
    with path.open("rb") as file:
        return f"{path.stat().st_size}:{hashlib.sha256(file.read(_FINGERPRINT_BYTES)).hexdigest()}"


def _is_plain_file(folder: Path, name: str) -> bool:
    # Unlike Path.is_file, this does not raise for a name that is too long.
    return inside(folder, name) and os.path.isfile(folder / name)  # noqa: PTH113
