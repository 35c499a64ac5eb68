"""`omforge atc`, which stands in for atc in an existing script."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import click

from omforge.cli.output import printable, show_problems
from omforge.cli.progress import stage_lines
from omforge.diagnostics import Diagnostic, ExitStatus, OmforgeError, SettingsError, Severity, errors_in
from omforge.scratch import scratch_folder
from omforge.settings.dialects.results import Imported
from omforge.settings.kinds.scalars import Folder
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.typed_text import with_home
from omforge.views.forecast import is_wrong_result
from omforge.views.progress import ProgressEvent, Stage
from omforge.views.verification import Verdict

# Set while we run atc, to catch a script of that name which starts omforge in some roundabout way.
_RUNNING_ATC = "OMFORGE_RUNNING_ATC"
_ACCEPT = "--accept-forecast"
_OWN_FLAGS = ("--no-verify", "--no-forecast", _ACCEPT)
_NO_ATC = Diagnostic(
    code="compile.no-atc",
    summary="atc was not found on this computer, so there is no .om.",
    cause="Only Huawei's atc, a part of CANN, can make one.",
    fix="Install CANN and source its set_env.sh, or use 'omforge convert' and build elsewhere.",
)
_LOOP = Diagnostic(
    code="compile.atc-is-omforge",
    summary="The atc that omforge found starts omforge again.",
    fix="Put CANN's own bin folder on PATH, and have that script run 'omforge atc' by this name.",
)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("atc_flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def atc(context: click.Context, atc_flags: tuple[str, ...]) -> int:
    """Stand in for atc in an existing script.

    Takes atc's own flags, checks them, prepares and verifies the model, has CANN's atc compile it, and leaves
    the .om where atc would have. Any other job, such as --mode=1 or a Caffe model, is handed to atc
    unchanged. It has three flags of its own:

    \b
    --no-verify        Run nothing: no verification and no forecast.
    --no-forecast      Do not forecast the accuracy on the chip.
    --accept-forecast  Compile a model that is forecast to give wrong results.

    \b
    omforge atc --framework=5 --model=net.onnx --output=om/net --soc_version=Ascend310P3
    """
    from omforge.settings.dialects.atc_reader import is_other_job, read_arguments

    arguments = [argument for argument in atc_flags if argument not in _OWN_FLAGS]
    imported = read_arguments(arguments, Path.cwd())
    if "help" in imported.flags:
        click.echo(context.get_help())
        return 0
    with _guarded():
        if is_other_job(imported.flags):
            return _hand_over(arguments)
        model, settings = _checked(imported)
        checks = {name: f"--no-{name}" not in atc_flags for name in ("verify", "forecast")}
        return _compile(model, settings.updated(checks), accept_forecast=_ACCEPT in atc_flags)


@contextmanager
def _guarded() -> Iterator[None]:
    if _RUNNING_ATC in os.environ:
        raise OmforgeError(_LOOP)
    os.environ[_RUNNING_ATC] = "1"
    try:
        yield
    finally:
        del os.environ[_RUNNING_ATC]


def _hand_over(arguments: list[str]) -> int:
    from omforge.toolchain.installation import find_cann

    cann = find_cann()
    if cann is None:
        summary, cause = "atc was not found on this computer.", "Only it can do this job."
        raise OmforgeError(replace(_NO_ATC, summary=summary, cause=cause, fix="Install CANN."))
    status = subprocess.run(["atc", *arguments], env=cann, check=False).returncode
    return status if status >= 0 else 128 - status


def _checked(imported: Imported) -> tuple[Path, Settings]:
    """atc takes relative paths from the working folder, and a bundle from its own."""
    problems = list(imported.problems)
    output = imported.settings.om_file_path or ""
    if output and os.path.basename(output) in ("", ".", ".."):  # noqa: PTH119 (Path drops a final '/')
        summary = f"--output={output} does not end in a file name."
        problems.append(Diagnostic(code="atc.output-is-folder", summary=summary, fix="Add the model's name."))
    if errors_in(problems) or imported.model is None or not output:
        raise SettingsError(*map(_as_error_if_missing, problems))
    show_problems(problems)
    places = {
        name: str(Path.cwd() / with_home(text))
        for name, text in imported.settings.changed().items()
        if isinstance(OPTIONS[name].kind, Folder) or name in ("om_file_path", "check_report")
    }
    return imported.model, imported.settings.updated(places)


def _as_temporary(problem: Diagnostic) -> Diagnostic:
    fix = "Free some space, or set TMPDIR to a folder on another disk."
    return replace(problem, fix=fix) if problem.code == "bundle.no-space" else problem


def _as_error_if_missing(problem: Diagnostic) -> Diagnostic:
    is_missing = problem.code == "atc.missing-flag"
    return (
        Diagnostic(code=problem.code, summary=problem.summary, option=problem.option)
        if is_missing
        else problem
    )


def _about_lite(problem: Diagnostic) -> bool:
    """What a bundle's mslite.cfg lacks does not matter where no bundle is kept."""
    return problem.severity is Severity.NOTE and problem.code in (
        "settings.not-carried",
        "bundle.pins-not-in-lite",
    )


def _compile(model: Path, settings: Settings, *, accept_forecast: bool) -> int:
    from omforge import api
    from omforge.bundle.names import ATC_OUTPUT

    announce = stage_lines()

    def listen(event: ProgressEvent) -> None:
        announce(event)
        if event.stage is Stage.COMPILE and event.message:
            click.echo(printable(event.message))  # atc's own words, which scripts search

    conversion = api.open_conversion(model, settings, progress=listen)
    report = conversion.report()
    held_back = any(map(is_wrong_result, report.problems)) and not accept_forecast
    if not held_back and report.verification is not Verdict.FAILED:
        with scratch_folder("omforge-atc-") as bundle:
            try:
                conversion.export(bundle)
            except OmforgeError as error:
                raise type(error)(*map(_as_temporary, error.problems)) from error
            report = conversion.compile(bundle, "always", overwrite=True)
            for left_by_atc in (bundle / ATC_OUTPUT).glob("*_result.json"):
                with suppress(OSError):  # atc does not fail in a folder that it cannot write to
                    shutil.copyfile(left_by_atc, left_by_atc.name)
    show_problems(_NO_ATC if p.code == _NO_ATC.code else p for p in report.problems if not _about_lite(p))
    click.echo(printable(f"Verification: {report.verification}. {report.verification_reason}"), err=True)
    click.echo(printable(f"Forecast: {report.forecast.status}. {report.forecast.reason}"), err=True)
    if held_back:
        click.echo(f"Nothing was compiled. To compile it all the same, add {_ACCEPT}.", err=True)
        return ExitStatus.WRONG_RESULTS
    if report.om:
        click.echo(printable(f"Compiled: {report.om}"), err=True)
    return ExitStatus.DONE if report.om else report.exit_status
