"""`omforge settings` and `omforge aipp`, which read a file and need no model."""

import os
from dataclasses import replace
from pathlib import Path

import click

from omforge.cli.output import show_file, show_problems
from omforge.cli.parameters import ANY_PATH
from omforge.diagnostics import ExitStatus, errors_in

# Settings can be translated on a machine that has none of what they name.
_ONLY_ABSENT = ("chip.not-chosen", "file.missing", "side-file.unreadable")


@click.command()
@click.argument("file", type=ANY_PATH)
@click.option(
    "--to",
    "dialect",
    type=click.Choice(["project", "mslite", "atc", "atc-json"]),
    default="project",
    show_default=True,
    help="The dialect to print.",
)
def settings(file: Path, dialect: str) -> int:
    """Print a settings file in another dialect.

    FILE is a project file, a MindSpore Lite config or a script with an atc command, which is never run.
    Relative paths in what is printed start at FILE's folder. The exit status is 2 if FILE is faulty as
    written, even where what is printed has been repaired.
    """
    from omforge.settings.checks import check_settings
    from omforge.settings.dialects.files import read_settings_file
    from omforge.settings.dialects.paths import with_files
    from omforge.settings.dialects.translate import translate

    folder = Path(os.path.realpath(file.parent))

    def as_written(path: Path) -> Path:
        return path.relative_to(folder) if path.is_relative_to(folder) else path

    imported = read_settings_file(file)
    exported = translate(
        replace(
            imported,
            model=imported.model and as_written(imported.model),
            settings=with_files(imported.settings, as_written),
        ),
        dialect,
    )
    # An option that could not be read is unset, which would set off the rules that need it.
    checked = [] if errors_in(imported.problems) else check_settings(imported.settings, None)
    conflicts = [problem for problem in checked if problem.code not in _ONLY_ABSENT]
    show_problems([*imported.problems, *conflicts, *exported.problems])
    show_file(exported.text)
    return ExitStatus.WRONG_SETTINGS if imported.faulty or errors_in(conflicts) else ExitStatus.DONE


@click.command()
@click.argument("file", type=ANY_PATH)
def aipp(file: Path) -> int:
    """Check an AIPP file and print it normalised."""
    from omforge.settings.aipp.files import normalise_file

    text, problems = normalise_file(file)
    show_problems(problems)
    show_file(text)
    return ExitStatus.WRONG_SETTINGS if errors_in(problems) else ExitStatus.DONE
