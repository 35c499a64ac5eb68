"""The machines that the user builds on. They are a preference: no project or bundle can name a command."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import click
import msgspec
import tomli_w

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.plain_data import typed
from omforge.settings.dialects.saving import save_text
from omforge.settings.remedies import SHELL_ADVICE, WINDOW_ADVICE
from omforge.settings.typed_text import listing, quote

MOST_WORKERS = 32

# ssh hands a destination to the shell of a ProxyCommand, and any client takes a leading '-' for an option.
_ADDRESS = r"[\w\[][\w.:/@%+\[\]-]*"


class HostKind(StrEnum):
    LOCAL = "local"
    SSH = "ssh"
    DOCKER = "docker"
    PODMAN = "podman"


class Host(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`address` is an SSH destination, or an image or a running container.

    `options` go to ssh, or to the engine's `run`. `cann` is a folder or a set-up script on the host.
    """

    name: str
    kind: HostKind
    address: str = ""
    options: tuple[str, ...] = ()
    cann: str = ""
    workers: int | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "kind", HostKind(self.kind))  # a program may give its text
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise ValueError(f"The number of workers must be from 1 to {MOST_WORKERS}.")
        if not self.name or not all(map(str.isprintable, (self.name, self.cann, *self.options))):
            raise ValueError("A host needs a name, and none of its texts may hold a line break.")
        if self.kind is HostKind.LOCAL:
            if self.address or self.options:
                raise ValueError("This computer takes no address and no options.")
        elif self.name == "local":
            raise ValueError("The name 'local' is kept for this computer.")
        elif not re.fullmatch(_ADDRESS, self.address):
            wanted = "a destination such as user@machine" if self.kind is HostKind.SSH else "an image's name"
            raise ValueError(f"The address must be {wanted}, with no space or option in it.")

    @property
    def title(self) -> str:
        return "This computer" if self.name == "local" else self.name

    @property
    def place(self) -> str:
        """For the middle of a sentence."""
        return "this computer" if self.name == "local" else self.name


THIS_COMPUTER = Host(name="local", kind=HostKind.LOCAL)


def preferences_folder() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""), "omforge")
    if not folder.is_absolute():
        folder = Path(click.get_app_dir("omforge"))
    # click follows an empty or relative XDG_CONFIG_HOME, which the standard says to ignore.
    return folder if folder.is_absolute() else Path.home() / ".config" / "omforge"


def hosts_file() -> Path:
    return preferences_folder() / "hosts.toml"


def make_host(**fields: Any) -> Host:
    try:
        return typed({key: _stripped(value) for key, value in fields.items()}, Host, lenient=True)
    except ValueError as error:
        cause = str(error).replace("$.", "").replace("`", "'").rstrip(".") + "."
        summary = f"The host {quote(fields.get('name', ''))} is not set up correctly."
        raise SettingsError(Diagnostic(code="host.invalid", summary=summary, cause=cause)) from error


def _stripped(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_stripped(item) for item in value]
    return value.strip() if isinstance(value, str) else value


def load_hosts() -> dict[str, Host]:
    """By name, with this computer first."""
    try:
        text = hosts_file().read_text(encoding="utf-8-sig")
        import tomllib  # most users have no such file

        tables = tomllib.loads(text)
        if stray := [name for name, table in tables.items() if not isinstance(table, dict)]:
            raise ValueError(f"{quote(stray[0])} stands outside any [host] table")
        hosts = [make_host(**table | {"name": name}) for name, table in tables.items()]
    except (FileNotFoundError, NotADirectoryError):
        hosts = []
    except (OSError, ValueError, SettingsError) as error:
        raise SettingsError(
            Diagnostic(
                code="host.unreadable-file",
                summary=f"The list of build hosts, {hosts_file()}, cannot be read.",
                cause=f"{str(error).rstrip('.')}.",
                fix="Mend that file, which is TOML in UTF-8, or delete it.",
            )
        ) from error
    return {host.name: host for host in (THIS_COMPUTER, *hosts)}


def save_hosts(hosts: Iterable[Host]) -> None:
    tables = (msgspec.to_builtins(host) for host in hosts if host != THIS_COMPUTER)
    save_preference(hosts_file(), tomli_w.dumps({table.pop("name"): table for table in tables}))


def save_preference(path: Path, text: str) -> None:
    with suppress(OSError):  # save_text explains it
        path.parent.mkdir(parents=True, exist_ok=True)
    save_text(path, text)


def default_host() -> tuple[Host, list[Diagnostic]]:
    """This computer as the user has set it up. An unreadable list stops only those who name a host."""
    try:
        return load_hosts()[THIS_COMPUTER.name], []
    except SettingsError as error:
        return THIS_COMPUTER, [replace(problem, severity=Severity.WARNING) for problem in error.problems]


def find_host(name: str | None) -> Host:
    if not name:
        return default_host()[0]
    hosts = load_hosts()
    if host := hosts.get(name):
        return host
    raise SettingsError(
        Diagnostic(
            code="host.unknown",
            summary=f"There is no build host called {quote(name)}.",
            cause=f"The hosts are: {listing(hosts)}.",
            fix=f"{WINDOW_ADVICE} Add it under 'Build on'. {SHELL_ADVICE} Add it with 'omforge hosts add'.",
        )
    )
