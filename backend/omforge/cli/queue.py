"""`omforge queue`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from omforge.cli.option_flags import CommandWithOptions, gather_settings
from omforge.cli.output import printable, show_json, show_problems, show_rows
from omforge.cli.parameters import ANY_PATH, folder_option, host_option, json_option
from omforge.diagnostics import ExitStatus
from omforge.settings.hosts import Host, find_host
from omforge.settings.queue_text import MOST_AT_ONCE, read_batch_sizes, read_chips
from omforge.views.builds import QueueEntry, QueueOrder, QueueState


@click.command(cls=CommandWithOptions)
@click.argument("models", nargs=-1, type=ANY_PATH)
@folder_option
@click.option("--chips", multiple=True, metavar="CHIP,...", help="The chips. Without this, --soc-version.")
@click.option("--batch-sizes", multiple=True, metavar="N,...", help="A build for each of these batch sizes.")
@click.option(
    "--at-once",
    type=click.IntRange(1, MOST_AT_ONCE),
    default=1,
    metavar="N",
    help="How many builds run at once. They share the host's kernel workers. Default: 1.",
)
@host_option
@json_option
def queue(
    models: tuple[Path, ...],
    folder: Path,
    chips: tuple[str, ...],
    batch_sizes: tuple[str, ...],
    at_once: int,
    host: Host | None,
    as_json: bool,
    **parameters: Any,
) -> int:
    """Build models for several chips and batch sizes.

    Each build gets a bundle in DIR. One that fails does not stop the rest, and makes the exit status 1.

    \b
    omforge queue a.onnx b.onnx -o out --chips Ascend310P3,Ascend310B4 --batch-sizes 1,8 --at-once 2
    """
    given = gather_settings(None, **parameters)
    order = QueueOrder(
        models=models or ((given.model,) if given.model else ()),
        chips=read_chips(",".join(chips) or given.settings.soc_version or ""),
        batch_sizes=read_batch_sizes(",".join(batch_sizes)),
        settings=given.settings,
        folder=folder,
        at_once=at_once,
    )
    if not (order.models and order.chips):
        raise click.UsageError("Name at least one model, and at least one chip with --chips.")
    show_problems(given.problems)

    from omforge.build_queue import run_queue
    from omforge.bundle.workspace import require_writable

    require_writable(folder)
    states: dict[Path, QueueState] = {}

    def announce(entry: QueueEntry) -> None:
        if states.get(entry.folder, QueueState.WAITING) is not entry.state:
            states[entry.folder] = entry.state
            click.echo(printable(f"{entry.folder.name}: {entry.state}"), err=True)
            show_problems(entry.problems)

    entries = run_queue(order, host or find_host(None), announce)
    if as_json:
        show_json({"builds": [asdict(e) | {"model": str(e.model), "folder": str(e.folder)} for e in entries]})
    else:
        show_rows([(str(entry.folder), f"{entry.state:6}  {entry.detail}") for entry in entries])
    return ExitStatus.DONE if all(entry.om for entry in entries) else ExitStatus.FAILED
