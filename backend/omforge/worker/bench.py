"""The worker's jobs, and the model and the conversion that it keeps between them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from omforge.build_queue import run_queue
from omforge.bundle.build import compile_bundle
from omforge.bundle.reading import read_report
from omforge.bundle.record import from_bundle
from omforge.comparison import compare_chips
from omforge.diagnostics import OmforgeError
from omforge.model.example import write_example
from omforge.model.source import Source, read_source
from omforge.pipeline import Conversion
from omforge.protocol import (
    CheckHost,
    ChipsCompared,
    CompareChips,
    CompareModes,
    Compile,
    ExampleWritten,
    Export,
    HostChecked,
    Job,
    ModesCompared,
    Open,
    Order,
    Preview,
    QueueChanged,
    Reply,
    RunQueue,
    ShowBuild,
    SourceRead,
    WriteExample,
)
from omforge.toolchain.doctor import check_host
from omforge.views.plan import Plan
from omforge.views.progress import Progress, ProgressEvent, Stage
from omforge.views.report import Compilation, Report
from omforge.worker.gallery import Gallery, plan_of, without_plan
from omforge.worker.vocabulary import vocabulary_of


class Bench:
    def __init__(self, send: Callable[[Reply], None]) -> None:
        self.gallery = Gallery(send)
        self._send = send
        self._source: Source | None = None
        self._latest: tuple[Order, Conversion] | None = None
        self._previewed: tuple[Order, Plan | None] | None = None
        self._exported_plans: dict[Path | None, Plan | None] = {}  # an .om is compared with its own

    def run(self, job: Job, progress: Progress) -> Report | None:
        match job:
            case Preview() | Export() | CompareChips() | CompareModes():
                return self._convert(job, self._conversion(job.order, progress))
            case WriteExample():
                self._send(ExampleWritten(job.revision, write_example(job.folder)))
            case Open():
                self._forget_model()
                self.gallery.show_source(self._read(job.model, progress), progress)
            case Compile():
                report = job.report or read_report(job.folder)
                return compile_bundle(job.folder, report, "always", progress, job.host)
            case ShowBuild():
                self._show_build(job, progress)
            case RunQueue():
                run_queue(job.order, job.host, lambda e: self._send(QueueChanged(job.revision, e)), progress)
            case CheckHost():
                self._send(HostChecked(job.revision, check_host(job.host, progress)))
        return None

    def _convert(
        self, job: Preview | Export | CompareChips | CompareModes, conversion: Conversion
    ) -> Report | None:
        source, settings, progress = conversion.source, conversion.settings, conversion.progress
        match job:
            case Preview():
                self.gallery.show_source(source, progress)
                self.gallery.preview(job.revision, conversion)
                self._previewed = job.order, plan_of(conversion)
                return without_plan(conversion.report())
            case Export():
                report = conversion.export(job.folder)
                self._exported_plans[job.folder] = plan_of(conversion)
                return report
            case CompareChips():
                outcomes = compare_chips(source, settings, job.chips, progress, job.order.host)
                self._send(ChipsCompared(job.revision, outcomes))
            case CompareModes():
                from omforge.accuracy.forecast.modes import compare_modes

                trials = compare_modes(source, settings, conversion.prepare(), progress, conversion.tables)
                self._send(ModesCompared(job.revision, trials))
        return None

    def _show_build(self, job: ShowBuild, progress: Progress) -> None:
        if job.alone:
            self._forget_model()
        plan = self._exported_plans.get(job.bundle)
        if job.exported_earlier and job.bundle:
            if (om := _built_model(job.bundle)) is None:
                return
            if self._previewed and self._previewed[0].has_choices_of(job.exported_earlier):
                plan = self._previewed[1]
            job = replace(job, om=om)
        self.gallery.show_build(job, plan, progress)

    def _forget_model(self) -> None:
        self._source = self._latest = self._previewed = None
        self.gallery.clear()

    def _read(self, model: Path, progress: Progress) -> Source:
        if self._source and self._source.path == model and not self._source.changed():
            return self._source
        self._forget_model()
        progress(ProgressEvent(Stage.READ, message=model.name))
        source = self._source = read_source(model)
        files = tuple(file.path for file in source.files)
        self._send(SourceRead(model, files, source.summary, vocabulary_of(source.model), source.problems))
        nodes = sum(source.summary.operators.values())
        progress(ProgressEvent(Stage.READ, nodes, nodes, model.name, finished=True))
        return source

    def _conversion(self, order: Order, progress: Progress) -> Conversion:
        source = self._read(order.model, progress)
        if self._latest and self._latest[0].has_files_of(order):
            conversion = self._latest[1].with_settings(order.settings)
        else:
            conversion = Conversion(source, order.settings, host=order.host)
        conversion.progress = progress
        self._latest = order, conversion
        return conversion


def _built_model(bundle: Path) -> Path | None:
    """Nobody asked for it, so a bundle that has none, or no longer reads, is no problem."""
    try:
        report = read_report(bundle)
    except OmforgeError:
        return None
    om = from_bundle(bundle, report.om) if report.om and report.compilation is Compilation.BUILT else None
    return om if om and om.is_file() else None
