"""The compiler's stages over one graph, for a whole model and for a fragment alike."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import onnx_ir as ir

from omforge.chips.tables import DeviceTables
from omforge.model.graphs import name_of
from omforge.plan.edges import Edge, fed_types
from omforge.plan.formats import Formats
from omforge.plan.kernels import Kernels
from omforge.plan.patterns import fuse_patterns
from omforge.plan.policy import Policy
from omforge.plan.precision import Precision, Typed
from omforge.plan.sizes import Shapes
from omforge.plan.steps import Step, StepGraph
from omforge.plan.support import Offer, Support
from omforge.plan.tasks import TaskGraph
from omforge.views.progress import Progress, ProgressEvent, Stage

_NODES_BETWEEN_EVENTS = 200


class Meter:
    """Counts a model's nodes through a stage."""

    def __init__(self, progress: Progress, chip: str, nodes: int) -> None:
        self._progress, self._chip, self._nodes = progress, chip, nodes
        self.outcome = ""

    @contextmanager
    def stage(self, stage: Stage, rounds: int = 1) -> Iterator[Callable[[int], None]]:
        total, done, told = self._nodes * rounds, 0, 0

        def count(nodes: int) -> None:
            nonlocal done, told
            done += nodes
            if done - told >= _NODES_BETWEEN_EVENTS:
                told = done
                self._progress(ProgressEvent(stage, min(done, total), total, f"nodes on {self._chip}"))

        self._progress(ProgressEvent(stage, 0, total, f"nodes on {self._chip}"))
        yield count
        self._progress(ProgressEvent(stage, total, total, f"{self._chip}: {self.outcome}", finished=True))


def _uncounted(nodes: int) -> None:
    pass


class Compiler:
    def __init__(
        self, graph: StepGraph, tables: DeviceTables, policy: Policy, opsets: Mapping[str, int]
    ) -> None:
        self.graph, self._tables, self._policy = graph, tables, policy
        self._support, self.precision = Support(graph, tables, opsets), Precision(graph, tables, policy)
        self._offers: dict[Step, Offer] = {}
        # Flatten copies its input wherever it has a kernel.
        for step in graph.steps:
            if step.kind == "Flatten" and tables.aicore("Flatten") is None:
                step.make_view("Reshape")
        fuse_patterns(graph, policy)

    def offers(self, count: Callable[[int], None] = _uncounted) -> Mapping[Step, Offer]:
        if not self._offers:
            self._offers = {step: self._support.offer(step) for step in self._counted(count)}
        return self._offers

    def types(
        self,
        inputs: Mapping[ir.Value, Edge],
        keep: Collection[str] = (),
        count: Callable[[int], None] = _uncounted,
    ) -> dict[Step, Typed]:
        precision, offers, written, typed = self.precision, self.offers(), fed_types(inputs), {}
        trial = frozenset(keep)
        for step in self._counted(count):
            kept = bool(trial) and not trial.isdisjoint(map(name_of, step.nodes))
            case = precision.case(step, offers[step], tuple(map(written.get, step.inputs)), kept)
            typed[step] = found = precision.typed(case)
            written.update(zip(step.outputs, found.writes, strict=True))
        return typed

    def tasks(
        self,
        typed: Mapping[Step, Typed],
        shapes: Shapes,
        inputs: Mapping[ir.Value, Edge],
        outputs: Sequence[Edge],
        count: Callable[[int], None] = _uncounted,
    ) -> TaskGraph:
        graph, chip = self.graph, self._tables.chip
        edges = [*inputs.items(), *zip(graph.outputs, outputs, strict=True)]
        seeds = [value for value, edge in edges if edge.layout.c0]
        formats = Formats(graph, typed, shapes, chip, bool(self._policy.settings.enable_small_channel), seeds)
        tasks = TaskGraph(graph, chip, partial(self.precision.cast, self._support.inserted_cast()))
        tasks.build(self._counted(count), typed, formats, inputs, outputs)
        return tasks

    def kernels(self, tasks: TaskGraph, shapes: Shapes) -> Kernels:
        return Kernels(tasks, shapes, self._tables.chip, self._policy, self.graph.dynamic)

    def _counted(self, count: Callable[[int], None]) -> Iterable[Step]:
        steps = self.graph.steps
        for start in range(0, len(steps), _NODES_BETWEEN_EVENTS):
            yield from (batch := steps[start : start + _NODES_BETWEEN_EVENTS])
            count(sum([len(step.nodes) for step in batch]))
