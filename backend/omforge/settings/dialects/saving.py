"""Writes a settings file whole or not at all."""

import os
import shutil
import threading
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, is_out_of_space


def save_text(path: Path, text: str) -> None:
    """An earlier file is replaced only by a complete one. Its permissions, and any link to it, stay."""
    target = Path(os.path.realpath(path))
    unfinished = target.parent / f".omforge-{os.getpid()}-{threading.get_ident()}.unfinished"
    try:
        try:
            with unfinished.open("w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, unfinished)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "A path in it is not valid text"
        raise OmforgeError(
            Diagnostic(
                code="settings.unwritable",
                summary=f"{path} cannot be saved.",
                cause=f"{cause}.",
                fix="Free some space."
                if is_out_of_space(error)
                else "Save it in a folder that exists and that you may write to.",
            )
        ) from error
