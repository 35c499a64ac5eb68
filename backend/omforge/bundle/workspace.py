"""Sole use of an output folder, and changes to it that happen whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError

_LOCK = ".omforge-lock"
_STAGE = ".omforge-unfinished"


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """Yields an empty stage directly inside the resolved `folder`, whence a file is moved by a rename."""
    folder = Path(os.path.realpath(folder))
    stage = folder / _STAGE
    try:
        with _created(folder), _locked(folder):
            shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
            stage.mkdir()
            try:
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        raise OmforgeError(_unwritable(folder, error)) from error


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Rename each first path to its second, in order. If one fails, the earlier ones are undone."""
    done = []
    try:
        for origin, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            origin.rename(target)
            done.append((origin, target))
    except BaseException:
        for origin, target in reversed(done):
            target.rename(origin)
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


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system releases the lock when its holder dies, so a kill leaves no folder locked."""
    path = folder / _LOCK
    if sys.platform == "win32":
        # Windows removes no file that is open, so a lock that cannot be removed has a living holder.
        try:
            path.unlink(missing_ok=True)
            handle = os.open(path, os.O_CREAT | os.O_EXCL)
        except OSError:
            if path.exists():
                raise _busy(folder) from None
            raise
        try:
            yield
        finally:
            os.close(handle)
            with suppress(OSError):
                path.unlink()
    else:
        import fcntl

        with os.fdopen(os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o666), "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have removed the file between our opening and locking it.
                held = os.path.samestat(os.fstat(lock.fileno()), path.stat())
            except (BlockingIOError, FileNotFoundError):
                held = False
            if not held:
                raise _busy(folder)
            try:
                yield
            finally:
                path.unlink(missing_ok=True)


def _busy(folder: Path) -> OmforgeError:
    return OmforgeError(
        Diagnostic(
            code="bundle.busy",
            summary=f"{folder} is in use.",
            cause="Another run of omforge is writing or compiling there.",
            fix="Wait until it has finished, or choose another folder.",
        )
    )


def _unwritable(folder: Path, error: OSError) -> Diagnostic:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    where = f": {error.filename}" if error.filename else ""
    return Diagnostic(
        code="bundle.no-space" if full else "bundle.unwritable",
        summary=f"The bundle cannot be written to {folder}.",
        cause=f"{error.strerror or error}{where}.",
        fix="Free some space, or choose a folder on another disk."
        if full
        else "Choose a folder that you may write to, and close any program that holds its files open.",
    )
