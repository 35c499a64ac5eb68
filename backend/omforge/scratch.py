"""Folders that one run holds. The system frees a lock when its holder dies, so a kill leaves none held."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SCRATCH_LOCK = ".omforge-scratch"


class LockHeldError(OSError):
    """Another run has the lock."""


@contextmanager
def scratch_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """A temporary folder. Those of the same `prefix` that killed runs have left are removed first."""
    parent = parent or Path(tempfile.gettempdir())
    for leftover in list(parent.glob(f"{prefix}*")):
        with suppress(OSError):
            if not leftover.is_symlink() and (leftover / _SCRATCH_LOCK).is_file():
                with _removed_afterwards(leftover):
                    pass
    with ExitStack() as stack:
        folder = None
        while folder is None:
            with suppress(LockHeldError):  # another run took it for a leftover, just as it was made
                folder = _held(Path(tempfile.mkdtemp(prefix=prefix, dir=parent)), stack)
        yield folder


def _held(folder: Path, stack: ExitStack) -> Path:
    """Some network disks have no locks. No other run can get one there either, so the folder is safe."""
    try:
        stack.enter_context(_removed_afterwards(folder))
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP):
            raise
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def _removed_afterwards(folder: Path) -> Iterator[Path]:
    try:
        with locked(folder / _SCRATCH_LOCK):
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):  # Windows has only now let go of the lock
            folder.rmdir()


if sys.platform == "win32":

    @contextmanager
    def locked(path: Path) -> Iterator[None]:
        """Windows removes no file that is open, so a lock that cannot be removed has a living holder."""
        try:
            path.unlink(missing_ok=True)
            handle = os.open(path, os.O_CREAT | os.O_EXCL)
        except OSError:
            if path.exists():
                raise LockHeldError(path) from None
            raise
        try:
            yield
        finally:
            os.close(handle)
            with suppress(OSError):
                path.unlink()

else:
    import fcntl

    @contextmanager
    def locked(path: Path) -> Iterator[None]:
        with os.fdopen(os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o666), "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have removed the file between our opening and locking it.
                held = os.path.samestat(os.fstat(lock.fileno()), path.stat())
            except (BlockingIOError, FileNotFoundError):
                held = False
            if not held:
                raise LockHeldError(path)
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
