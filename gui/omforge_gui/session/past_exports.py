"""The latest export of each model, kept across restarts: the way back to its settings and its build."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from omforge.diagnostics import OmforgeError, SettingsError
from omforge.plain_data import read_json
from omforge.settings.hosts import preferences_folder, save_preference
from omforge.settings.options import Settings
from omforge_gui.session.file_watch import Stamp, stamp_of

_MOST_KEPT = 200


@dataclass(frozen=True)
class PastExport:
    """`stamps` are those of the files that it was made from, and of the bundle's build.sh."""

    model: Path
    folder: Path
    stored_settings: dict[str, Any]
    stamps: dict[str, Stamp]

    @property
    def settings(self) -> Settings:
        return Settings(**self.stored_settings)

    @property
    def is_intact(self) -> bool:
        """Whether the folder still holds this export, of these very files."""
        return all(stamp_of(Path(file)) == stamp for file, stamp in self.stamps.items())

    def remember(self) -> None:
        """If this cannot be saved, the window asks before it drops the settings, as it does for any."""
        others = [export for export in _load() if export.folder != self.folder or export.model != self.model]
        with suppress(OmforgeError):
            save_preference(_file(), json.dumps(list(map(asdict, [self, *others][:_MOST_KEPT])), default=str))


def past_exports(model: Path) -> list[PastExport]:
    """The latest first, and one for each folder. Those that another version of omforge wrote may not read."""
    found = []
    for export in _load():
        with suppress(SettingsError):
            if export.model == model and export.settings:
                found.append(export)
    return found


def _load() -> list[PastExport]:
    try:
        return read_json(_file().read_bytes(), list[PastExport])
    except (OSError, ValueError):
        return []


def _file() -> Path:
    return preferences_folder() / "exports.json"
