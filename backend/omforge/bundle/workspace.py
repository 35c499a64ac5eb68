"""Sole use of an output folder, and changes to it that happen whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, is_out_of_space
from omforge.scratch import LockHeldError, locked

_LOCK = ".omforge-lock"
_STAGE = ".omforge-unfinished"


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """Yields an empty stage directly inside the resolved `folder`, whence a file is moved by a rename."""
    require_writable(folder)
    folder = Path(os.path.realpath(folder))
    stage = folder / _STAGE
    with writing_to(folder), _created(folder), locked(folder / _LOCK):
        shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
        try:
            stage.mkdir()
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def require_writable(folder: Path) -> None:
    """What can be told without writing, and so before the work."""
    folder = Path(os.path.realpath(folder))
    nearest = next(filter(os.path.lexists, (folder, *folder.parents)), folder)
    if not os.path.isdir(nearest):  # noqa: PTH112 (Path raises for one that may not be entered)
        raise OmforgeError(_unwritable("The bundle", folder, f"{nearest} is not a folder."))
    if not os.access(nearest, os.W_OK):
        raise OmforgeError(_unwritable("The bundle", folder, f"{nearest} is read-only."))


@contextmanager
def writing_to(folder: Path, what: str = "The bundle") -> Iterator[None]:
    """Explains the system's refusals."""
    try:
        yield
    except LockHeldError:
        raise OmforgeError(_busy(folder)) from None
    except OSError as error:
        full = is_out_of_space(error)
        where = f": {error.filename}" if error.filename and not full else ""
        raise OmforgeError(_unwritable(what, folder, f"{error.strerror or error}{where}.", full)) from error


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Rename each first path to its second, in order. On a failure or an interrupt, all are undone.

    A file in the way is replaced in one step, so that not even a kill leaves its name empty.
    """
    begun: list[tuple[Path, Path, Path | None]] = []
    try:
        for origin, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            spare = shutil.copyfile(target, Path(f"{origin}.replaced")) if target.is_file() else None
            begun.append((origin, target, spare))  # beforehand, as Ctrl-C is raised just after a rename
            origin.replace(target)
    except BaseException:
        for origin, target, spare in reversed(begun):
            if spare:
                spare.replace(target)
            elif not os.path.lexists(origin) and os.path.lexists(target):
                target.replace(origin)
        raise


def inside(folder: Path, name: str) -> bool:
    """Whether `name` lies within the resolved `folder`, with no link or `..` on the way."""
    path = folder / name
    return "\0" not in name and folder in path.parents and Path(os.path.realpath(path)) == path


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        raise


def _busy(folder: Path) -> Diagnostic:
    return Diagnostic(
        code="bundle.busy",
        summary=f"{folder} is in use.",
        cause="Another run of omforge is writing or compiling there.",
        fix="Wait until it has finished, or choose another folder.",
    )


def _unwritable(what: str, folder: Path, cause: str, full: bool = False) -> Diagnostic:
    return Diagnostic(
        code="bundle.no-space" if full else "bundle.unwritable",
        summary=f"{what} cannot be written to {folder}.",
        cause=cause,
        fix="Free some space, or choose a folder on another disk."
        if full
        else "Choose a folder that you may write to, and close any program that holds its files open.",
    )
