"""The command that starts bash on each kind of host. It never holds a name from a model or a project."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from omforge.settings.hosts import Host, HostKind
from omforge.toolchain.hosts.channel import Channel
from omforge.toolchain.hosts.faults import ConnectionLost, connection_fault

_BASH = ("bash", "-s")
# ssh takes the first value that it is given, so neither the host's options nor a config can undo these.
_SSH_RULES = ("BatchMode=yes", "StrictHostKeyChecking=yes", "ClearAllForwardings=yes", "RemoteCommand=none")
_SSH_DEFAULTS = ("ConnectTimeout=20", "ServerAliveInterval=15")
_CONTAINER_CACHE = "/var/cache/omforge"
# The container's first process. It ends the container once it finds itself alone there.
_KEEPER = "while sleep 600; do set -- /proc/[0-9]*; [ $# -gt 1 ] || exit 0; done"


def start_bash(host: Host, tick: Callable[[], None]) -> Channel:
    """Raises OSError if the client program cannot be run."""
    if host.kind is HostKind.LOCAL:
        return Channel(_BASH, _without_our_python(), tick)
    if host.kind is HostKind.SSH:
        rules, defaults = ([f"-o{option}" for option in group] for group in (_SSH_RULES, _SSH_DEFAULTS))
        options = [*rules, *host.options, *defaults]
        return Channel(["ssh", "-T", "-a", "-x", *options, "--", host.address, *_BASH], None, tick)
    return Channel([host.kind, "exec", "-i", _running_container(host, tick), *_BASH], None, tick)


def _running_container(host: Host, tick: Callable[[], None]) -> str:
    """The user's own if the address names one, else ours, whose store is in a volume that outlasts it."""

    def engine(*arguments: str) -> tuple[str, str]:
        channel = Channel([host.kind, *arguments], None, tick)
        try:
            output = channel.readall()
        finally:
            errors = channel.end()
        return output.decode("utf-8", "replace").strip(), errors

    def is_there(name: str) -> bool:
        return engine("container", "inspect", "--format={{.State.Running}}", name)[0] in ("true", "false")

    ours = "omforge-" + hashlib.sha256(repr((host.address, host.options)).encode()).hexdigest()[:12]
    if found := next(filter(is_there, (ours, host.address)), None):
        return found
    store = (f"--volume={ours}:{_CONTAINER_CACHE}", f"--env=XDG_CACHE_HOME={_CONTAINER_CACHE}")
    run = ("run", "--detach", "--rm", f"--name={ours}", *store, "--entrypoint=bash", *host.options)
    started, errors = engine(*run, host.address, "-c", _KEEPER)
    # Another build may have started it meanwhile.
    if not started and not is_there(ours):
        raise ConnectionLost(connection_fault(host, errors))
    return ours


def _without_our_python() -> dict[str, str]:
    """atc embeds the `python3` that it finds, and omforge's own packages (NumPy 2) break it."""
    environment = dict(os.environ)

    def keep(name: str, wanted: Callable[[str], bool]) -> None:
        entries = filter(None, environment.pop(name, "").split(os.pathsep))
        if kept := os.pathsep.join(filter(wanted, entries)):
            environment[name] = kept

    environment.pop("PYTHONHOME", None)
    home = environment.get("ASCEND_HOME_PATH")
    keep("PYTHONPATH", lambda entry: "Ascend" in entry or bool(home and home in entry))
    if sys.prefix != sys.base_prefix:
        environment.pop("VIRTUAL_ENV", None)
        for name in ("PATH", "LD_LIBRARY_PATH"):
            keep(name, lambda entry: not Path(entry).is_relative_to(sys.prefix))
        # An atc that was linked into our environment is still found, but its python3 comes last.
        if (atc := shutil.which("atc")) and Path(atc).is_relative_to(sys.prefix):
            environment["PATH"] = f"{environment.get('PATH', os.defpath)}{os.pathsep}{Path(atc).parent}"
    return environment
