"""Follow a bundle's recipe on this computer."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, errors_in
from omforge.model.tensors import CHUNK_BYTES
from omforge.toolchain.installation import Environment
from omforge.toolchain.process import run_tool
from omforge.toolchain.products import WEIGHT_FOLDER, compiled_models
from omforge.toolchain.transcript import AOE, ATC, Tool, Transcript
from omforge.views.progress import Progress, ProgressEvent, Stage
from omforge.views.report import BuildRecipe

_AOE_SCRATCH = "aoe_workspace"


@dataclass(frozen=True)
class Outcome:
    """The files that a build left in `folder`. After a failure, `models` and `weights` are empty."""

    folder: Path
    models: list[Path]
    weights: list[Path]
    by_products: list[Path]
    problems: list[Diagnostic]


@contextmanager
def build_locally(
    cann: Environment, bundle: Path, recipe: BuildRecipe, progress: Progress
) -> Iterator[Outcome]:
    """The outcome's files last as long as the context."""
    with tempfile.TemporaryDirectory(prefix="omforge-", dir=_scratch_root()) as name:
        scratch = Path(name)
        try:
            _furnish(scratch, bundle, recipe, progress)
        except OSError as error:
            raise OmforgeError(_no_scratch(f"{error.strerror}: {error.filename or scratch}.")) from error
        problems: list[Diagnostic] = []
        for tool, command in (*((AOE, command) for command in recipe.aoe), (ATC, recipe.atc)):
            problems += _run(tool, command, scratch, cann | recipe.environment, progress)
            if errors_in(problems):
                break
        yield _outcome(scratch, recipe, problems)


def from_bundle(bundle: Path, place: str) -> Path:
    """A path of the recipe, which may be absolute or start at the home folder."""
    return Path.home() / place[2:] if place.startswith("~/") else bundle / place


def copy_file(origin: Path, target: Path, progress: Progress) -> None:
    """A hard link where possible, else a copy that can be cancelled."""
    try:
        target.hardlink_to(origin.resolve())
    except OSError:
        with origin.open("rb") as reader, target.open("xb") as writer:
            while writer.write(reader.read(CHUNK_BYTES)):
                progress(ProgressEvent(Stage.COMPILE))


def _scratch_root() -> str:
    """atc refuses a file whose real path holds a space or most punctuation."""
    for root in map(os.path.realpath, (tempfile.gettempdir(), "/tmp", "/var/tmp")):
        if re.fullmatch(r"[A-Za-z0-9._/-]+", root) and os.access(root, os.W_OK):
            return root
    raise OmforgeError(_no_scratch("No temporary folder is both writable and plainly named."))


def _no_scratch(cause: str) -> Diagnostic:
    return Diagnostic(
        code="compile.no-scratch",
        summary="The folder for atc to work in cannot be set up.",
        cause=cause,
        fix="Set TMPDIR to a folder with room for the model, and no space or punctuation in its path.",
    )


def _furnish(scratch: Path, bundle: Path, recipe: BuildRecipe, progress: Progress) -> None:
    for name in recipe.inputs:
        copy_file(bundle / name, scratch / name, progress)
    for name, place in recipe.links.items():
        link, target = scratch / name, from_bundle(bundle, place)
        target.mkdir(parents=True, exist_ok=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(target)


def _run(
    tool: Tool, command: Sequence[str], scratch: Path, environment: Environment, progress: Progress
) -> list[Diagnostic]:
    transcript = Transcript(tool)
    with (scratch / f"{tool.name}.log").open("a", encoding="utf-8", newline="\n") as log:

        def listen(line: str) -> None:
            if line:
                print(line, file=log)
                transcript.add(line.replace(f"{scratch}/", ""))
            progress(ProgressEvent(Stage.COMPILE, message=line))

        try:
            status = run_tool(command, scratch, environment, listen)
        except OSError as error:
            return [
                Diagnostic(
                    code="compile.not-run",
                    summary=f"{tool.name} could not be run.",
                    cause=f"{error.strerror}.",
                    fix=f"Check that the CANN installation is complete, and that it includes {tool.name}.",
                )
            ]
    failure = transcript.failure(status)
    return [failure] if failure else transcript.warnings()


def _outcome(scratch: Path, recipe: BuildRecipe, problems: list[Diagnostic]) -> Outcome:
    models = [model for model in compiled_models(scratch / recipe.output) if model.stat().st_size]
    if not models and not errors_in(problems):
        problems.append(
            Diagnostic(code="compile.no-output", summary="atc reported success, but wrote no .om.")
        )
    shutil.rmtree(scratch / _AOE_SCRATCH, ignore_errors=True)
    # os.walk does not enter the recipe's links.
    files = sorted(Path(folder, name) for folder, _, names in os.walk(scratch) for name in names)
    weights = [path for path in files if path.parent == scratch / WEIGHT_FOLDER]
    spent = {*weights, *(scratch / name for name in recipe.inputs)}
    rest = [path for path in files if path not in spent and path.suffix != ".om" and path.is_file()]
    if errors_in(problems):
        models, weights = [], []
    return Outcome(scratch, models, weights, rest, problems)
