"""Shows each graph, plan and forecast as soon as it exists, and answers questions about those on show."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from omforge.bundle import names
from omforge.model.source import Source
from omforge.model.summary import summarise
from omforge.passes.prepare import Prepared
from omforge.pipeline import Conversion
from omforge.protocol import (
    BuildShown,
    Forecasted,
    InputsKnown,
    Planned,
    PreparedDrawn,
    Reply,
    Reported,
    ShowBuild,
    SourceDrawn,
)
from omforge.scene.viewer import Viewer
from omforge.toolchain.logs.results import read_results
from omforge.toolchain.logs.source_map import SourceMap, read_source_map
from omforge.toolchain.om.review import review
from omforge.views.build_results import BuildResults
from omforge.views.plan import Plan
from omforge.views.plan_sheet import plan_sheet
from omforge.views.progress import Progress


class Gallery:
    def __init__(self, send: Callable[[Reply], None]) -> None:
        self._send = send
        self.viewer = Viewer(send)
        self._planning = threading.Lock()  # the case is chosen from another thread
        self.clear()

    def clear(self) -> None:
        self._source: Source | None = None
        self._prepared: Prepared | None = None
        self._drawn: PreparedDrawn | None = None
        self._plan: tuple[int, Plan] | None = None
        self._case: int | None = None

    def show_source(self, source: Source, progress: Progress) -> None:
        if source is not self._source:
            self.viewer.show_source(source, progress)
            self._send(SourceDrawn(source.path))
            self._source = source

    def preview(self, revision: int, conversion: Conversion) -> None:
        self._send(InputsKnown(revision, conversion.summary))
        self._show_prepared(revision, conversion)
        prepared = conversion.prepare()
        # Verification drops a rule that it finds faulty, and the forecast mends the precision.
        for stage in (conversion.verify, conversion.forecast):
            self._send(Reported(revision, conversion.interim_report()))
            stage()
            if conversion.prepare() is not prepared:
                prepared = conversion.prepare()
                self._show_prepared(revision, conversion)
        self._send(Forecasted(revision, conversion.forecast()))

    def show_case(self, case: int) -> None:
        with self._planning:
            self._case = case
            self._show_plan()

    def show_build(self, job: ShowBuild, plan: Plan | None, progress: Progress) -> None:
        source_map = read_source_map(job.bundle) if job.bundle else SourceMap()
        results = read_results(job.bundle / names.ATC_OUTPUT, source_map) if job.bundle else BuildResults()
        seen = review(job.om, source_map, plan, progress) if job.om else None
        self._send(BuildShown(results, seen.comparison if seen else None, seen.summary if seen else None))

    def _show_prepared(self, revision: int, conversion: Conversion) -> None:
        prepared, report = conversion.prepare(), conversion.interim_report()
        if not (self._drawn and self._prepared and self._prepared.model is prepared.model):
            self.viewer.show_prepared(prepared, conversion.progress)
            self._drawn = PreparedDrawn(revision, summarise(prepared.model), report)
        self._prepared = prepared
        self._send(replace(self._drawn, revision=revision, report=report))
        plan = plan_of(conversion)
        with self._planning:
            self._plan = (revision, plan) if plan else None
            if plan:
                self._show_plan()
            else:
                self._send(Planned(revision, None))

    def _show_plan(self) -> None:
        if self._plan:
            revision, plan = self._plan
            self._send(Planned(revision, plan_sheet(plan, self._case)))


def plan_of(conversion: Conversion) -> Plan | None:
    with suppress(Exception):  # the plan is advice, and the report says why there is none
        return conversion.plan()
    return None
