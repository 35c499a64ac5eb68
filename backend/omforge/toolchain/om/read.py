"""Open an .om, or its JSON dump."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.memory import collector_paused
from omforge.toolchain.om.container import MAGIC, read_container
from omforge.toolchain.om.faults import TooLargeError, UnreadableError
from omforge.toolchain.products import EXEOM
from omforge.views.compiled import COMPILED_SUFFIXES
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress

if TYPE_CHECKING:
    from omforge.toolchain.om.graph import CompiledModel


def is_compiled(path: Path) -> bool:
    """Whether `read_om` is the reader to try."""
    with suppress(OSError):
        return path.suffix.lower() in (*COMPILED_SUFFIXES, EXEOM) or (path.is_file() and _has_magic(path))
    return False


@collector_paused()
def read_om(path: Path, progress: Progress = ignore_progress) -> "CompiledModel":
    with _explained(path):
        return _read(path, progress)


def check_om(path: Path) -> None:
    """Raises unless the file is whole and decodes. A graph that is too large to show is no fault of atc's."""
    from omforge.toolchain.om.definition import read_definition

    with _explained(path), path.open("rb") as stream, suppress(TooLargeError):
        read_definition(stream, read_container(stream, path.stat().st_size), lambda: None)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
        return
    except OSError as error:
        fault = UnreadableError("om.unreadable", "cannot be read", f"{error.strerror}.", "Check the path.")
    except UnreadableError as error:
        fault = error
    summary = f"{path.name} {fault.verdict}."
    raise OmforgeError(Diagnostic(code=fault.code, summary=summary, cause=fault.cause, fix=fault.fix))


def _read(path: Path, progress: Progress) -> "CompiledModel":
    from omforge.toolchain.om.definition import read_definition
    from omforge.toolchain.om.dump import read_dump
    from omforge.toolchain.om.graph import compiled_model

    working = ProgressEvent(Stage.READ)

    def pulse() -> None:
        progress(working)

    size = path.stat().st_size
    if not path.is_file():
        raise UnreadableError("om.unreadable", "is not a file", "", "Choose the .om itself.")
    if path.suffix.lower() == EXEOM:
        raise UnreadableError("om.other-format", "cannot be shown", "omforge does not read an .exeom.", "")
    with path.open("rb") as stream:
        start = stream.peek(len(MAGIC))
        if path.suffix.lower() == ".json" and not start.startswith(MAGIC):
            return compiled_model(read_dump(path, size, pulse), None, pulse)
        container = read_container(stream, size)
        return compiled_model(read_definition(stream, container, pulse), container, pulse)


def _has_magic(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC
