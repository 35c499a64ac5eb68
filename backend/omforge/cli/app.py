"""The list of commands, and the one place where a failure becomes a message and an exit status."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from types import FrameType

import click

from omforge import __version__
from omforge.cli.atc import atc
from omforge.cli.compare import compare
from omforge.cli.compile import compile_command
from omforge.cli.convert import check, convert
from omforge.cli.describe import inspect, rules
from omforge.cli.files import aipp, settings
from omforge.cli.hosts import doctor, hosts
from omforge.cli.output import show_failure_json, show_problems
from omforge.cli.queue import queue
from omforge.diagnostics import Diagnostic, ExitStatus, OmforgeError
from omforge.views.progress import Cancelled

_ENDED_BY_SIGNAL = 128
_ALLOCATIONS_BETWEEN_COLLECTIONS = 2_000_000
_INTERRUPTED = Diagnostic(code="cancelled", summary="Stopped before the work was done.")
_OUT_OF_MEMORY = Diagnostic(
    code="out-of-memory",
    summary="This computer ran out of memory.",
    fix="Close other programs, or use smaller input shapes or --no-verify.",
)


@click.group(
    commands=[
        convert,
        check,
        inspect,
        settings,
        aipp,
        atc,
        rules,
        compile_command,
        queue,
        doctor,
        hosts,
        compare,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 done; 1 failed; 2 wrong usage or settings; 3 atc is expected to refuse the model; "
    "4 it is forecast to give wrong results.",
)
@click.version_option(__version__, prog_name="omforge")
def omforge() -> None:
    """Take ONNX models to Huawei Ascend NPUs. For the window, run omforge-gui."""


def run() -> None:
    """`main` as a whole process. Imports and graphs live to the end, so collecting among them is wasted."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the console's code page
    on_terminate = signal.signal(signal.SIGTERM, _cancel)
    try:
        return int(omforge.main(arguments, prog_name="omforge", standalone_mode=False) or ExitStatus.DONE)
    except click.ClickException as error:
        error.show()
        status, problems = error.exit_code, [Diagnostic(code="usage", summary=error.format_message())]
    except (OmforgeError, click.Abort, Cancelled, MemoryError) as error:
        status, problems = _outcome(error)
        show_problems(problems)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    # Read from the raw arguments, so that a script gets its JSON even when they cannot be parsed.
    if "--json" in arguments and arguments[0] != atc.name:
        show_failure_json(problems)
    return status


def _outcome(error: BaseException) -> tuple[int, list[Diagnostic]]:
    if isinstance(error, OmforgeError):
        return error.exit_status, list(error.problems)
    if isinstance(error, MemoryError):
        return ExitStatus.FAILED, [_OUT_OF_MEMORY]
    # click turns Ctrl-C into Abort.
    number = signal.SIGINT if isinstance(error, click.Abort) else signal.SIGTERM
    return _ENDED_BY_SIGNAL + number, [_INTERRUPTED]


def _cancel(number: int, frame: FrameType | None) -> None:
    """Unwinds as Ctrl-C does, so that nothing is left half-written."""
    raise Cancelled
