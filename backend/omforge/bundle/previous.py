"""What is outdated or in the way is never deleted: it goes to `previous/`, or it stops the work."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from omforge.bundle.names import PREVIOUS
from omforge.diagnostics import Diagnostic, OmforgeError


def free_place(bundle: Path, paths: Sequence[Path]) -> Path:
    """`previous/`, or a numbered folder in it where one of the names is taken."""
    previous = bundle / PREVIOUS
    if paths and (previous.is_symlink() or previous.is_file()):
        raise OmforgeError(in_the_way(previous, "Outdated files are kept in a folder of that name."))
    if not any(os.path.lexists(previous / path.name) for path in paths):
        return previous
    return next(place for n in count(2) if not os.path.lexists(place := previous / str(n)))


def in_the_way(path: Path, why: str) -> Diagnostic:
    return Diagnostic(
        code="bundle.would-overwrite",
        summary=f"{path} is in the way of the bundle.",
        cause=why,
        fix="Choose another folder, or move that file. Nothing was changed.",
    )
