"""Read back a bundle that may have come from anyone. Nothing in it chooses a program to run."""

from collections.abc import Callable
from pathlib import Path

from omforge.bundle import names
from omforge.bundle.manifest import read_manifest
from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.plain_data import read_json
from omforge.settings.dialects.atc import CUSTOM_OPERATORS_VARIABLE
from omforge.settings.remedies import SHELL_ADVICE
from omforge.toolchain.commands import flags_of
from omforge.toolchain.hosts.call import is_plain_path
from omforge.views.report import BuildRecipe, Report


def read_report(folder: Path) -> Report:
    try:
        report = read_json((folder / names.REPORT_JSON).read_bytes(), Report)
    except OSError as error:
        raise _no_bundle(folder, f"{names.REPORT_JSON}: {error.strerror}.") from error
    except ValueError as error:
        raise _no_bundle(folder, f"Its {names.REPORT_JSON} is not as omforge wrote it: {error}.") from error
    if not _is_ours(report.build):
        raise _no_bundle(folder, f"Its {names.REPORT_JSON} asks for something other than a run of atc.")
    return report


def require_as_exported(folder: Path, report: Report, tick: Callable[[], None]) -> None:
    """What the report says of the model, such as that it was verified, must hold for the one compiled."""
    intact = read_manifest(folder).intact(folder, tick)
    edited = [name for name in report.build.inputs if name not in intact]
    written = read_report(folder)
    if edited or (written.build, written.rules) != (report.build, report.rules):
        raise OmforgeError(
            Diagnostic(
                code="bundle.changed",
                summary=f"{folder} no longer holds the bundle that was exported.",
                cause=f"{edited[0]} is missing or was changed." if edited else "",
                fix="Export it again, then compile. To compile files that you have edited, run its build.sh.",
            )
        )


def _is_ours(recipe: BuildRecipe) -> bool:
    commands = (recipe.atc, *recipe.aoe)
    return (
        [command[:1] for command in commands] == [("atc",), *[("aoe",)] * len(recipe.aoe)]
        and all(word.startswith("--") for command in commands for word in command[1:])
        and "\0" not in "".join((recipe.destination, *recipe.links.values(), *sum(commands, ())))
        and recipe.environment.keys() <= {CUSTOM_OPERATORS_VARIABLE}
        and flags_of(recipe.atc).get("output") == recipe.output == names.safe_name(recipe.output)
        and "json" not in flags_of(recipe.atc)  # it would be written wherever the bundle says
        and bool(recipe.inputs)
        and all(map(is_plain_path, (*recipe.inputs, *recipe.links)))
    )


def _no_bundle(folder: Path, cause: str) -> OmforgeError:
    return OmforgeError(
        Diagnostic(
            code="bundle.unreadable",
            summary=f"{folder} does not hold a bundle that can be compiled.",
            cause=cause,
            fix="Choose a folder that an export has written, or export the model again. "
            f"{SHELL_ADVICE} 'omforge convert MODEL -o DIR' writes one.",
        )
    )
