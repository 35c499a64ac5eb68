"""`omforge compile`."""

import shlex
from pathlib import Path

import click

from omforge.cli.output import printable, show_problems
from omforge.cli.parameters import ANY_PATH, host_option, json_option
from omforge.cli.progress import shown_progress
from omforge.cli.summary import show_report
from omforge.diagnostics import Diagnostic, ExitStatus, OmforgeError
from omforge.settings.hosts import Host, HostKind, find_host
from omforge.settings.pending_builds import pending_build
from omforge.views.builds import BuildEvent, Detached
from omforge.views.progress import ProgressEvent


@click.command()
@click.argument("folder", metavar="DIR", type=ANY_PATH)
@host_option
@click.option("--rebuild", is_flag=True, help="Run atc even if the host has this build in its cache.")
@click.option("--detach", is_flag=True, help="Start the build on another host, and leave it running.")
@click.option("--cancel", is_flag=True, help="End the build that was left running.")
@json_option
def compile(folder: Path, host: Host | None, rebuild: bool, detach: bool, cancel: bool, as_json: bool) -> int:
    """Compile a bundle, or pick up its build.

    DIR was written by convert or by the window. If its build was left running on a host, that one is followed
    to its end and collected.
    """
    from omforge.bundle.build import compile_bundle
    from omforge.bundle.reading import read_report

    if cancel:
        return _cancel(folder)
    pending = pending_build(folder)
    host = host or find_host(pending.host if pending else None)
    if detach and (as_json or host.kind is HostKind.LOCAL):
        raise click.UsageError("--detach needs a --host other than this computer, and gives no report.")
    report = read_report(folder)
    try:
        with shown_progress() as show:

            def listen(event: ProgressEvent) -> None:
                if detach and isinstance(event, BuildEvent) and event.log:
                    raise Detached
                show(event)

            report = compile_bundle(folder, report, "always", listen, host, rebuild=rebuild)
    except Detached:
        command = shlex.join(["omforge", "compile", str(folder)])
        click.echo(printable(f"It goes on building on {host.name}. Pick it up with: {command}"))
        return ExitStatus.DONE
    show_problems(report.problems)
    show_report(report, folder, as_json=as_json)
    return report.exit_status


def _cancel(folder: Path) -> int:
    from omforge.toolchain.run import cancel_build

    pending = pending_build(folder)
    if pending is None:
        summary, fix = f"No build was left running for {folder}.", "'omforge hosts' lists those that were."
        raise OmforgeError(Diagnostic(code="compile.not-pending", summary=summary, fix=fix))
    cancel_build(find_host(pending.host), pending)
    click.echo(f"The build on {pending.host} is ended.", err=True)
    return ExitStatus.DONE
