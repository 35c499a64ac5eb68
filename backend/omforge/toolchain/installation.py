"""Find CANN on this computer, and the environment that its tools need."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

_PREFIXES = ("~/Ascend", "/usr/local/Ascend")
_TOOLKITS = ("cann", "ascend-toolkit")
_TOOL_FOLDERS = ("bin", "atc/bin", "compiler/bin")
_NPU_DRIVER = Path("/dev/davinci_manager")
_SOURCE_SECONDS = 30
_WRAPPER_BYTES = 4096

Environment = dict[str, str]


def find_cann() -> Environment | None:
    """An environment whose PATH leads to atc: the user's own if it does, else a `set_env.sh`'s."""
    if os.name != "posix":
        return None
    for environment in _candidates(_without_our_python(dict(os.environ))):
        if atc := _vendors_atc(environment.setdefault("PATH", "")):
            if shutil.which("atc", path=environment["PATH"]) != str(atc):
                environment["PATH"] = f"{atc.parent}{os.pathsep}{environment['PATH']}"
            return _with_driver_stubs(environment)
    return None


def _vendors_atc(search_path: str) -> Path | None:
    """People put a script called atc on their PATH that runs `omforge atc`. Running that would never end."""
    for folder in search_path.split(os.pathsep):
        atc = Path(folder, "atc").absolute()
        if shutil.which(atc) and os.access(atc, os.R_OK):
            with atc.open("rb") as file:
                if not re.search(rb"omforge\S*\s+atc\b", file.read(_WRAPPER_BYTES)):
                    return atc
    return None


def _candidates(own: Environment) -> Iterator[Environment]:
    if on_path := _vendors_atc(os.environ.get("PATH", "")):
        yield _appended(own, "PATH", on_path.parent)
    if named := own.get("ASCEND_HOME_PATH"):
        home = Path(named)
        yield from _sourced([home, home.parent], own)
        yield _appended(own, "PATH", *(home / folder for folder in _TOOL_FOLDERS))
    # Unlike Path.expanduser, this does not raise for a user who has no home.
    prefixes = map(os.path.expanduser, _PREFIXES)
    yield from _sourced([Path(prefix, toolkit) for prefix in prefixes for toolkit in _TOOLKITS], own)


def _sourced(folders: list[Path], environment: Environment) -> Iterator[Environment]:
    for script in (folder / "set_env.sh" for folder in folders):
        if not os.access(script, os.R_OK):
            continue
        try:
            listing = subprocess.run(
                ["bash", "-c", 'script=$1; shift; source "$script" >/dev/null; env -0', "bash", script],
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SOURCE_SECONDS,
                check=False,
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            continue
        entries = (entry.partition("=") for entry in os.fsdecode(listing).split("\0"))
        yield {name: value for name, _, value in entries if name}


def _without_our_python(environment: Environment) -> Environment:
    """atc embeds the `python3` that it finds, and omforge's own packages (NumPy 2) break it."""
    environment.pop("PYTHONHOME", None)
    home = environment.get("ASCEND_HOME_PATH")
    _keep(environment, "PYTHONPATH", lambda entry: "Ascend" in entry or bool(home and home in entry))
    if sys.prefix != sys.base_prefix:
        environment.pop("VIRTUAL_ENV", None)
        for name in ("PATH", "LD_LIBRARY_PATH"):
            _keep(environment, name, lambda entry: not Path(entry).is_relative_to(sys.prefix))
    return environment


def _with_driver_stubs(environment: Environment) -> Environment:
    """Without an NPU driver, atc starts only if it finds CANN's stand-ins for the driver's libraries."""
    home = environment.get("ASCEND_HOME_PATH")
    if not home or _NPU_DRIVER.exists():
        return environment
    return _appended(environment, "LD_LIBRARY_PATH", Path(home, f"{platform.machine()}-linux", "devlib"))


def _keep(environment: Environment, name: str, wanted: Callable[[str], bool]) -> None:
    if entries := [entry for entry in environment.pop(name, "").split(os.pathsep) if entry and wanted(entry)]:
        environment[name] = os.pathsep.join(entries)


def _appended(environment: Environment, name: str, *folders: Path) -> Environment:
    entries = [environment.get(name, ""), *map(str, folders)]
    return environment | {name: os.pathsep.join(filter(None, entries))}
