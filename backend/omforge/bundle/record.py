"""What built a bundle's .om. The record lies among atc's by-products, and goes to `previous/` with them."""

import json
from dataclasses import asdict
from pathlib import Path

from omforge.bundle import names
from omforge.plain_data import read_json
from omforge.toolchain.inputs import read_input
from omforge.views.builds import BuildRecord

RECORD = "build.json"


def write_record(folder: Path, record: BuildRecord) -> None:
    (folder / RECORD).write_bytes(json.dumps(asdict(record), indent=2).encode() + b"\n")


def recorded_build(bundle: Path, om: str) -> BuildRecord | None:
    """None unless omforge built this very file: build.sh keeps no record."""
    try:
        record = read_json((bundle / names.ATC_OUTPUT / RECORD).read_bytes(), BuildRecord)
        return (
            record if record.om_sha256 == read_input(from_bundle(bundle, om), lambda: None).digest else None
        )
    except (OSError, ValueError):
        return None


def from_bundle(bundle: Path, place: str) -> Path:
    """A path of the recipe, which may be absolute or start at the home folder."""
    return Path.home() / place[2:] if place.startswith("~/") else bundle / place
