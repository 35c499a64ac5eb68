"""The project file: TOML that holds the model's path and every option that differs from its default."""

import os
import re
from pathlib import Path
from typing import Any

import tomli_w

from omforge.settings.dialects.paths import with_files
from omforge.settings.dialects.saving import save_text
from omforge.settings.options import Settings

FORMAT_VERSION = 1

_NUMBER_LINES = r'\[\n((?: +(?:[-+.\de]+|"\d+~\d+"),\n)+) *\]'


def project_text(settings: Settings, model: Path | None, folder: Path | None = None) -> str:
    """Absolute paths are written relative to `folder`, if there is one."""

    def spelled(path: Path) -> Path:
        return path if folder is None or not path.is_absolute() else _relative(path, folder)

    settings = with_files(settings, spelled)
    table: dict[str, Any] = {"format_version": FORMAT_VERSION}
    if model is not None:
        table["model"] = spelled(model).as_posix()
    table |= settings.stored()
    # tomli-w gives every number a line of its own, which makes a shape hard to read.
    return re.sub(_NUMBER_LINES, lambda lines: f"[{' '.join(lines[1].split())[:-1]}]", tomli_w.dumps(table))


def save_project(path: Path, settings: Settings, model: Path | None) -> None:
    save_text(path, project_text(settings, model, Path(os.path.realpath(path)).parent))


def _relative(path: Path, folder: Path) -> Path:
    # The file itself may be a link, as in a model cache, and keeps its name.
    real = Path(os.path.realpath(path.parent), path.name)
    try:
        return Path(os.path.relpath(real, os.path.realpath(folder)))
    except ValueError:  # on another drive
        return path
