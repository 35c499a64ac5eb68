"""The builds that were started on a host and not yet collected, so that they can be picked up again."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from omforge.settings.hosts import preferences_folder, save_preference


@dataclass(frozen=True)
class PendingBuild:
    """`folder` is the bundle's real path, `host` a name, and `key` what the host calls the build."""

    folder: str
    host: str
    key: str

    def remember(self) -> None:
        save_preference(_file(self.folder), json.dumps(asdict(self)))

    def forget(self) -> None:
        with suppress(OSError):
            _file(self.folder).unlink()


def pending_builds() -> list[PendingBuild]:
    """Those whose bundle is still there."""
    found = []
    for file in (preferences_folder() / "pending").glob("*.json"):
        with suppress(OSError, ValueError, TypeError):
            build = PendingBuild(**json.loads(file.read_bytes()))
            if Path(build.folder).is_dir():
                found.append(build)
    return sorted(found, key=lambda build: build.folder)


def pending_build(folder: Path) -> PendingBuild | None:
    return next((build for build in pending_builds() if build.folder == os.path.realpath(folder)), None)


def _file(folder: str) -> Path:
    return preferences_folder() / "pending" / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.json"
