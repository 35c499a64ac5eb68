"""omforge's bash, which is the one place that knows how to find CANN."""

import subprocess
import sys
from importlib.resources import files

from omforge.settings.hosts import Host, HostKind

_HOST_PARTS = ("reply", "installation", "store", "jobs", "recipe", "build")


def read_template(name: str) -> str:
    return files("omforge_resources").joinpath("templates", name).read_text(encoding="utf-8")


def host_script() -> str:
    return "".join(map(read_template, ("cann.sh", *(f"host/{part}.sh" for part in _HOST_PARTS))))


def can_have_cann(host: Host) -> bool:
    return host.kind is not HostKind.LOCAL or sys.platform == "linux"


def is_worth_a_survey(this_computer: Host) -> bool:
    """Most computers have no CANN, and this tells them apart at a fraction of a survey's cost."""
    if not can_have_cann(this_computer):
        return False
    if this_computer.cann:
        return True
    search = ["bash", "-c", f"{read_template('cann.sh')}find_cann"]
    quiet = subprocess.DEVNULL
    try:
        return subprocess.call(search, stdin=quiet, stdout=quiet, stderr=quiet) == 0
    except OSError:
        return False
