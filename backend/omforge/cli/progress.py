"""Progress on standard error: a live bar on a terminal, and a line for each stage in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from omforge.cli.output import printable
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
        progress.TextColumn("{task.description:12}"),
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
            if event.message:
                bars.update(task, message=printable(event.message))

        yield listen


def stage_lines() -> Progress:
    begun: set[Stage] = set()

    def listen(event: ProgressEvent) -> None:
        if event.stage not in begun:
            begun.add(event.stage)
            click.echo(f"{event.stage.capitalize()}...", err=True)

    return listen
