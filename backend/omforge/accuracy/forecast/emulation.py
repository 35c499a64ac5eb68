"""One model, loaded into the emulator, under any precision."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import onnx_ir as ir

from omforge.accuracy.bench import Workplace
from omforge.accuracy.cases import memory_limit
from omforge.accuracy.emulator.machine import Machine
from omforge.accuracy.emulator.program import Outcome, Precision, Program
from omforge.accuracy.forecast.precision import PrecisionWriter, beyond_the_cube
from omforge.accuracy.forecast.steps import make_program
from omforge.accuracy.pair import HALF_TYPES
from omforge.accuracy.samples.ports import Sample
from omforge.accuracy.spills import Spills
from omforge.chips.tables import DeviceTables
from omforge.memory import collector_paused
from omforge.model.graphs import name_of, walk
from omforge.model.run import Arrays, Runner
from omforge.passes.prepare import Prepared
from omforge.plan.planner import Planner, tables_for
from omforge.views.plan import Engine
from omforge.views.progress import Progress, Stage


@dataclass(frozen=True, kw_only=True)
class Mended(Prepared):
    """With a mend in its model and its settings."""

    unmended: Prepared


class Emulation:
    def __init__(
        self, place: Workplace, runner: Runner, prepared: Prepared, program: Program, tables: DeviceTables
    ) -> None:
        self.place, self.prepared, self.program, self.tables = place, prepared, program, tables
        self._runner = runner
        self.settles_comparisons = True
        runner.host(Machine(program))
        self.planner = self.planner_with({})
        self.numerics = self.planner.numerics()
        self._writer = PrecisionWriter(prepared, program, tables)
        self._planned = self._writer.precision(self.numerics)

    @property
    def model(self) -> ir.Model:
        return self.prepared.model

    def widenable(self, *, on_core: bool) -> list[str]:
        """The nodes that are planned in 16 bits, and that this chip and the user's settings allow in fp32."""
        engines = (Engine.AICORE, Engine.FREE) if on_core else (Engine.AICORE, Engine.FREE, Engine.AICPU)
        return [name for name, engine in self._narrow_nodes.items() if engine in engines]

    @cached_property
    def _narrow_nodes(self) -> dict[str, Engine]:
        settings, engines = self.prepared.settings, self.planner.engines_in_float32()
        fixed = beyond_the_cube(self.model, self.tables).union(settings.fp16_nodes, settings.fp32_nodes)
        types = ((name, self.numerics.of(name)) for name in map(name_of, walk(self.model.graph)))
        return {
            name: engines[name]
            for name, planned in types
            if name not in fixed and not HALF_TYPES.isdisjoint((planned.compute, *planned.reads))
        }

    def planner_with(self, changes: dict[str, object]) -> Planner:
        prepared = self.prepared
        settings = prepared.settings.updated(changes) if changes else prepared.settings
        return Planner(prepared.model, settings, prepared.shapes, prepared.record, self.tables)

    def precision(self, keep: Collection[str] = (), planner: Planner | None = None) -> Precision:
        self.place.tick()
        if not keep and not planner:
            return self._planned
        return self._writer.precision((planner or self.planner).numerics(keep))

    def time_us(self, keep: Collection[str] = ()) -> float:
        return self.planner.time_us(lambda _: self.place.tick(), keep)

    def run(self, precision: Precision, sample: Sample, expected: Arrays | None = None) -> Outcome:
        """Given the `expected` outputs, only those are measured, in half the time."""
        precision = replace(precision, settles_comparisons=self.settles_comparisons)
        outcome: Outcome = self._runner.call(precision, sample.feeds, sample.chip_feeds, expected)
        return outcome


@contextlib.contextmanager
def open_emulation(
    prepared: Prepared, tables: DeviceTables | None, progress: Progress, spills: Spills | None = None
) -> Iterator[Emulation]:
    """Takes over the `spills` that verification has left."""
    with contextlib.closing(spills or Spills()) as spills, contextlib.ExitStack() as stack:
        place = Workplace(stack, spills, memory_limit(prepared.shapes), progress, Stage.FORECAST)
        yield _loaded(stack, place, prepared, tables or tables_for(prepared.settings)[0])


@contextlib.contextmanager
def open_variant(emulation: Emulation, prepared: Prepared) -> Iterator[Emulation]:
    with contextlib.ExitStack() as stack:
        variant = _loaded(stack, emulation.place.inner(stack), prepared, emulation.tables)
        variant.settles_comparisons = emulation.settles_comparisons
        yield variant


@collector_paused()
def _loaded(
    stack: contextlib.ExitStack, place: Workplace, prepared: Prepared, tables: DeviceTables
) -> Emulation:
    runner = place.start_runner()  # first, so that a new child starts while the program is being written
    proto = stack.enter_context(place.weightless(prepared.model))
    return Emulation(place, runner, prepared, make_program(prepared.model, proto, place.root), tables)
