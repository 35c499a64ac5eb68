"""The options that name a file on this machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from omforge.settings.kinds.scalars import File
from omforge.settings.option_maps import ge_entries
from omforge.settings.options import BY_GE_KEY, Settings


def with_files(settings: Settings, move: Callable[[Path], Path]) -> Settings:
    """The settings with `move` applied to the path of each side file, those in the GE maps included."""
    moved: dict[str, Any] = {
        name: move(value) for name, value in settings.changed().items() if isinstance(value, Path)
    }
    for name, key, text in ge_entries(settings):
        if text and key in BY_GE_KEY and isinstance(BY_GE_KEY[key].kind, File):
            moved.setdefault(name, dict(getattr(settings, name)))[key] = move(Path(text)).as_posix()
    return settings.updated(moved)
