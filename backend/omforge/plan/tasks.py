"""The graph that runs: every step, with a Cast or a TransData wherever the two ends of an edge disagree."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import onnx_ir as ir
from msgspec import Struct, field

from omforge.chips.socs import Chip
from omforge.model.graphs import UniqueNames, name_of, use_count
from omforge.plan.edges import IMAGE, Edge
from omforge.plan.formats import Formats
from omforge.plan.layouts import NC1HWC0_C04, PLAIN, Image, Layout, bit_width, block_length
from omforge.plan.precision import F32, FLOATS, Choice, Typed, dtype_read, is_view
from omforge.plan.steps import Step, StepGraph
from omforge.views.plan import Confidence, Engine


class Buffer(Struct, eq=False):
    """One form of the tensor named `origin`. A view has a `base`, whose memory it shares."""

    name: str
    origin: str
    value: ir.Value
    dtype: str
    layout: Layout
    constant: bool = False
    producer: "Task | None" = None
    base: "Buffer | None" = None
    image: Image | None = None
    returned: bool = False
    readers: "list[Task]" = field(default_factory=list)

    @property
    def root(self) -> "Buffer":
        return self.base or self


class Task(Struct, eq=False):
    """An `inserted` task is a conversion, and its `step` the one for which it was first needed."""

    name: str
    kind: str
    choice: Choice
    step: Step | None
    inputs: list[Buffer]
    outputs: list[Buffer]
    inserted: bool = False


class TaskGraph:
    """Its tasks and buffers are linked only for as long as it lives."""

    def __init__(self, graph: StepGraph, chip: Chip, cast: Callable[[str, str], Choice]) -> None:
        self._graph, self._chip, self._cast = graph, chip, cast
        self.tasks: list[Task] = []
        self.inputs: list[Buffer] = []
        self.outputs: list[Buffer] = []
        self.written: dict[ir.Value, Buffer] = {}
        self._buffers: list[Buffer] = []
        self._forms: dict[tuple[str, Layout], dict[ir.Value, Buffer]] = defaultdict(dict)
        self._loose: dict[ir.Value, Layout] = {}
        self._task_names = UniqueNames(step.name for step in graph.steps)
        self._buffer_names = UniqueNames()

    def __del__(self) -> None:
        """They refer to each other, so they would otherwise wait for the cycle collector."""
        for buffer in self._buffers:
            buffer.producer = None
            buffer.readers.clear()

    def build(
        self,
        steps: Iterable[Step],
        typed: Mapping[Step, Typed],
        formats: Formats,
        inputs: Mapping[ir.Value, Edge],
        outputs: Sequence[Edge],
    ) -> None:
        for value, edge in inputs.items():
            self._feed(value, edge, formats)
        for step in steps:
            self._run(step, typed[step], formats)
        for value, edge in zip(self._graph.outputs, outputs, strict=True):
            self.outputs.append(
                self._obtain(value, edge.dtype, edge.layout, self._graph.producers.get(value))
            )
            self.outputs[-1].returned = True
        self._link()

    def _feed(self, value: ir.Value, edge: Edge, formats: Formats) -> None:
        if edge.dtype is None:
            self._loose[value] = edge.layout
        elif edge.aipp is None:
            self.written[value] = self._buffer(value, edge.dtype, edge.layout)
            self.inputs.append(self.written[value])
        else:
            name = name_of(value)
            image = Buffer(self._buffer_names.claim(name), name, value, "uint8", PLAIN, image=edge.aipp)
            self._buffers.append(image)
            reader = next(iter(self._graph.readers.get(value, ())), None)
            wanted = formats.layouts(reader)[0][0] if reader else IMAGE
            layout = wanted if wanted.format == NC1HWC0_C04 else IMAGE
            reason = "AIPP turns the image into the model's input."
            choice = Choice("Aipp", Engine.AICORE, edge.dtype, edge.dtype, reason, Confidence.INFERRED)
            self.written[value] = self._insert(choice, image, edge.dtype, layout, reader)
            self.inputs.append(image)

    def _run(self, step: Step, typed: Typed, formats: Formats) -> None:
        reading, writing = formats.layouts(step)
        shares = is_view(step.kind, typed)
        if shares and step.kind not in ("Reshape", "Squeeze", "Unsqueeze") and step.inputs[0] in self.written:
            reading[0] = writing[0] = self.written[step.inputs[0]].layout
        inputs = [
            self._obtain(value, dtype, layout, step)
            for value, dtype, layout in zip(step.inputs, typed.reads, reading, strict=True)
            if value is not None
        ]
        task = Task(step.name, step.kind, typed.choice, step, inputs, [])
        for value, dtype, layout in zip(step.outputs, typed.writes, writing, strict=True):
            buffer = self.written[value] = self._buffer(value, dtype, layout)
            buffer.producer = task
            if not task.outputs or use_count(value) or value in self._graph.returned:
                task.outputs.append(buffer)
        if shares and inputs:
            view = task.outputs[0]
            view.base, view.dtype = inputs[0].root, inputs[0].dtype
        self.tasks.append(task)

    def _buffer(self, value: ir.Value, dtype: str, layout: Layout) -> Buffer:
        name = origin = name_of(value)
        if name in self._buffer_names:
            name = f"{name} ({dtype} {layout.shown(self._graph.facts(value).rank)})"
        buffer = Buffer(self._buffer_names.claim(name), origin, value, dtype, layout)
        self._buffers.append(buffer)
        self._forms[dtype, layout][value] = buffer
        return buffer

    def _obtain(self, value: ir.Value, dtype: str | None, layout: Layout, step: Step | None) -> Buffer:
        """The tensor in this form. Each form is made once, and a constant's at compile time."""
        source = self.written.get(value)
        dtype = dtype_read(source.dtype if source else self._graph.dtype(value), dtype)
        if ready := self._forms[dtype, layout].get(value):
            return ready
        if source is None:
            if value in self._graph.constants or self._graph.facts(value).tensor is not None:
                constant = self._buffer(value, dtype, layout)
                constant.constant = True
                return constant
            # This is a fragment's input or a loop body's, which no task writes.
            source = self.written[value] = self._buffer(value, dtype, self._loose.get(value, PLAIN))
        if (narrow := _before_widening(source)) and narrow.dtype == dtype:
            return self._obtain(narrow.value, dtype, layout, step)
        for form in self._route(source, dtype, layout):
            source = self._forms[form].get(value) or self._convert(source, *form, step)
        return source

    def _route(self, source: Buffer, dtype: str, layout: Layout) -> list[tuple[str, Layout]]:
        """The forms on the way. TransData moves the narrower type, unless the block length would change."""
        path = [source.layout, layout]
        if source.layout == layout:
            path = [layout]
        elif PLAIN not in path:
            path.insert(1, PLAIN)
        if layout.groups > 1:
            path.insert(-1, layout._replace(groups=1))
        if dtype == source.dtype:
            return [(dtype, stop) for stop in path[1:]]
        # A blocked tensor keeps its layout through a Cast only if both types are blocked alike.
        lengths = {0, *{block_length(dtype, self._chip)} & {block_length(source.dtype, self._chip)}}
        if not any(stop.c0 in lengths for stop in path):
            path = [source.layout, PLAIN, layout]
        places = [index for index, stop in enumerate(path) if stop.c0 in lengths]
        widens = (bit_width(dtype) or 0) > (bit_width(source.dtype) or 0)
        place = places[-1] if widens else places[0]
        return [(source.dtype, stop) for stop in path[1 : place + 1]] + [
            (dtype, stop) for stop in path[place:]
        ]

    def _convert(self, source: Buffer, dtype: str, layout: Layout, step: Step | None) -> Buffer:
        if dtype != source.dtype:
            choice = self._cast(source.dtype, dtype)
            if choice.engine is Engine.AICORE:
                choice = choice._replace(reason=f"The tensor is {source.dtype}, and is needed as {dtype}.")
        else:
            rank = self._graph.facts(source.value).rank
            reason = f"The tensor is in {source.layout.shown(rank)}, and is needed in {layout.shown(rank)}."
            op = "TransData" if layout.c0 or source.layout.c0 else "Transpose"
            choice = Choice(op, Engine.AICORE, dtype, dtype, reason, Confidence.INFERRED)
        return self._insert(choice, source, dtype, layout, step)

    def _insert(
        self, choice: Choice, source: Buffer, dtype: str, layout: Layout, step: Step | None
    ) -> Buffer:
        result = self._buffer(source.value, dtype, layout)
        name = self._task_names.claim(f"{choice.op} of {source.origin}")
        result.producer = Task(name, choice.op, choice, step, [source], [result], inserted=True)
        self.tasks.append(result.producer)
        return result

    def _link(self) -> None:
        """Fill in the readers, and drop the casts that were cancelled."""
        kept = []
        for task in reversed(self.tasks):
            if task.kind == "Cast" and not task.outputs[0].readers and not task.outputs[0].returned:
                continue
            kept.append(task)
            for buffer in dict.fromkeys(task.inputs):
                buffer.readers.append(task)
        self.tasks = kept[::-1]


def _before_widening(buffer: Buffer) -> Buffer | None:
    """What a Cast of the model's own widened to float32, so that a Cast back would undo it."""
    task = buffer.producer
    if task and task.kind == "Cast" and buffer.dtype == F32 and task.inputs[0].dtype in FLOATS:
        return None if buffer.base else task.inputs[0]
    return None
