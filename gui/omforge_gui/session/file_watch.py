"""Notices that a file was written again, by polling: renames, links and network drives defeat the rest."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from omforge.settings.options import Settings

Stamp = tuple[int, int, int] | None
_MOST_IN_A_FOLDER = 200


class FileWatch:
    def __init__(self) -> None:
        self._known: dict[Path, Stamp] = {}
        self._last_seen: dict[Path, Stamp] = {}

    def watch(self, files: Iterable[Path]) -> None:
        """A file that was watched already keeps its stamp, so a change in the meantime is not missed."""
        self._known = {file: self._known[file] if file in self._known else stamp_of(file) for file in files}

    @property
    def stamps(self) -> dict[str, Stamp]:
        return {str(file): stamp for file, stamp in self._known.items()}

    def changed(self, *, settled: bool = True) -> list[Path]:
        """With `settled`, a file that is still being written is left for a later call."""
        before, self._last_seen = self._last_seen, {file: stamp_of(file) for file in self._known}
        changed = {
            file: stamp
            for file, stamp in self._last_seen.items()
            if stamp != self._known[file] and (not settled or (file, stamp) in before.items())
        }
        self._known.update(changed)
        return list(changed)


def files_named_by(settings: Settings) -> list[Path]:
    values = settings.changed().values()
    return [file for value in values if isinstance(value, Path) for file in with_contents(value)]


def with_contents(path: Path) -> list[Path]:
    """A folder does not change when a file in it is written again."""
    with suppress(OSError):
        return [path, *islice(sorted(path.iterdir()), _MOST_IN_A_FOLDER)]
    return [path]


def stamp_of(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
