"""Put a new bundle in the place of an earlier one, without losing anything of the user's."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from omforge.bundle.manifest import MANIFEST, Manifest, read_manifest
from omforge.bundle.names import ATC_OUTPUT, FINISHING_FILES, PROJECT
from omforge.bundle.previous import free_place, in_the_way
from omforge.bundle.workspace import inside, move_all
from omforge.diagnostics import Diagnostic, OmforgeError, Severity
from omforge.model.tensors import CHUNK_BYTES
from omforge.toolchain.products import WEIGHT_FOLDER, compiled_models
from omforge.views.progress import Progress, ProgressEvent, Stage


class Replacement:
    """`stage` holds the new files for its parent. `in_use` are the user's model and side files."""

    def __init__(self, stage: Path, in_use: Iterable[Path], progress: Progress) -> None:
        folder = stage.parent
        self._folder, self._stage, self._progress = folder, stage, progress
        self._earlier = read_manifest(folder)
        self._in_use = [path for path in in_use if path.exists()]
        self._intact = self._earlier.intact(folder, self._tick)
        self._earlier_models = self._models_at(self._earlier.destination)
        self._set_aside: list[Path] = []

    def require_room(self, names: Iterable[str], destination: str) -> None:
        """Refuse if one of `names`, or an .om built for `destination`, would take another file's place."""
        obstacles = {name: why for name in names if (why := self._obstacle(name))}
        for model in self._models_at(destination):
            if model not in self._earlier_models:
                obstacles[self._relative(model)] = "No export built it, and compiling would overwrite it."
        if obstacles:
            raise OmforgeError(*(in_the_way(self._folder / name, why) for name, why in obstacles.items()))

    def current_model(self, sources: tuple[str, ...]) -> str | None:
        """An .om that was built from the very same files as the new bundle's `sources`, if there is one."""
        if not self._earlier_models or sources != self._earlier.sources:
            return None
        same = all(name in self._earlier.files and self._is_unchanged(name) for name in sources)
        return self._relative(self._earlier_models[0]) if same else None

    def set_aside(self, names: Collection[str], *, models: bool) -> list[Diagnostic]:
        """Plan to move to `previous/` those of `names` that were edited and, if `models`, the .om."""
        edited = [self._folder / name for name in names if self._was_edited(name)]
        stale = self._earlier_models if models else []
        self._set_aside = edited + stale + (self._by_products() if stale else [])
        place = self._relative(free_place(self._folder, self._set_aside))
        return [
            Diagnostic(
                severity=Severity.NOTE,
                code="bundle.set-aside",
                summary=f"{self._relative(path)} was moved to {place}/.",
                cause=why,
            )
            for paths, why in (
                (stale, "It was built from another model or with other settings."),
                (edited, "It had been written to since the last export."),
            )
            for path in paths
        ]

    def carry_out(self, manifest: Manifest) -> None:
        """At every step the list covers the files, and a folder that has `report.json` is complete."""
        manifest.write(self._stage)
        discarded = self._stage / ".discarded"
        staying = {name for name in self._earlier.files if self._is_in_use(name)}
        outgoing = {self._folder / name: discarded / name for name in self._intact - staying}
        place = free_place(self._folder, self._set_aside)
        outgoing |= {path: place / path.name for path in self._set_aside}
        moves = sorted(outgoing.items(), key=lambda move: -_lateness(move[0].name))
        incoming = sorted(manifest.files.keys() - staying, key=_lateness)
        move_all(moves + [(self._stage / name, self._folder / name) for name in (MANIFEST, *incoming)])

    def _obstacle(self, name: str) -> str | None:
        if not os.path.lexists(self._folder / name) and inside(self._folder, name):
            return None
        if self._is_in_use(name):
            # A model that is yet to be written may come out the same, as when a bundle's project is reopened.
            harmless = name in self._earlier.files and (
                not (self._stage / name).exists() or self._is_unchanged(name)
            )
            return None if harmless else "This conversion reads it, and would change it."
        if name not in self._earlier.files:
            return "No earlier export lists it as its own."
        if name == PROJECT and self._was_edited(name):
            return "It was edited or saved over since the last export, so it is your project now."
        return None

    def _is_in_use(self, name: str) -> bool:
        path = self._folder / name
        return path.exists() and any(map(path.samefile, self._in_use))

    def _was_edited(self, name: str) -> bool:
        return name in self._earlier.files and name not in self._intact and not self._is_in_use(name)

    def _is_unchanged(self, name: str) -> bool:
        new, old = self._stage / name, self._folder / name
        if not new.exists() or new.stat().st_size != old.stat().st_size:
            return False
        # filecmp could not be cancelled.
        with new.open("rb") as new_file, old.open("rb") as old_file:
            while chunk := new_file.read(CHUNK_BYTES):
                if chunk != old_file.read(CHUNK_BYTES):
                    return False
                self._tick()
        return True

    def _tick(self) -> None:
        self._progress(ProgressEvent(Stage.WRITE, message="comparing with the last export"))

    def _models_at(self, destination: str) -> list[Path]:
        if not inside(self._folder, destination):
            return []
        return compiled_models(self._folder / destination)

    def _by_products(self) -> list[Path]:
        weights = [self._earlier_models[0].parent / WEIGHT_FOLDER] if self._earlier.external_weights else []
        return [path for path in (*weights, self._folder / ATC_OUTPUT) if path.is_dir()]

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()


def _lateness(name: str) -> int:
    return FINISHING_FILES.index(name) if name in FINISHING_FILES else -1
