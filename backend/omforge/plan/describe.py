"""The fifth stage: sizes, memory and time for one case, as the plain data that is shown."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from omforge.model.graphs import name_of
from omforge.plan.admission import support_class
from omforge.plan.cost import CostModel, Tensors
from omforge.plan.kernels import Group, Kernels
from omforge.plan.layouts import byte_count, padded_shape
from omforge.plan.memory import Lifetimes, block_bytes
from omforge.plan.sizes import Shapes
from omforge.plan.steps import Step, StepGraph
from omforge.plan.tasks import Buffer, Task, TaskGraph
from omforge.views.plan import (
    CasePlan,
    Confidence,
    Duration,
    Engine,
    Kernel,
    NodeVerdict,
    PlanTensor,
    SupportClass,
)

Origins = Callable[[str], tuple[str, ...]]

_STRENGTH = {confidence: rank for rank, confidence in enumerate(Confidence)}


class Hardware(NamedTuple):
    cost: CostModel
    memory_bytes: int | None
    tensor_padding: int
    reuses_memory: bool


def tensors_at(shapes: Shapes) -> Tensors:
    @cache
    def tensor(buffer: Buffer) -> PlanTensor:
        shape = shapes(buffer.value)
        format_ = buffer.layout.shown(None if shape is None else len(shape))
        if buffer.image and shape:
            shape, format_ = buffer.image.shape(shape), "NHWC" if buffer.image.static else "ND"
        padded = shape and padded_shape(shape, buffer.layout)
        nbytes = byte_count(padded, buffer.dtype)
        origin = name_of(buffer.value)
        return PlanTensor(buffer.name, origin, buffer.dtype, format_, shape, padded, nbytes, buffer.constant)

    return tensor


class _Outline(NamedTuple):
    """What a kernel is, whatever its sizes."""

    group: Group
    inputs: list[Buffer]
    nodes: tuple[str, ...]
    source_nodes: tuple[str, ...]
    fused: tuple[str, ...]
    after: tuple[int, ...]
    dynamic_inputs: str
    support: SupportClass | None
    confidence: Confidence


class Schedule:
    """The kernels in running order. Cases whose sizes are aligned alike share one."""

    def __init__(self, graph: StepGraph, tasks: TaskGraph, kernels: Kernels, origins: Origins) -> None:
        self._graph, self._tasks, self._kernels, self._origins = graph, tasks, kernels, origins
        self._positions = {task: at for at, group in enumerate(kernels.groups) for task in group.tasks}
        self._writers: dict[Task, tuple[int, ...]] = {}
        self._views: dict[str, tuple[str, ...]] = {}
        for task in tasks.tasks:
            own = self._positions.get(task)
            self._writers[task] = self._after(task.inputs) if own is None else (own,)
            if own is None:
                read = (buffer.name for buffer in task.inputs if not buffer.constant)
                behind = tuple(
                    dict.fromkeys(name for view in read for name in self._views.get(view, (view,)))
                )
                self._views.update((buffer.name, behind) for buffer in task.outputs)
        self._outlines = [self._outline(group) for group in kernels.groups]
        ports = [[*outline.inputs, *outline.group.tasks[-1].outputs] for outline in self._outlines]
        self._buffers = dict.fromkeys(
            buffer for buffers in (*ports, tasks.inputs, tasks.outputs) for buffer in buffers
        )
        self._lifetimes = Lifetimes(
            [self._blocks(buffers) for buffers in ports], self._blocks(tasks.inputs + tasks.outputs)
        )
        self._verdicts = self._node_verdicts()

    def case(
        self, label: str, shapes: Shapes, hardware: Hardware, counted: Callable[[int], None]
    ) -> CasePlan:
        tensor = tensors_at(shapes)

        def size(buffer: Buffer) -> int:
            return block_bytes(tensor(buffer).nbytes or 0, hardware.tensor_padding)

        memory = self._lifetimes.measure(size, hardware.reuses_memory)
        kernels = []
        for outline, live in zip(self._outlines, memory.live, strict=True):
            time = hardware.cost.time(outline.group, outline.inputs, tensor)
            kernels.append(_kernel(outline, tensor, time, live))
            counted(len(outline.nodes) * (not outline.group.main.inserted))
        times = [(k.time.low, k.time.point, k.time.high) for k in kernels if k.time] or [(0.0, 0.0, 0.0)]
        weights = sum(size(buffer) for buffer in self._buffers if buffer.constant)
        unsized = sum(tensor(buffer).nbytes is None for buffer in self._buffers)
        fits = hardware.memory_bytes and weights + memory.reserved <= hardware.memory_bytes
        return CasePlan(
            label=label,
            kernels=tuple(kernels),
            verdicts=self._verdicts,
            inputs=tuple(map(tensor, self._tasks.inputs)),
            outputs=tuple(map(tensor, self._tasks.outputs)),
            views=self._views,
            time=Duration(*(round(sum(column), 2) for column in zip(*times, strict=True))),
            weight_bytes=weights,
            peak_bytes=max(memory.live, default=0),
            memory_bytes=memory.reserved,
            fits=None if fits is None or (fits and unsized) else bool(fits),
            untimed_kernels=sum(kernel.time is None for kernel in kernels),
            unsized_tensors=unsized,
        )

    def _after(self, buffers: Iterable[Buffer]) -> tuple[int, ...]:
        writers = (self._writers[buffer.producer] for buffer in buffers if buffer.producer)
        return tuple(dict.fromkeys(position for positions in writers for position in positions))

    def _blocks(self, buffers: Iterable[Buffer]) -> list[Buffer]:
        roots = (buffer.root for buffer in buffers)
        return [self._kernels.homes.get(root, root) for root in roots if not root.constant]

    def _outline(self, group: Group) -> _Outline:
        inputs, main = group.inputs(), group.main
        steps = [task.step for task in group.tasks if task.step and not task.inserted]
        nodes = tuple(name_of(node) for step in steps for node in step.nodes)
        nodes = nodes or ((main.step.name,) if main.step else ())
        varying = [self._graph.facts(buffer.value).static_shape is None for buffer in inputs]
        return _Outline(
            group,
            inputs,
            nodes,
            tuple(dict.fromkeys(source for node in nodes for source in self._origins(node))),
            tuple(task.choice.op for task in group.tasks),
            self._after(inputs),
            "".join(f"{index}," for index, varies in enumerate(varying) if varies),
            support_class(None if main.inserted else main.step, main.choice),
            max(
                (task.choice.confidence for task in group.tasks if task is main or not task.inserted),
                key=_STRENGTH.__getitem__,
            ),
        )

    def _node_verdicts(self) -> tuple[NodeVerdict, ...]:
        tasks = {task.step: task for task in self._tasks.tasks if not task.inserted}
        steps = (*self._graph.steps, *self._graph.folded)
        return tuple(verdict for step in steps for verdict in self._step_verdicts(step, tasks.get(step)))

    def _step_verdicts(self, step: Step, task: Task | None) -> list[NodeVerdict]:
        op, engine, confidence, support = step.kind, Engine.FREE, Confidence.INFERRED, None
        reason = step.free or "It cancels against the Cast that the compiler would add after it."
        dtype, format_ = self._graph.dtype(step.outputs[0]) if step.outputs else "unknown", "ND"
        if task:
            op, engine, _, _, reason, confidence, *_ = task.choice
            support = support_class(step, task.choice)
            for result in task.outputs[:1]:
                dtype, format_ = result.dtype, result.layout.shown(self._graph.facts(result.value).rank)
        if task in self._kernels.in_place:
            engine, confidence = Engine.FREE, Confidence.INFERRED
            reason = "Its pieces lie side by side in memory, so nothing is copied."
        return [
            NodeVerdict(
                node=name_of(node),
                source_nodes=self._origins(name_of(node)),
                onnx_op=node.op_type,
                op=op,
                engine=engine,
                support=support,
                reason=reason if len(step.nodes) == 1 else f"It becomes part of one {op}. {reason}",
                confidence=confidence,
                dtype=dtype,
                format=format_,
                kernel=self._positions.get(task) if task else None,
            )
            for node in step.nodes
        ]


def _kernel(outline: _Outline, tensor: Tensors, time: Duration | None, live: int) -> Kernel:
    group, choice = outline.group, outline.group.main.choice
    inputs, outputs = tuple(map(tensor, outline.inputs)), tuple(map(tensor, group.tasks[-1].outputs))
    return Kernel(
        name=group.main.name,
        op=group.op,
        engine=Engine.UNKNOWN if choice.engine is Engine.REJECTED else choice.engine,
        nodes=outline.nodes,
        source_nodes=outline.source_nodes,
        fused=outline.fused,
        inserted=group.main.inserted,
        after=outline.after,
        inputs=inputs,
        outputs=outputs,
        inputs_shape=_shape_string(inputs),
        outputs_shape=_shape_string(outputs),
        dynamic_input_index=outline.dynamic_inputs,
        support=outline.support,
        reason=choice.reason,
        confidence=outline.confidence,
        time=time,
        live_bytes=live,
    )


def _shape_string(tensors: Iterable[PlanTensor]) -> str:
    """Each tensor's rank and then its sizes, as MindSpore Lite writes them. -2 is an unknown rank."""
    shapes = ((-2,) if tensor.padded_shape is None else tensor.padded_shape for tensor in tensors)
    return "".join([f"{-1 if size is None else size}," for shape in shapes for size in (len(shape), *shape)])
