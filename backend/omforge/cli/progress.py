"""Progress on standard error: a live bar on a terminal, and a line for each stage in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from omforge.cli.output import printable, show_problems
from omforge.settings.audience import for_shell
from omforge.views.builds import BuildEvent
from omforge.views.progress import Progress, ProgressEvent, Stage


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield stage_lines()
        return

    from rich import progress
    from rich.console import Console
    from rich.table import Column

    message = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    with progress.Progress(
        progress.TextColumn("{task.description:16}"),
        progress.BarColumn(20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[message]}", markup=False, table_column=message),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        redirect_stdout=False,
    ) as bars:
        tasks: dict[Stage, progress.TaskID] = {}

        def listen(event: ProgressEvent) -> None:
            if event.stage not in tasks:
                tasks[event.stage] = bars.add_task(event.stage.capitalize(), total=None, message="")
            task = tasks[event.stage]
            if event.finished:
                bars.update(task, total=1, completed=1, message="")
            elif event.total:
                bars.update(task, total=event.total, completed=event.done)
            if text := event.status() if isinstance(event, BuildEvent) else event.message:
                bars.update(task, message=printable(text))
            if isinstance(event, BuildEvent) and event.warning:
                bars.console.print(
                    printable(f"warning: {for_shell(event.warning)}"),
                    markup=False,
                    highlight=False,
                    emoji=False,
                )

        yield listen


def stage_lines() -> Progress:
    said: set[str] = set()

    def listen(event: ProgressEvent) -> None:
        lines = [f"{event.stage.capitalize()}..."]
        if isinstance(event, BuildEvent):
            lines.append(f"  {event.activity.partition(':')[0]}")  # once, and not for each count
        for line in lines:
            if line not in said:
                said.add(line)
                click.echo(printable(line), err=True)
        if isinstance(event, BuildEvent) and event.warning:
            show_problems([event.warning])

    return listen
