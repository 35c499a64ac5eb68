"""The worker's jobs, and the graphs that it keeps between them."""

from collections.abc import Callable
from pathlib import Path

from omforge.build_queue import run_queue
from omforge.bundle import names
from omforge.bundle.build import compile_bundle
from omforge.bundle.reading import read_report
from omforge.bundle.report import build_report
from omforge.model.example import write_example
from omforge.model.source import Source, read_source
from omforge.model.summary import summarise
from omforge.passes.prepare import Prepared
from omforge.pipeline import Conversion
from omforge.protocol import (
    BuildShown,
    CheckHost,
    Compile,
    Describe,
    ExampleWritten,
    Export,
    HostChecked,
    InputsKnown,
    Job,
    Open,
    PreparedDrawn,
    Preview,
    QueueChanged,
    Reply,
    RunQueue,
    ShowBuild,
    SourceDrawn,
    SourceRead,
    WriteExample,
)
from omforge.scene.build import build_scene
from omforge.scene.changes import changes_in
from omforge.scene.details import node_details
from omforge.toolchain.doctor import check_host
from omforge.toolchain.logs.results import read_results
from omforge.toolchain.logs.source_map import SourceMap, read_source_map
from omforge.toolchain.om.review import review
from omforge.views.build_results import BuildResults
from omforge.views.details import NodeDetails
from omforge.views.progress import Progress, ProgressEvent, Stage
from omforge.views.report import Report
from omforge.views.scene import Graph
from omforge.views.verification import Verdict, Verification
from omforge.worker.vocabulary import vocabulary_of

_UNFINISHED = Verification(Verdict.NOT_RUN, "The check has not finished.")


class Bench:
    def __init__(self, send: Callable[[Reply], None]) -> None:
        self._send = send
        self._source: Source | None = None
        self._source_is_drawn = False
        self._conversions: dict[int, Conversion] = {}  # the latest only, by revision
        self._drawn: Prepared | None = None

    def run(self, job: Job, progress: Progress) -> Report | None:
        match job:
            case WriteExample():
                self._send(ExampleWritten(job.revision, write_example(job.folder)))
            case Open():
                self._source = None
                self._draw_source(self._read(job.model, progress), progress)
            case Preview():
                return self._preview(job, progress)
            case Export():
                source = self._read(job.order.model, progress)
                return self._conversion(job, source, progress).export(job.folder)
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

    def describe(self, query: Describe) -> NodeDetails | None:
        """Called while a job runs. That is safe, as a graph never changes once it is here."""
        source, prepared = self._source, self._drawn
        holder = source if query.graph is Graph.SOURCE else prepared
        if holder is None:
            return None
        return node_details(holder.model, query.name, prepared.record if prepared else None)

    def _read(self, model: Path, progress: Progress) -> Source:
        if self._source and self._source.path == model and not self._source.changed():
            return self._source
        self._source, self._source_is_drawn, self._conversions, self._drawn = None, False, {}, None
        progress(ProgressEvent(Stage.READ, message=model.name))
        source = self._source = read_source(model)
        files = tuple(file.path for file in source.files)
        self._send(SourceRead(model, files, source.summary, vocabulary_of(source.model), source.problems))
        nodes = sum(source.summary.operators.values())
        progress(ProgressEvent(Stage.READ, nodes, nodes, model.name, finished=True))
        return source

    def _draw_source(self, source: Source, progress: Progress) -> None:
        if not self._source_is_drawn:
            self._send(SourceDrawn(source.path, build_scene(source.model, progress)))
            self._source_is_drawn = True

    def _conversion(self, job: Preview | Export, source: Source, progress: Progress) -> Conversion:
        if job.revision not in self._conversions:
            self._conversions = {job.revision: Conversion(source, job.order.settings, progress)}
        conversion = self._conversions[job.revision]
        conversion.progress = progress
        return conversion

    def _preview(self, job: Preview, progress: Progress) -> Report:
        source = self._read(job.order.model, progress)
        self._draw_source(source, progress)
        conversion = self._conversion(job, source, progress)
        self._send(InputsKnown(job.revision, conversion.summary))
        self._draw_prepared(job, source, conversion)
        conversion.verify()
        # Verification makes the model again without a rule that it finds faulty.
        if conversion.prepare() is not self._drawn:
            self._draw_prepared(job, source, conversion)
        return conversion.report()

    def _draw_prepared(self, job: Preview, source: Source, conversion: Conversion) -> None:
        prepared = conversion.prepare()
        report = build_report(source, prepared, _UNFINISHED, conversion.problems)
        scene = build_scene(prepared.model, conversion.progress)
        changes = changes_in(prepared.record, source.model)
        self._drawn = prepared
        self._send(PreparedDrawn(job.revision, scene, changes, summarise(prepared.model), report))

    def _show_build(self, job: ShowBuild, progress: Progress) -> None:
        source_map = read_source_map(job.bundle) if job.bundle else SourceMap()
        results = read_results(job.bundle / names.ATC_OUTPUT, source_map) if job.bundle else BuildResults()
        seen = review(job.om, source_map, None, progress) if job.om else None
        self._send(BuildShown(results, seen.comparison if seen else None, seen.summary if seen else None))
