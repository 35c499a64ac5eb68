"""The list of commands, and the one place where a failure becomes a message and an exit status."""

import atexit
import io
import os
import signal
import sys
from collections import UserDict
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

import click

from omforge import __version__
from omforge.diagnostics import Diagnostic, ExitStatus, OmforgeError, is_out_of_space
from omforge.memory import collect_seldom, reuse_large_blocks
from omforge.views.progress import Cancelled

_ENDED_BY_SIGNAL = 128
_INTERRUPTED = Diagnostic(code="cancelled", summary="Stopped before the work was done.")
_OUT_OF_MEMORY = Diagnostic(
    code="out-of-memory",
    summary="This computer ran out of memory.",
    fix="Close other programs, or use smaller input shapes or --no-verify.",
)
_MODULES = {
    "aipp": "files",
    "atc": "atc",
    "check": "convert",
    "compare": "compare",
    "compile": "compile",
    "convert": "convert",
    "doctor": "hosts",
    "hosts": "hosts",
    "inspect": "describe",
    "queue": "queue",
    "rules": "describe",
    "settings": "files",
}


class _Commands(UserDict[str, Any]):
    """Holds the name of each command's module, and imports only the one that is asked for."""

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"omforge.cli.{self.data[name]}"), name)


@click.group(
    commands=_Commands(_MODULES),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 done; 1 failed; 2 wrong usage or settings; 3 atc is expected to refuse the model; "
    "4 it is forecast to give wrong results.",
)
@click.version_option(__version__, prog_name="omforge")
def omforge() -> None:
    """Take ONNX models to Huawei Ascend NPUs. For the window, run omforge-gui."""


def run() -> None:
    """`main` as a whole process."""
    collect_seldom()
    reuse_large_blocks()
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # or NumPy's threads spin for 0.1 s as it loads
    status: int | None = None
    atexit.register(lambda: status is None or _leave(status))  # the first to be registered runs last
    status = main()
    sys.exit(status)


def _leave(status: int) -> NoReturn:
    """Spares Python taking our modules and graphs apart, and trying again to write to a full disk."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the console's code page
    on_terminate = signal.signal(signal.SIGTERM, _cancel)
    try:
        return int(omforge.main(arguments, prog_name="omforge", standalone_mode=False) or ExitStatus.DONE)
    except (click.UsageError, OmforgeError, click.Abort, Cancelled, MemoryError, OSError) as error:
        return _failed(error, arguments)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)


def _failed(error: BaseException, arguments: list[str]) -> int:
    from omforge.cli.output import show_failure_json, show_problems
    from omforge.cli.usage import usage_problem

    with suppress(OSError):
        if isinstance(error, click.UsageError):
            status, problems = error.exit_code, [usage_problem(error)]
            error.show()
            click.echo(problems[0].fix, err=True, nl=bool(problems[0].fix))
        else:
            status, problems = _outcome(error)
            show_problems(problems)
        # Read from the raw arguments, so that a script gets its JSON even when they cannot be parsed.
        if "--json" in arguments and arguments[0] != "atc":
            show_failure_json(problems)
    return status


def _outcome(error: BaseException) -> tuple[int, list[Diagnostic]]:
    if isinstance(error, OmforgeError):
        return error.exit_status, list(error.problems)
    if isinstance(error, MemoryError):
        return ExitStatus.FAILED, [_OUT_OF_MEMORY]
    if isinstance(error, OSError):
        return ExitStatus.FAILED, [_refused_by_system(error)]
    # click turns Ctrl-C into Abort.
    number = signal.SIGINT if isinstance(error, click.Abort) else signal.SIGTERM
    return _ENDED_BY_SIGNAL + number, [_INTERRUPTED]


def _refused_by_system(error: OSError) -> Diagnostic:
    return Diagnostic(
        code="system.refused",
        summary=f"{error.filename or 'A file, or the output,'} cannot be read or written.",
        cause=f"{error.strerror or error}.",
        fix="Free some space where the output goes, and in the temporary folder."
        if is_out_of_space(error)
        else "Check that it exists, and that you may use it.",
    )


def _cancel(number: int, frame: FrameType | None) -> None:
    """Unwinds as Ctrl-C does, so that nothing is left half-written."""
    raise Cancelled
