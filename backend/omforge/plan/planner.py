"""Predict what the chip will do with a prepared model: support, precision, formats, kernels, cost."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import onnx_ir as ir

from omforge.chips.registry import read_entry
from omforge.chips.tables import DeviceTables, shipped_tables
from omforge.diagnostics import Diagnostic
from omforge.memory import collector_paused
from omforge.model.analysis.operands import Lookup
from omforge.model.record import RewriteRecord
from omforge.model.summary import real_inputs
from omforge.plan.compiler import Compiler, Meter
from omforge.plan.cost import CostModel
from omforge.plan.declared import declared_results
from omforge.plan.describe import Hardware, Schedule, kernel_times, total_time
from omforge.plan.edges import input_edges, output_edges
from omforge.plan.inference import inferred_facts
from omforge.plan.memo import memo
from omforge.plan.numerics import Numerics, Retyper
from omforge.plan.policy import Policy
from omforge.plan.precision import CONFIDENCE
from omforge.plan.sizes import Sizer, stated_facts
from omforge.plan.steps import StepGraph
from omforge.settings.input_shapes import InputShapes
from omforge.settings.options import Settings
from omforge.settings.precision_modes import stated_mode
from omforge.settings.typed_text import split, with_home
from omforge.views.plan import Engine, Plan
from omforge.views.progress import Progress, Stage, ignore_progress


def tables_for(settings: Settings, home: Path | None = None) -> tuple[DeviceTables, list[Diagnostic]]:
    """The project's entries come first, then custom packages, then the installation's tables or ours."""
    chip, problems = settings.soc_version or "", list[Diagnostic]()
    tables = shipped_tables(chip)
    if home or settings.custom_opp_path:
        from omforge.chips.installed import installed_tables

        folders = split(settings.custom_opp_path or "", os.pathsep)
        custom = [Path(with_home(folder)) for folder in folders]
        tables, problems = installed_tables(chip, home, custom)
    own = {name: read_entry(name, fields) for name, fields in settings.operator_registry.items()}
    return replace(tables, added={**tables.added, **own}), problems


def make_plan(
    model: ir.Model,
    settings: Settings,
    shapes: InputShapes,
    record: RewriteRecord,
    progress: Progress = ignore_progress,
    tables: DeviceTables | None = None,
    source: ir.Model | None = None,
) -> Plan:
    """`source` is the model before the passes, for what it declares of custom operators."""
    return Planner(model, settings, shapes, record, tables, source).plan(progress)


class Planner:
    """Works out once what depends neither on sizes nor on `keep`, a trial set of nodes kept in their type."""

    @collector_paused()
    def __init__(
        self,
        model: ir.Model,
        settings: Settings,
        shapes: InputShapes,
        record: RewriteRecord,
        tables: DeviceTables | None = None,
        source: ir.Model | None = None,
    ) -> None:
        self._tables = tables or tables_for(settings)[0]
        self._settings, self._cases, self._origins = settings, shapes.cases, cache(record.origins)
        self._policy = Policy(settings, self._tables.chip, record)
        declared = {} if source is None else declared_results(model.graph, source.graph)
        inferred = inferred_facts(model.graph, declared)
        facts: Lookup = memo(lambda value: inferred.get(value) or stated_facts(value))
        graph = StepGraph(
            model.graph, model.graph.outputs, facts, len(shapes.cases) > 1 and not shapes.geared
        )
        self._compiler = Compiler(graph, self._tables, self._policy, model.opset_imports)
        self._inputs = input_edges(graph, real_inputs(model.graph), settings)
        self._outputs = output_edges(graph, settings)
        self._sizer = Sizer(model, facts)

    @collector_paused()
    def plan(self, progress: Progress = ignore_progress, keep: Collection[str] = ()) -> Plan:
        compiler, chip = self._compiler, self._tables.chip
        graph = compiler.graph
        meter = Meter(progress, chip.name, sum(len(step.nodes) for step in graph.steps + graph.folded))
        with meter.stage(Stage.SUPPORT) as count:
            meter.outcome = f"{sum(not step.free for step in compiler.offers(count)):,} operators"
        with meter.stage(Stage.PRECISION) as count:
            typed = compiler.types(self._inputs, keep, count)
            working = Counter(
                choice.working for choice, _, _ in typed.values() if choice.engine is not Engine.FREE
            )
            meter.outcome = ", ".join(f"{n:,} in {dtype}" for dtype, n in working.most_common(3)) or "no work"
        with meter.stage(Stage.FORMATS, len(self._cases)) as count:
            sized, tasks = [], {}
            for case in self._cases:
                shapes, key = self._sizer.at(case.shapes)
                sized.append((case.label, shapes, key))
                if key in tasks:
                    count(len(graph.steps))
                else:
                    tasks[key] = shapes, compiler.tasks(typed, shapes, self._inputs, self._outputs, count)
            meter.outcome = f"{sum(task.inserted for task in tasks[key][1].tasks):,} conversions"
        with meter.stage(Stage.KERNELS, len(tasks)) as count:
            schedules = {}
            for key, (shapes, made) in tasks.items():
                kernels = compiler.kernels(made, shapes)
                schedules[key] = Schedule(graph, kernels, self._origins)
                count(len(graph.steps))
            meter.outcome = f"{len(kernels.groups):,} kernels"
        with meter.stage(Stage.COST, len(sized)) as count:
            hardware = self._hardware()
            cases = tuple(schedules[key].case(label, shapes, hardware, count) for label, shapes, key in sized)
            meter.outcome = (
                f"{max(case.totals.memory_bytes for case in cases) / 1e6:,.1f} MB of activations, estimated"
            )
        return Plan(
            chip=chip.name,
            chip_memory_bytes=chip.memory_bytes,
            precision_mode=stated_mode(self._settings),
            tables=CONFIDENCE[self._tables.basis],
            cases=cases,
        )

    @collector_paused()
    def time_us(self, progress: Progress = ignore_progress, keep: Collection[str] = ()) -> float:
        """That of the plan's largest case. Where there is only one, it need not be described."""
        if len(self._cases) > 1:
            return self.plan(progress, keep).largest.time.point
        compiler, (shapes, _) = self._compiler, self._sizer.at(self._cases[0].shapes)
        with Meter(progress, self._tables.chip.name, len(compiler.graph.steps)).stage(Stage.COST, 2) as count:
            typed = compiler.types(self._inputs, keep, count)
            kernels = compiler.kernels(
                compiler.tasks(typed, shapes, self._inputs, self._outputs, count), shapes
            )
            return total_time(kernel_times(kernels, shapes, self._hardware().cost)).point

    @collector_paused()
    def numerics(self, keep: Collection[str] = ()) -> Numerics:
        return self._retyper.numerics(keep)

    def engines_in_float32(self) -> dict[str, Engine]:
        """Where each node would run if it were kept in float32."""
        return self._retyper.engines_in_float32()

    @cached_property
    def _retyper(self) -> Retyper:
        return Retyper(self._compiler, self._inputs, self._outputs)

    def _hardware(self) -> Hardware:
        chip, settings = self._tables.chip, self._settings
        padding = 0 if chip.family == "950" else 32
        return Hardware(
            CostModel(chip, settings.aicore_num),
            chip.memory_bytes,
            padding,
            not settings.disable_reuse_memory,
        )
