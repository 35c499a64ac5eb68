"""The parameters that several commands take."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omforge.settings.typed_text import with_home

if TYPE_CHECKING:
    from omforge.settings.hosts import Host


class _AnyPath(click.Path):
    """omforge's own messages about a missing or unreadable file say more than click's."""

    def __init__(self) -> None:
        super().__init__(path_type=Path, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # a variable that was not set, which would stand for the working folder
            self.fail("It is empty.", param, ctx)
        # A shell leaves the ~ of --flag=~/x as it is.
        return super().convert(with_home(value), param, ctx)


ANY_PATH = _AnyPath()


def _named_host(context: click.Context, option: click.Parameter, name: str | None) -> "Host | None":
    from omforge.settings.hosts import find_host

    return None if name is None else find_host(name)


def _bundle_folder(context: click.Context, option: click.Parameter, folder: Path) -> Path:
    from omforge.cli.output import printable

    if folder.suffix in (".om", ".onnx") and not os.path.lexists(folder):
        click.echo(f"note: -o names a folder, so {printable(folder.name)} will be one.", err=True)
    return folder


host_option = click.option(
    "--host",
    metavar="NAME",
    callback=_named_host,
    help="The build host, as 'omforge hosts' lists it. Without this, this computer.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
folder_option = click.option(
    "-o",
    "--output",
    "folder",
    type=ANY_PATH,
    metavar="DIR",
    required=True,
    callback=_bundle_folder,
    help="The folder to write to.",
)
