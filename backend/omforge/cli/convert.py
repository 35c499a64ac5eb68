"""`omforge convert` and `omforge check`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from omforge.bundle.manifest import is_exported_model
from omforge.cli.option_flags import CommandWithOptions, gather_settings
from omforge.cli.output import show_problems
from omforge.cli.parameters import ANY_PATH, folder_option, host_option, json_option
from omforge.cli.plan import show_comparison, show_plan
from omforge.cli.progress import shown_progress
from omforge.cli.summary import show_report, show_summary
from omforge.diagnostics import Diagnostic, OmforgeError, Severity
from omforge.settings.dialects.results import Imported
from omforge.settings.hosts import Host
from omforge.settings.typed_text import split
from omforge.spares import start_spares
from omforge.views.report import CompileMode, Report, report_json

_ALREADY_PREPARED = Diagnostic(
    severity=Severity.NOTE,
    code="bundle.already-prepared",
    summary="This is a bundle's prepared model, which has its chip, shapes, cuts and mends built in.",
    fix="To change one of those, convert the source model.",
)


@click.command(cls=CommandWithOptions)
@folder_option
@click.option(
    "--compile",
    "when",
    type=click.Choice(get_args(CompileMode)),
    default="auto",
    help="When to run atc. The default, auto, runs it if it is installed and no error is expected.",
)
@host_option
@json_option
@click.argument("model", type=ANY_PATH, required=False)
def convert(folder: Path, when: CompileMode, host: Host | None, as_json: bool, **parameters: Any) -> int:
    """Prepare and check a model, and write its bundle.

    The model is verified, its accuracy is forecast, and the bundle is compiled if CANN is installed. MODEL is
    an .onnx file or a project, and may be left out if --config names one.

    \b
    omforge convert net.onnx -o out --soc-version Ascend310P3 --input-shape "x:1,3,224,224"
    """
    with _given(**parameters) as (model, given), shown_progress() as progress:
        from omforge import api

        report = api.convert(model, folder, given.settings, compile=when, host=host, progress=progress)
    report = _with_problems_shown(report, given)
    show_report(report, folder, as_json=as_json)
    return report.exit_status


@click.command(cls=CommandWithOptions)
@click.option("--kernels", is_flag=True, help="List every kernel of the device plan.")
@click.option("--compare-chips", metavar="CHIPS", default="", help="Plan for these chips too: A,B.")
@host_option
@json_option
@click.argument("model", type=ANY_PATH, required=False)
def check(kernels: bool, compare_chips: str, host: Host | None, as_json: bool, **parameters: Any) -> int:
    """Say how a model would fare on a chip, and write nothing.

    It does the same analysis as convert, and shows the device plan. MODEL is an .onnx file or a project, and
    may be left out if --config names one.
    """
    with _given(**parameters) as (model, given), shown_progress() as progress:
        from omforge import api, comparison

        conversion = api.open_conversion(model, given.settings, host=host, progress=progress)
        report, others = conversion.report(), split(compare_chips, ",;")
        chips = [str(report.soc_version), *others] if others else []
        outcomes = comparison.compare_chips(conversion.source, given.settings, chips, progress, host)
    report = _with_problems_shown(report, given)
    if as_json:
        click.echo(report_json(report, chips=outcomes) if outcomes else report_json(report), nl=False)
        return report.exit_status
    show_summary(report, None)
    if report.plan:
        show_plan(report.plan, every_kernel=kernels)
    if outcomes:
        show_comparison(outcomes)
    return report.exit_status


@contextmanager
def _given(**parameters: Any) -> Iterator[tuple[Path, Imported]]:
    """What was wrong with the config file goes along with any later failure, which it may explain."""
    given = gather_settings(**parameters)
    if given.model is None:
        raise click.UsageError("Name the MODEL, or a --config file that names one.")
    if given.settings.verify:
        start_spares()  # they load onnxruntime while this process loads the model
    model = given.model
    if is_exported_model(model):
        given = replace(given, problems=(*given.problems, _ALREADY_PREPARED))
    try:
        yield model, given
    except OmforgeError as error:
        raise type(error)(*given.problems, *error.problems) from error


def _with_problems_shown(report: Report, given: Imported) -> Report:
    report = replace(report, problems=(*given.problems, *report.problems))
    show_problems(report.problems)
    return report
