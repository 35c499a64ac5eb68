"""omforge from Python. Bad input raises OmforgeError, whose `problems` give cause and fix."""

from os import PathLike, fspath
from pathlib import Path
from typing import get_args

from omforge.bundle.workspace import require_writable
from omforge.diagnostics import Diagnostic, SettingsError
from omforge.model.source import read_source
from omforge.pipeline import Conversion
from omforge.settings.hosts import Host
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.settings.typed_text import with_home
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress
from omforge.views.report import CompileMode, Report
from omforge.views.verification import Verdict

AnyPath = str | PathLike[str]


def convert(
    model: AnyPath,
    folder: AnyPath,
    settings: Settings,
    *,
    compile: CompileMode = "auto",
    host: Host | None = None,
    progress: Progress = ignore_progress,
) -> Report:
    """Prepare and verify the model, write its bundle to `folder`, and compile that as `compile` says.

    A model that fails verification is not written: the report says so, and its `exit_status` is 1.
    """
    if compile not in get_args(CompileMode):
        summary, fix = f"compile cannot be {compile!r}.", "It takes 'auto', 'always' or 'never'."
        raise SettingsError(Diagnostic(code="usage", summary=summary, fix=fix))
    bundle = _path(folder)
    require_writable(bundle)
    conversion = open_conversion(model, settings, host=host, progress=progress)
    if conversion.verify().status is Verdict.FAILED:
        return conversion.report()
    conversion.export(bundle)
    return conversion.compile(bundle, compile if settings.offline else "never")


def check(
    model: AnyPath, settings: Settings, *, host: Host | None = None, progress: Progress = ignore_progress
) -> Report:
    """The same analysis as `convert`, with nothing written."""
    return open_conversion(model, settings, host=host, progress=progress).report()


def inspect(model: AnyPath) -> ModelSummary:
    return read_source(_path(model)).summary


def open_conversion(
    model: AnyPath, settings: Settings, *, host: Host | None = None, progress: Progress = ignore_progress
) -> Conversion:
    """Read the model, for running the stages one at a time."""
    progress(ProgressEvent(Stage.READ))
    source = read_source(_path(model))
    nodes = sum(source.summary.operators.values())
    progress(ProgressEvent(Stage.READ, nodes, nodes, f"{nodes:,} nodes", finished=True))
    return Conversion(source, settings, progress, host)


def _path(given: AnyPath) -> Path:
    return Path(with_home(fspath(given)))
