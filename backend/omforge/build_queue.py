"""Several builds in one go. Each is a whole conversion into a bundle of its own, and fails by itself."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import product
from pathlib import Path

from omforge.bundle.build import compile_bundle
from omforge.bundle.names import model_stem, safe_name
from omforge.diagnostics import Diagnostic, OmforgeError, SettingsError, errors_in
from omforge.model.source import read_source
from omforge.pipeline import Conversion
from omforge.settings.hosts import Host
from omforge.settings.model_summary import ModelSummary
from omforge.settings.open_sizes import fixed_size
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import Settings
from omforge.settings.shape_edits import shape_changes, sizes_of, with_sizes
from omforge.views.builds import BuildEvent, Detached, QueueEntry, QueueOrder, QueueState
from omforge.views.progress import TICK_SECONDS, Cancelled, Progress, ProgressEvent, Stage, ignore_progress
from omforge.views.report import Compilation, Report

MOST_BUILDS = 1000


def run_queue(
    order: QueueOrder, host: Host, changed: Callable[[QueueEntry], None], progress: Progress = ignore_progress
) -> list[QueueEntry]:
    """`changed` hears of every entry first, then of each change. Both listeners are called in this thread."""
    entries, told = _entries(order), dict[Path, QueueEntry]()
    builds = _Builds(order, host, entries)

    def tell() -> None:
        for folder, entry in list(builds.latest.items()):
            if told.get(folder) != entry:
                told[folder] = entry
                changed(entry)

    tell()
    with ThreadPoolExecutor(order.at_once) as pool:
        try:
            running = {pool.submit(builds.run, entry) for entry in entries}
            while running:
                progress(ProgressEvent(Stage.COMPILE))
                running = wait(running, TICK_SECONDS).not_done
                tell()
        except BaseException as error:
            builds.stop = Detached if isinstance(error, Detached) else Cancelled
            raise
    return list(builds.latest.values())


def _entries(order: QueueOrder) -> list[QueueEntry]:
    if order.size > MOST_BUILDS:
        summary = f"A queue holds at most {MOST_BUILDS} builds."
        raise SettingsError(Diagnostic(code="queue.too-long", summary=summary, fix="Split it into several."))
    entries, taken = [], Counter[str]()
    for model, chip, size in dict.fromkeys(product(order.models, order.chips, order.batch_sizes or [None])):
        name = f"{model_stem(model)}_{safe_name(chip)}" + (f"_bs{size}" if size else "")
        taken[name.lower()] += 1
        folder = order.folder / (name if taken[name.lower()] == 1 else f"{name}-{taken[name.lower()]}")
        entries.append(QueueEntry(model=model, chip=chip, batch_size=size, folder=folder))
    return entries


class _Builds:
    def __init__(self, order: QueueOrder, host: Host, entries: list[QueueEntry]) -> None:
        self.latest = {entry.folder: entry for entry in entries}
        self.stop: type[Cancelled] | None = None
        self._order, self._host = order, host
        # Preparing holds the interpreter and a whole model, so only the compiles run side by side.
        self._preparing = threading.Lock()

    def run(self, entry: QueueEntry) -> None:
        def listen(event: ProgressEvent) -> None:
            if self.stop:
                raise self.stop
            detail = event.status() if isinstance(event, BuildEvent) else event.stage.capitalize()
            self.latest[entry.folder] = replace(entry, state=QueueState.RUNNING, detail=detail)

        problems: tuple[Diagnostic, ...]
        try:
            with self._preparing:
                listen(ProgressEvent(Stage.READ))
                report = self._export(entry, listen)
            share = min(self._order.at_once, len(self.latest))
            report = compile_bundle(entry.folder, report, "always", listen, self._host, share=share)
        except OmforgeError as error:
            om, problems = None, error.problems
        except Exception as error:
            summary, cause = "omforge ran into a fault of its own.", f"{type(error).__name__}: {error}"
            om, problems = None, (Diagnostic(code="queue.fault", summary=summary, cause=cause),)
        else:
            om, problems = report.om if report.compilation is Compilation.BUILT else None, report.problems
        detail = om or next((problem.summary for problem in errors_in(problems)), "")
        state = QueueState.BUILT if om else QueueState.FAILED
        self.latest[entry.folder] = replace(entry, state=state, detail=detail, om=om, problems=problems)

    def _export(self, entry: QueueEntry, progress: Progress) -> Report:
        source = read_source(entry.model)
        # One name for the .om would have each build overwrite the last.
        settings = self._order.settings.updated({"soc_version": entry.chip, "om_file_path": None})
        summary = Conversion(source, settings).summary
        if len(self._order.models) > 1:
            own = {port.name for port in summary.inputs}
            shapes = {name: shape for name, shape in settings.input_shape.items() if name in own}
            settings = settings.updated({"input_shape": shapes})
        if entry.batch_size:
            settings = _with_batch_size(fold_option_maps(settings), summary, entry.batch_size)
        return Conversion(source, settings, progress, self._host).export(entry.folder)


def _with_batch_size(settings: Settings, summary: ModelSummary, size: int) -> Settings:
    """The batch is each input's first axis where that is open, and failing that, the first input's size."""
    ports = [port for port in summary.inputs if port.shape]
    batched = [port for port in ports if fixed_size(port, 0) is None] or [
        port for port in ports if fixed_size(port, 0) == fixed_size(ports[0], 0)
    ]
    if not batched:
        raise SettingsError(
            Diagnostic(
                code="queue.no-batch",
                summary="No input of this model has an axis that could be the batch.",
                fix="Queue it without batch sizes.",
            )
        )
    firsts = {(port.name, 0) for port in batched}
    axes = [axis for named in sizes_of(summary) if firsts.intersection(named.axes) for axis in named.axes]
    shapes = with_sizes(settings, summary, dict.fromkeys(axes, size))
    return settings.updated(shape_changes(settings, summary, shapes) | {"dynamic_batch_size": ()})
