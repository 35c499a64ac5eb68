"""`omforge convert` and `omforge check`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from omforge.cli.option_flags import CommandWithOptions, gather_settings
from omforge.cli.output import show_problems, show_summary
from omforge.cli.progress import shown_progress
from omforge.diagnostics import OmforgeError
from omforge.settings.options import Settings
from omforge.views.progress import Progress
from omforge.views.report import CompileMode, Report, report_json

# omforge's own messages about a missing or unreadable file say more than click's.
ANY_PATH = click.Path(path_type=Path, readable=False)


def _analysis_parameters(command: Callable[..., int]) -> Callable[..., int]:
    config_help = (
        "A project file, a MindSpore Lite config or a script with an atc command. Flags win over it."
    )
    forecast_help = "Accepted, but changes nothing: this version makes no accuracy forecast."
    for parameter in (
        click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, and nothing else."),
        click.option("--no-forecast", is_flag=True, expose_value=False, help=forecast_help),
        click.option("--no-verify", is_flag=True, help="Do not compare the prepared model with the source."),
        click.option("--config", type=ANY_PATH, metavar="FILE", help=config_help),
        click.argument("model", type=ANY_PATH, required=False),
    ):
        command = parameter(command)
    return command


@click.command(cls=CommandWithOptions)
@click.option(
    "-o", "--output", "folder", type=ANY_PATH, metavar="DIR", required=True, help="The bundle's folder."
)
@click.option(
    "--compile",
    "when",
    type=click.Choice(get_args(CompileMode)),
    default="auto",
    help="When to run atc. The default, auto, runs it if it is installed and no error is expected.",
)
@_analysis_parameters
def convert(folder: Path, when: CompileMode, **parameters: Any) -> int:
    """Prepare and verify a model, and write its bundle.

    MODEL is an .onnx file, and may be left out if --config names one.

    \b
    omforge convert net.onnx -o out --soc-version Ascend310P3 --input-shape "x:1,3,224,224"
    """

    def work(model: Path, settings: Settings, progress: Progress) -> Report:
        from omforge import api

        compiles = when if settings.offline else "never"
        return api.convert(model, folder, settings, compile=compiles, progress=progress)

    return _run(work, folder, **parameters)


@click.command(cls=CommandWithOptions)
@_analysis_parameters
def check(**parameters: Any) -> int:
    """Do the same analysis as convert, and write nothing.

    MODEL is an .onnx file, and may be left out if --config names one.
    """

    def work(model: Path, settings: Settings, progress: Progress) -> Report:
        from omforge import api

        return api.check(model, settings, progress=progress)

    return _run(work, None, **parameters)


def _run(
    work: Callable[[Path, Settings, Progress], Report],
    folder: Path | None,
    model: Path | None,
    config: Path | None,
    no_verify: bool,
    as_json: bool,
    **flags: tuple[str, ...],
) -> int:
    given = gather_settings(model, config, flags | ({"verify": ("false",)} if no_verify else {}))
    if given.model is None:
        raise click.UsageError("Name the MODEL, or a --config file that names one.")
    try:
        with shown_progress() as progress:
            report = work(given.model, given.settings, progress)
    except OmforgeError as error:
        raise type(error)(*given.problems, *error.problems) from error
    report = replace(report, problems=(*given.problems, *report.problems))
    show_problems(report.problems)
    if as_json:
        click.echo(report_json(report), nl=False)
    else:
        show_summary(report, folder)
    return report.exit_status
