"""Put what a build has made in its place, and move aside what that makes untrue."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from omforge.bundle import names
from omforge.bundle.previous import free_place
from omforge.bundle.record import RECORD, from_bundle
from omforge.bundle.workspace import inside, move_all, writing_to
from omforge.diagnostics import Diagnostic, Severity
from omforge.scratch import scratch_folder
from omforge.toolchain.commands import flags_of
from omforge.toolchain.inputs import read_chunks
from omforge.toolchain.products import EXEOM, WEIGHT_FOLDER, compiled_models
from omforge.views.report import BuildRecipe

# One of these from an earlier run would be taken for this one's.
_REPORTS = ("atc.log", "aoe.log", "fusion_result.json", "check_result.json", "aoe_result_*.json")


class Delivery:
    """`made` holds what the build left, and is on the same disk as `bundle`."""

    def __init__(self, bundle: Path, made: Path, recipe: BuildRecipe) -> None:
        self._bundle, self._made, self._recipe = bundle, made, recipe
        self._destination = from_bundle(bundle, recipe.destination)

    def name_of(self, model: Path) -> str:
        """As the recipe would spell it."""
        return self._recipe.destination + model.name.removeprefix(self._recipe.output)

    @contextmanager
    def models_at_hand(self, models: list[Path], tick: Callable[[], None]) -> Iterator[None]:
        """Brings them to the destination's disk, which can be cancelled. At the end they go in place."""
        weights = list(self._made.glob(f"{WEIGHT_FOLDER}/*"))
        targets = {path: self._destination.parent / WEIGHT_FOLDER / path.name for path in weights}
        targets |= {model: from_bundle(self._bundle, self.name_of(model)) for model in models}
        folder = self._destination.parent
        with writing_to(folder, "The .om"), scratch_folder(".omforge-arriving-", folder) as near:
            copies = {target: near / str(index) for index, target in enumerate(targets.values())}
            for origin, target in targets.items():
                _move(origin, copies[target], tick)
            yield
            for target, copy in copies.items():
                target.parent.mkdir(exist_ok=True)
                copy.replace(target)

    def keep_by_products(self) -> None:
        output = self._bundle / names.ATC_OUTPUT
        if not inside(self._bundle, names.ATC_OUTPUT):
            return
        for earlier in [path for pattern in _REPORTS for path in output.glob(pattern)]:
            earlier.unlink()
        for path in [
            path for path in self._made.rglob("*") if path.is_file() and path.suffix not in (".om", EXEOM)
        ]:
            name = Path(names.ATC_OUTPUT, path.relative_to(self._made))
            if inside(self._bundle, str(name.parent)) and name.parts[1] != WEIGHT_FOLDER:
                (self._bundle / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self._bundle / name)

    def set_aside(self, why: str) -> list[Diagnostic]:
        """Moves the earlier .om to `previous/`, with its weights and record, if it is in the bundle."""
        if not inside(self._bundle, self._recipe.destination):
            return []
        models = compiled_models(self._destination)
        companions = [self._bundle / names.ATC_OUTPUT / RECORD]
        if flags_of(self._recipe.atc).get("external_weight", "0") != "0":
            companions.append(self._destination.parent / WEIGHT_FOLDER)
        paths = models + list(filter(Path.exists, companions)) if models else []
        place = free_place(self._bundle, paths)
        move_all((path, place / path.name) for path in paths)
        return self._notes(models, place, why)

    def rescue(self, models: list[Path], why: str) -> list[Diagnostic]:
        """Copies to `previous/` what `models` will replace outside the bundle, where a project may point."""
        targets = (from_bundle(self._bundle, self.name_of(model)) for model in models)
        replaced = list(filter(Path.is_file, targets))
        place = free_place(self._bundle, replaced)
        for path in replaced:
            place.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, self._made / "rescued").rename(place / path.name)
        return self._notes(replaced, place, why)

    def _notes(self, models: list[Path], place: Path, why: str) -> list[Diagnostic]:
        where = place.relative_to(self._bundle).as_posix()
        summaries = (f"The earlier {model.name} was moved to {where}/." for model in models)
        return [
            Diagnostic(severity=Severity.NOTE, code="compile.set-aside", summary=s, cause=why)
            for s in summaries
        ]


def _move(origin: Path, target: Path, tick: Callable[[], None]) -> None:
    try:
        origin.rename(target)
    except OSError:
        with target.open("xb") as file:
            for chunk in read_chunks(origin):
                file.write(chunk)
                tick()
