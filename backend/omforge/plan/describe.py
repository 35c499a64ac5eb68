"""The fifth stage: sizes, memory and time for one case, as the plain data that is shown."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from omforge.model.graphs import name_of
from omforge.plan.admission import support_class
from omforge.plan.cost import CostModel, Tensors
from omforge.plan.kernels import Group, Kernels
from omforge.plan.layouts import Layout, byte_count, padded_shape
from omforge.plan.memo import memo
from omforge.plan.memory import Lifetimes, block_bytes
from omforge.plan.sizes import Shapes
from omforge.plan.steps import Step, StepGraph
from omforge.plan.tasks import Buffer, Task
from omforge.views.plan import (
    DOUBT,
    CasePlan,
    Confidence,
    Duration,
    Engine,
    Kernel,
    NodeVerdict,
    PlanTensor,
    Sizes,
    Totals,
    summed,
)

Origins = Callable[[str], tuple[str, ...]]


class Hardware(NamedTuple):
    cost: CostModel
    memory_bytes: int | None
    tensor_padding: int
    reuses_memory: bool


def _tensors_at(shapes: Shapes) -> Tensors:
    @cache
    def form(shape: Sizes | None, layout: Layout, dtype: str) -> tuple[str, Sizes | None, int | None]:
        padded = shape and padded_shape(shape, layout)
        return layout.shown(None if shape is None else len(shape)), padded, byte_count(padded, dtype)

    @memo
    def tensor(buffer: Buffer) -> PlanTensor:
        shape, dtype, image = shapes(buffer.value), buffer.dtype, buffer.image
        if image and shape:
            shape = image.shape(shape)
        format_, padded, nbytes = form(shape, buffer.layout, dtype)
        if image and shape:
            format_ = "NHWC" if image.static else "ND"
        return PlanTensor(buffer.name, buffer.origin, dtype, format_, shape, padded, nbytes, buffer.constant)

    return tensor


def kernel_times(kernels: Kernels, shapes: Shapes, cost: CostModel) -> list[Duration | None]:
    tensor = _tensors_at(shapes)
    return [cost.time(group, tensor) for group in kernels.groups]


def total_time(times: Iterable[Duration | None]) -> Duration:
    time = summed(times) or Duration(0.0, 0.0, 0.0)
    return Duration(round(time.low, 2), round(time.point, 2), round(time.high, 2))


class Schedule:
    """The kernels in running order. Cases whose sizes are aligned alike share one."""

    def __init__(self, graph: StepGraph, kernels: Kernels, origins: Origins) -> None:
        tasks = kernels.tasks
        self._graph, self._tasks, self._kernels, self._origins = graph, tasks, kernels, origins
        self._positions = {task: at for at, group in enumerate(kernels.groups) for task in group.tasks}
        self._writers: dict[Task, tuple[int, ...]] = {
            task: (position,) for task, position in self._positions.items()
        }
        self._views: dict[str, tuple[str, ...]] = {}
        for task in tasks.tasks:
            if task not in self._positions:
                self._add_view(task)
        self._outlines = [self._outline(group) for group in kernels.groups]
        ports = [group.inputs + group.tasks[-1].outputs for group in kernels.groups]
        self._buffers = dict.fromkeys(chain(*ports, tasks.inputs, tasks.outputs))
        self._lifetimes = Lifetimes([*map(self._blocks, ports)], self._blocks(tasks.inputs + tasks.outputs))
        self._verdicts = self._node_verdicts()

    def case(
        self, label: str, shapes: Shapes, hardware: Hardware, counted: Callable[[int], None]
    ) -> CasePlan:
        tensor, block = _tensors_at(shapes), cache(partial(block_bytes, padding=hardware.tensor_padding))
        forms = list(map(tensor, self._buffers))
        memory = self._lifetimes.measure(lambda held: block(tensor(held).nbytes or 0), hardware.reuses_memory)
        kernels = []
        for group, outline, live in zip(self._kernels.groups, self._outlines, memory.live, strict=True):
            inputs, outputs = tuple(map(tensor, group.inputs)), tuple(map(tensor, group.tasks[-1].outputs))
            time = hardware.cost.time(group, tensor)
            kernels.append(replace(outline, inputs=inputs, outputs=outputs, time=time, live_bytes=live))
            counted(0 if outline.inserted else len(outline.nodes))
        weights = sum([block(form.nbytes or 0) for form in forms if form.constant])
        unsized = [form.nbytes for form in forms].count(None)
        fits = hardware.memory_bytes and weights + memory.reserved <= hardware.memory_bytes
        times, engines = [kernel.time for kernel in kernels], [kernel.engine for kernel in kernels]
        totals = Totals(
            label=label,
            time=total_time(times),
            kernels=len(kernels),
            conversions=sum(kernel.is_conversion for kernel in kernels),
            on_ai_cpu=engines.count(Engine.AICPU),
            unknown=engines.count(Engine.UNKNOWN),
            rejected=[verdict.engine for verdict in self._verdicts].count(Engine.REJECTED),
            weight_bytes=weights,
            peak_bytes=max(memory.live, default=0),
            memory_bytes=memory.reserved,
            fits=None if fits is None or (fits and unsized) else bool(fits),
            untimed_kernels=sum(time is None for time in times),
            unsized_tensors=unsized,
        )
        return CasePlan(
            totals=totals,
            kernels=tuple(kernels),
            verdicts=self._verdicts,
            inputs=tuple(map(tensor, self._tasks.inputs)),
            outputs=tuple(map(tensor, self._tasks.outputs)),
            views=self._views,
        )

    def _add_view(self, task: Task) -> None:
        """A task with no kernel passes on whatever wrote its inputs."""
        self._writers[task] = self._after(task.inputs)
        read = [buffer.name for buffer in task.inputs if not buffer.constant]
        behind = tuple({name: None for view in read for name in self._views.get(view, (view,))})
        for buffer in task.outputs:
            self._views[buffer.name] = behind

    def _after(self, buffers: Iterable[Buffer]) -> tuple[int, ...]:
        writers = self._writers
        return tuple({at: None for buffer in buffers if buffer.producer for at in writers[buffer.producer]})

    def _blocks(self, buffers: Iterable[Buffer]) -> list[Buffer]:
        homes = self._kernels.homes
        return [homes.get(root, root) for buffer in buffers if not (root := buffer.root).constant]

    def _outline(self, group: Group) -> Kernel:
        """What a kernel is whatever its sizes, and so with no tensors, time or memory yet."""
        inputs, main, choice, facts = group.inputs, group.main, group.main.choice, self._graph.facts
        nodes: list[str] = []
        fused, confidence = [], choice.confidence
        for task in group.tasks:
            fused.append(task.choice.op)
            if task.step and not task.inserted:
                nodes += map(name_of, task.step.nodes)
                if DOUBT[task.choice.confidence] > DOUBT[confidence]:
                    confidence = task.choice.confidence
        if main.step and not nodes:
            nodes = [main.step.name]
        varying = [f"{at}," for at, buffer in enumerate(inputs) if facts(buffer.value).static_shape is None]
        return Kernel(
            name=main.name,
            op=group.op,
            engine=Engine.UNKNOWN if choice.engine is Engine.REJECTED else choice.engine,
            nodes=tuple(nodes),
            source_nodes=tuple({source: None for node in nodes for source in self._origins(node)}),
            fused=tuple(fused),
            inserted=main.inserted,
            after=self._after(inputs),
            dynamic_input_index="".join(varying),
            support=support_class(None if main.inserted else main.kind, choice),
            reason=choice.reason,
            confidence=confidence,
        )

    def _node_verdicts(self) -> tuple[NodeVerdict, ...]:
        tasks = {task.step: task for task in self._tasks.tasks if not task.inserted}
        verdicts: list[NodeVerdict] = []
        for step in (*self._graph.steps, *self._graph.folded):
            verdicts += self._step_verdicts(step, tasks.get(step))
        return tuple(verdicts)

    def _step_verdicts(self, step: Step, task: Task | None) -> Iterator[NodeVerdict]:
        op, engine, confidence, support = step.kind, Engine.FREE, Confidence.INFERRED, None
        reason = step.free or "It cancels against the Cast that the compiler would add after it."
        dtype, format_ = self._graph.dtype(step.outputs[0]) if step.outputs else "unknown", "ND"
        if task:
            op, engine, _, _, reason, confidence, _, _ = task.choice
            support = support_class(step.kind, task.choice)
            for result in task.outputs[:1]:
                dtype, format_ = result.dtype, result.layout.shown(self._graph.facts(result.value).rank)
        if task in self._kernels.in_place:
            engine, confidence = Engine.FREE, Confidence.INFERRED
            reason = "Its pieces lie side by side in memory, so nothing is copied."
        if len(step.nodes) > 1:
            reason = f"It becomes part of one {op}. {reason}"
        for node in step.nodes:
            name = name_of(node)
            yield NodeVerdict(
                node=name,
                source_nodes=self._origins(name),
                onnx_op=node.op_type,
                op=op,
                engine=engine,
                support=support,
                reason=reason,
                confidence=confidence,
                dtype=dtype,
                format=format_,
                kernel=self._positions.get(task) if task else None,
            )
