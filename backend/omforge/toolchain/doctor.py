"""Check a build host: what it has, and the usual faults of a CANN installation."""

import re
import shlex
from collections.abc import Iterator

from omforge.diagnostics import Diagnostic, OmforgeError, Severity
from omforge.settings.hosts import Host, preferences_folder
from omforge.settings.options import OPTIONS
from omforge.settings.remedies import SHELL_ADVICE
from omforge.settings.typed_text import listing
from omforge.toolchain.hosts.call import Caller, Facts, first
from omforge.toolchain.hosts.faults import no_atc
from omforge.toolchain.installation import Installation, find_devices, flags_in, survey
from omforge.toolchain.tables import fetch_tables
from omforge.views.builds import HostCheck
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress

# What CANN's kernel compiler imports, and the package to install for each.
_PYTHON_NEEDS = {
    "absl": "absl-py",
    "attr": "attrs",
    "cffi": "cffi",
    "decorator": "decorator",
    "google.protobuf": "protobuf==3.20",
    "numpy": "numpy<2",
    "psutil": "psutil",
    "requests": "requests",
    "scipy": "scipy",
    "sympy": "sympy",
    "yaml": "pyyaml",
}
_LITTLE_KILOBYTES = 5 << 20
# The exit statuses of a program that cannot be run or found, or that a signal has ended.
_DID_NOT_RUN = range(126, 193)
_OWN_SCRIPT = (
    "If CANN's Python is another one, write a script that activates it and sources set_env.sh, "
    "and name that in the build host's set-up."
)


def check_host(host: Host, progress: Progress = ignore_progress) -> HostCheck:
    """Never raises for a fault of the host. It also fetches the installation's tables for the plan."""
    caller = Caller(host, lambda: progress(ProgressEvent(Stage.COMPILE)))
    try:
        installation = survey(caller)
        if installation is None:
            return HostCheck(host=host.name, problems=(no_atc(host),))
        facts = caller.ask("examine", host.cann, *_PYTHON_NEEDS)
        devices = find_devices(caller)
        unfetched = _fetch(caller, installation)
    except OmforgeError as error:
        return HostCheck(host=host.name, problems=error.problems)
    flags = flags_in(facts["help"])
    problems = [
        *_start_faults(installation, facts, flags),
        *_python_faults(facts),
        *_other_faults(installation, facts),
        *unfetched,
        *_unlisted_flags(flags),
    ]
    return HostCheck(
        host=host.name,
        system=installation.system,
        cann_home=installation.home,
        cann_version=installation.version,
        chips=installation.chips,
        npus=devices.npus,
        has_aoe=installation.has_aoe,
        flags=flags,
        workers=installation.workers,
        problems=tuple(problems),
    )


def _fetch(caller: Caller, installation: Installation) -> list[Diagnostic]:
    try:
        fetch_tables(caller, installation)
    except OSError as error:
        summary = "This installation's tables cannot be kept, so the plan uses omforge's own."
        fix = f"Make sure that {preferences_folder()} may be written to, and has space."
        return [_warning("tables", summary, f"{error.strerror}.", fix)]
    return []


def _start_faults(installation: Installation, facts: Facts, flags: tuple[str, ...]) -> Iterator[Diagnostic]:
    if "soc_version" in flags:
        return
    said = "\n".join(facts["help"][-6:]) or "It printed nothing."
    if " " in installation.atc:
        fix = "atc cannot run from a path with a space. Install CANN in another folder."
    elif "libascend_hal" in said:
        fix = f"Install the NPU driver, or add {installation.home}/<arch>-linux/devlib to LD_LIBRARY_PATH."
    elif "shared libraries" in said:
        fix = "Name CANN's set_env.sh in the build host's set-up, as it tells atc where its libraries are."
    elif re.search("Exec format error|cannot execute", said):
        fix = f"Install the CANN package that is made for {installation.system}."
    elif "Permission denied" in said:
        fix = "Log in as the user who installed CANN, or install it for all users."
    elif int(first(facts, "status")) in _DID_NOT_RUN:
        fix = "Install CANN's toolkit again."
    else:
        fix = "Compile a small model to see whether it works. If not, install CANN's toolkit again."
        yield _warning("no-help", "'atc --help' lists no flags, so they cannot be checked.", said, fix)
        return
    yield Diagnostic(code="host.atc-broken", summary="atc does not start.", cause=said, fix=fix)


def _python_faults(facts: Facts) -> Iterator[Diagnostic]:
    python = first(facts, "python")
    if not python:
        summary = "There is no python3 on PATH, and atc needs one to build kernels."
        yield Diagnostic(code="host.no-python", summary=summary, fix=f"Install Python 3. {_OWN_SCRIPT}")
        return
    if lacking := [_PYTHON_NEEDS[module] for module in facts["lacks"]]:
        yield _warning(
            "python-packages",
            f"atc's Python lacks {listing(facts['lacks'])}.",
            f"atc builds kernels with {python}.",
            f'Run "python3 -m pip install {shlex.join(lacking)}" there. {_OWN_SCRIPT}',
        )
    if (numpy := first(facts, "numpy")) and not numpy.startswith("1."):
        yield _warning(
            "numpy",
            f"atc's Python has NumPy {numpy}.",
            "Older releases of CANN fail with NumPy 2.",
            "If kernels fail to build, run \"python3 -m pip install 'numpy<2'\" there.",
        )


def _other_faults(installation: Installation, facts: Facts) -> Iterator[Diagnostic]:
    if not installation.chips:
        yield _warning(
            "no-packages",
            "No chip's operator package was found.",
            f"{installation.home} has no kernel table that matches a description of a chip.",
            "Install the ops package for your chip. From CANN 8.5 it comes apart from the toolkit.",
        )
    if (free := first(facts, "free")).isdecimal() and int(free) < _LITTLE_KILOBYTES:
        yield _warning(
            "little-space",
            f"Only {int(free) >> 10:,} MB are free in {first(facts, 'store')}.",
            "A build keeps the model and its .om there, and tuning takes several times as much.",
            f"Free some space. {SHELL_ADVICE} 'omforge hosts clean' removes what earlier builds have left.",
        )


def _unlisted_flags(flags: tuple[str, ...]) -> Iterator[Diagnostic]:
    documented = (option.atc for option in OPTIONS.values() if option.atc and not option.atc.status)
    if flags and (unlisted := sorted({atc.flag for atc in documented}.difference(flags))):
        yield Diagnostic(
            severity=Severity.NOTE,
            code="host.unlisted-flags",
            summary=f"This atc does not list {len(unlisted)} of the flags that omforge can give it.",
            cause=" ".join(f"--{flag}" for flag in unlisted),
            fix="Leave those options unset, or use a newer CANN.",
        )


def _warning(code: str, summary: str, cause: str, fix: str) -> Diagnostic:
    return Diagnostic(severity=Severity.WARNING, code=f"host.{code}", summary=summary, cause=cause, fix=fix)
