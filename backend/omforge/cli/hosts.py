"""`omforge hosts` and `omforge doctor`."""

import shlex
from dataclasses import asdict

import click

from omforge.cli.output import printable, show_json, show_problems, show_rows
from omforge.cli.parameters import host_option, json_option
from omforge.diagnostics import ExitStatus, errors_in
from omforge.settings.hosts import THIS_COMPUTER, Host, HostKind, find_host, load_hosts, make_host, save_hosts
from omforge.settings.pending_builds import pending_builds


@click.command()
@click.argument("name", required=False)
@host_option
@json_option
def doctor(name: str | None, host: Host | None, as_json: bool) -> int:
    """Check a build host's CANN, and say how to mend it.

    NAME is the same as --host. It also fetches that installation's operator tables, which the plan uses when
    that host is named.
    """
    from omforge.toolchain.doctor import check_host

    host = host or find_host(name or THIS_COMPUTER.name)
    check = check_host(host)
    if as_json:
        show_json(asdict(check))
    else:
        show_rows([("Host", host.title), *check.rows()])
    show_problems(check.problems)
    return ExitStatus.FAILED if errors_in(check.problems) else ExitStatus.DONE


@click.group(invoke_without_command=True)
@click.pass_context
def hosts(context: click.Context) -> None:
    """List, add and remove build hosts.

    With no command, lists them, and the builds on them that have yet to be picked up.
    """
    if context.invoked_subcommand is None:
        show_rows([(host.name, _described(host)) for host in load_hosts().values()])
        for build in pending_builds():
            command = shlex.join(["omforge", "compile", build.folder])
            click.echo(printable(f"\nA build on {build.host} has not been collected. Run: {command}"))


@hosts.command()
@click.argument("name")
@click.option("--ssh", metavar="DESTINATION", help="user@machine, or a name from your SSH config.")
@click.option("--docker", metavar="IMAGE", help="An image, or a running container.")
@click.option("--podman", metavar="IMAGE", help="An image, or a running container.")
@click.option(
    "--option",
    "options",
    metavar="ARGUMENT",
    multiple=True,
    help="One more argument for ssh or the engine's run, such as --option=-p2222. May be repeated.",
)
@click.option("--cann", metavar="PATH", default="", help="CANN's folder there, or a script that sets it up.")
@click.option("--workers", metavar="N", type=int, help="How many kernels may compile at once, 1 to 32.")
def add(name: str, options: tuple[str, ...], cann: str, workers: int | None, **addresses: str | None) -> None:
    """Add a host, or replace one.

    With none of --ssh, --docker and --podman, it is a CANN on this computer. The name local sets up the one
    that is used when no host is named.

    \b
    omforge hosts add atlas --ssh me@atlas.example.org
    """
    given = [(kind, address) for kind, address in addresses.items() if address is not None]
    if len(given) > 1:
        raise click.UsageError("Give only one of --ssh, --docker and --podman.")
    kind, address = given[0] if given else (HostKind.LOCAL, "")
    host = make_host(name=name, kind=kind, address=address, options=options, cann=cann, workers=workers)
    save_hosts((load_hosts() | {host.name: host}).values())
    click.echo(f"Saved. Check it with: {shlex.join(['omforge', 'doctor', f'--host={host.name}'])}")


@hosts.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a host. Nothing on it is touched."""
    unwanted = find_host(name)
    save_hosts(host for host in load_hosts().values() if host != unwanted)


@hosts.command()
@click.argument("name", required=False)
def clean(name: str | None) -> None:
    """Remove the models and results kept on a host."""
    from omforge.toolchain.hosts.call import Caller
    from omforge.toolchain.scripts import can_have_cann

    host = find_host(name)
    running = Caller(host, lambda: None).ask("clean")["running"] if can_have_cann(host) else []
    spared = f", but for {len(running)} running" if running else ""
    click.echo(f"The builds kept on {host.place} are removed{spared}.")


def _described(host: Host) -> str:
    words = ["this computer"] if host.kind is HostKind.LOCAL else [host.kind, *host.options, host.address]
    extras = [f"CANN: {host.cann}"] * bool(host.cann) + [f"{host.workers} workers"] * bool(host.workers)
    return ", ".join([" ".join(words), *extras])
