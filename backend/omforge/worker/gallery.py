"""Shows each graph, plan and forecast as soon as it exists, and answers questions about those on show."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import onnx_ir as ir

from omforge.accuracy.forecast import pictures
from omforge.bundle import names
from omforge.model.source import Source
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
    TasksListed,
)
from omforge.scene.device_plan import show_plan
from omforge.scene.viewer import Viewer
from omforge.toolchain.logs.results import read_results
from omforge.toolchain.logs.source_map import SourceMap, read_source_map
from omforge.toolchain.om.review import review
from omforge.toolchain.products import EXEOM
from omforge.views.build_results import BuildResults
from omforge.views.forecast import Forecast
from omforge.views.plan import Plan
from omforge.views.plan_sheet import PlanSheet
from omforge.views.progress import Progress, ignore_progress
from omforge.views.report import Report
from omforge.views.scene import Graph

_TASKS_AT_ONCE = 5000


class Gallery:
    def __init__(self, send: Callable[[Reply], None]) -> None:
        self._send = send
        self.viewer = Viewer(send)
        self._planning = threading.Lock()  # the case is chosen from another thread
        self._revision = 0
        self.clear()

    def clear(self) -> None:
        self._source: Source | None = None
        self._prepared_model: ir.Model | None = None
        self._plan: Plan | None = None
        self._sheet: PlanSheet | None = None
        self._case: int | None = None
        self.viewer.forget(*Graph)

    def show_source(self, source: Source, progress: Progress) -> None:
        if source is not self._source:
            self.viewer.show_source(source, progress)
            self._send(SourceDrawn(source.path))
            self._source = source
        self.viewer.infer_shapes(self.viewer.giving_way(progress))

    def preview(self, revision: int, conversion: Conversion) -> None:
        conversion.progress = self.viewer.giving_way(conversion.progress)
        self._send(InputsKnown(revision, conversion.summary))
        self.viewer.show_cut(conversion.source.summary, conversion.summary, conversion.cut_away)
        self._show_prepared(revision, conversion)
        prepared = conversion.prepare()
        # Verification drops a rule that it finds faulty, and the forecast mends the precision.
        for stage in (conversion.verify, conversion.forecast):
            self._send(Reported(revision, without_plan(conversion.interim_report())))
            stage()
            if conversion.prepare() is not prepared:
                prepared = conversion.prepare()
                self._show_prepared(revision, conversion)
        self._show_forecast(revision, conversion.forecast())

    def show_case(self, case: int) -> None:
        with self._planning:
            self._case = case
            self._draw_plan(self._plan, ignore_progress)
            self._send_sheet()

    def show_build(self, job: ShowBuild, plan: Plan | None, progress: Progress) -> None:
        self.viewer.forget(Graph.COMPILED)
        source_map = read_source_map(job.bundle) if job.bundle else SourceMap()
        results = read_results(job.bundle / names.ATC_OUTPUT, source_map) if job.bundle else BuildResults()
        # An .exeom cannot be drawn, which is no fault of the build that made it.
        om = job.om if job.om and (job.alone or job.om.suffix != EXEOM) else None
        seen = review(om, source_map, plan, progress) if om else None
        if seen:
            self.viewer.show(Graph.COMPILED, seen.diagram, progress)
            self.viewer.colour(Graph.COMPILED, *seen.colourings)
        self._send(BuildShown(results, seen.comparison if seen else None, seen.summary if seen else None))

    def _show_prepared(self, revision: int, conversion: Conversion) -> None:
        prepared = conversion.prepare()
        if prepared.model is not self._prepared_model:
            self.viewer.show_prepared(prepared, conversion.progress)
            self._prepared_model = prepared.model
        self._send(PreparedDrawn(revision, without_plan(conversion.interim_report())))
        plan = plan_of(conversion)
        with self._planning:
            if plan is not self._plan:
                self._draw_plan(plan, conversion.progress)
            self._revision = revision
            self._send_sheet()

    def _draw_plan(self, plan: Plan | None, progress: Progress) -> None:
        if plan is None:
            self.viewer.forget(Graph.PLAN)
        self._plan, self._sheet = plan, show_plan(self.viewer, plan, self._case, progress) if plan else None

    def _send_sheet(self) -> None:
        tasks = self._sheet.tasks if self._sheet else ()
        for first in range(0, len(tasks) + 1, _TASKS_AT_ONCE):
            self._send(TasksListed(self._revision, first, tasks[first : first + _TASKS_AT_ONCE]))
        self._send(Planned(self._revision, self._sheet and replace(self._sheet, tasks=())))

    def _show_forecast(self, revision: int, forecast: Forecast) -> None:
        self.viewer.colour(Graph.PREPARED, *pictures.colourings(forecast))
        self.viewer.annotate(Graph.PREPARED, pictures.TITLE, pictures.entries(forecast))
        self._send(Forecasted(revision, forecast))


def plan_of(conversion: Conversion) -> Plan | None:
    with suppress(Exception):  # the plan is advice, and the report says why there is none
        return conversion.plan()
    return None


def without_plan(report: Report) -> Report:
    """The window has that already, and it can be long."""
    return replace(report, plan=None)
