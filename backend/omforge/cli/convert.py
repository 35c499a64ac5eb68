"""`omforge convert` and `omforge check`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

import click

from omforge.cli.hosts import host_option
from omforge.cli.option_flags import CommandWithOptions, gather_settings
from omforge.cli.output import show_json, show_problems
from omforge.cli.plan import show_comparison, show_plan
from omforge.cli.progress import shown_progress
from omforge.cli.summary import show_summary
from omforge.diagnostics import OmforgeError
from omforge.settings.dialects.results import Imported
from omforge.settings.hosts import Host
from omforge.settings.typed_text import split
from omforge.views.report import CompileMode, Report, report_json

# omforge's own messages about a missing or unreadable file say more than click's.
ANY_PATH = click.Path(path_type=Path, readable=False)


def _analysis_parameters(command: Callable[..., int]) -> Callable[..., int]:
    config_help = (
        "A project file, a MindSpore Lite config or a script with an atc command. Flags win over it."
    )
    for parameter in (
        click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, and nothing else."),
        click.option("--no-forecast", is_flag=True, help="Do not forecast the accuracy on the chip."),
        host_option,
        click.option("--no-verify", is_flag=True, help="Run nothing: no verification and no forecast."),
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
def convert(folder: Path, when: CompileMode, host: Host | None, as_json: bool, **parameters: Any) -> int:
    """Prepare and verify a model, forecast its accuracy, and write its bundle.

    MODEL is an .onnx file, and may be left out if --config names one.

    \b
    omforge convert net.onnx -o out --soc-version Ascend310P3 --input-shape "x:1,3,224,224"
    """
    with _given(**parameters) as (model, given), shown_progress() as progress:
        from omforge import api

        compiles = when if given.settings.offline else "never"
        report = api.convert(model, folder, given.settings, compile=compiles, host=host, progress=progress)
    report = _with_problems_shown(report, given)
    if as_json:
        click.echo(report_json(report), nl=False)
    else:
        show_summary(report, folder)
    return report.exit_status


@click.command(cls=CommandWithOptions)
@click.option("--kernels", is_flag=True, help="List every kernel of the device plan.")
@click.option("--compare-chips", metavar="CHIPS", default="", help="Plan for these chips too: A,B.")
@_analysis_parameters
def check(kernels: bool, compare_chips: str, host: Host | None, as_json: bool, **parameters: Any) -> int:
    """Do the same analysis as convert, show the device plan, and write nothing.

    MODEL is an .onnx file, and may be left out if --config names one.
    """
    with _given(**parameters) as (model, given), shown_progress() as progress:
        from omforge import api, comparison

        conversion = api.open_conversion(model, given.settings, host=host, progress=progress)
        report, others = conversion.report(), split(compare_chips, ",;")
        chips = [str(report.soc_version), *others] if others else []
        outcomes = comparison.compare_chips(conversion.source, given.settings, chips, progress)
    report = _with_problems_shown(report, given)
    if as_json:
        show_json(asdict(report) | ({"chips": [asdict(outcome) for outcome in outcomes]} if outcomes else {}))
        return report.exit_status
    show_summary(report, None)
    if report.plan:
        show_plan(report.plan, every_kernel=kernels)
    if outcomes:
        show_comparison(outcomes)
    return report.exit_status


@contextmanager
def _given(
    model: Path | None, config: Path | None, no_verify: bool, no_forecast: bool, **flags: tuple[str, ...]
) -> Iterator[tuple[Path, Imported]]:
    """What was wrong with the config file goes along with any later failure, which it may explain."""
    switched_off = {
        name: ("false",) for name, off in (("verify", no_verify), ("forecast", no_forecast)) if off
    }
    given = gather_settings(model, config, flags | switched_off)
    if given.model is None:
        raise click.UsageError("Name the MODEL, or a --config file that names one.")
    try:
        yield given.model, given
    except OmforgeError as error:
        raise type(error)(*given.problems, *error.problems) from error


def _with_problems_shown(report: Report, given: Imported) -> Report:
    report = replace(report, problems=(*given.problems, *report.problems))
    show_problems(report.problems)
    return report
