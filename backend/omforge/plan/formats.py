"""The third stage: each operator's layouts, chosen from its rows and spread from the heavy operators."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial

import onnx_ir as ir

from omforge.chips.registry import FRACTAL_NZ, FRACTAL_Z, FRACTAL_Z_3D, NC1HWC0, ND, NDC1HWC0
from omforge.chips.socs import Chip
from omforge.model.graphs import attribute
from omforge.plan.admission import Admission, Ports, row_ports
from omforge.plan.layouts import FRACTAL_Z_C04, NC1HWC0_C04, PLAIN, Layout, is_blocked, layout_of
from omforge.plan.precision import CUBE_KINDS, F32, Typed
from omforge.plan.sizes import Shapes
from omforge.plan.steps import Step, StepGraph

_SPREADING = (NC1HWC0, NDC1HWC0, FRACTAL_NZ)
# Real compiles show these in a blocked layout only where their input arrives in it.
_FOLLOWERS = ("Softmax", "LogSoftmax")


class Formats:
    """`seeds` are tensors that stand in NC1HWC0 at the edge of the graph, and spread it from there."""

    def __init__(
        self,
        graph: StepGraph,
        typed: Mapping[Step, Typed],
        shapes: Shapes,
        chip: Chip,
        small_channel: bool,
        seeds: Collection[ir.Value] = (),
    ) -> None:
        self._graph, self._typed, self._shapes = graph, typed, shapes
        self._small_channel = small_channel
        self._layout_of = cache(partial(layout_of, chip))
        self._admission = Admission(graph, shapes)
        self._ports: dict[Step, Ports] = {}
        self._asked: dict[str, dict[Step, Ports | None]] = defaultdict(dict)
        heavy = [step for step in graph.steps if (entry := typed[step].choice.entry) and entry.heavy]
        self._ports.update((step, _first_row(step, typed[step], blocked=True)) for step in heavy)
        for step in heavy:
            if not (typed[step].choice.working == F32 == typed[step].choice.result and chip.float32_cube):
                self._spread(deque(self._neighbours(step)))
        for value in seeds:
            around = [*graph.readers.get(value, ()), *filter(None, [graph.producers.get(value)])]
            self._spread(deque((step, value, NC1HWC0) for step in around))

    def layouts(self, step: Step) -> tuple[list[Layout], list[Layout]]:
        """Those of the inputs and of the outputs."""
        typed = self._typed[step]
        ports = self._ports.get(step) or _first_row(step, typed, blocked=False)
        if ports.output == ND and ports.inputs.count(ND) == len(ports.inputs):
            return [PLAIN] * len(step.inputs), [PLAIN] * len(step.outputs)
        read = zip(step.inputs, ports.inputs, typed.reads, strict=True)
        inputs = [self._layout(step, value, format_, dtype) for value, format_, dtype in read]
        if self._has_few_channels(step) and inputs[0].format == NC1HWC0:
            inputs[:2] = Layout(NC1HWC0_C04, 4), inputs[1]._replace(format=FRACTAL_Z_C04)
        written = zip(step.outputs, typed.writes, strict=True)
        return inputs, [self._layout(step, value, ports.output, dtype) for value, dtype in written]

    def _layout(self, step: Step, value: ir.Value | None, format_: str, dtype: str | None) -> Layout:
        if format_ == ND:
            return PLAIN
        shape = self._shapes(value) if value else ()
        groups = attribute(step.node, "group", 1) if format_ in (FRACTAL_Z, FRACTAL_Z_3D) else 1
        rank = None if shape is None else len(shape)
        return self._layout_of(format_, rank, dtype or "", step.kind in CUBE_KINDS, max(groups, 1))

    def _has_few_channels(self, step: Step) -> bool:
        if not self._small_channel or step.kind != "Conv" or attribute(step.node, "group", 1) != 1:
            return False
        filters = (step.inputs[1] and self._shapes(step.inputs[1])) or ()
        return (
            len(filters) == 4 and (filters[1] or 5) <= 4 and filters[2:] != (1, 1) and not self._graph.dynamic
        )

    def _neighbours(self, step: Step) -> Iterator[tuple[Step, ir.Value, str]]:
        ports, graph = self._ports[step], self._graph
        for value, format_ in zip(step.inputs, ports.inputs, strict=True):
            if format_ in _SPREADING and value and (producer := graph.producers.get(value)):
                yield producer, value, format_
        if ports.output in _SPREADING:
            for value in step.outputs:
                for reader in graph.readers.get(value, ()):
                    yield reader, value, ports.output

    def _spread(self, pending: deque[tuple[Step, ir.Value, str]]) -> None:
        while pending:
            step, value, format_ = pending.popleft()
            backwards = self._graph.producers.get(value) is step
            if step in self._ports or (backwards and step.kind in _FOLLOWERS):
                continue
            if step not in (asked := self._asked[format_]):
                asked[step] = self._admission.ports(step, self._typed[step].choice, format_)
            ports = asked[step]
            if ports and format_ == (ports.output if backwards else ports.inputs[step.inputs.index(value)]):
                self._ports[step] = ports
                pending.extend(self._neighbours(step))


def _first_row(step: Step, typed: Typed, blocked: bool) -> Ports:
    row = typed.choice.signature
    if row is None or not row.layouts:
        return Ports((ND,) * len(step.inputs), ND)
    for layouts in row.layouts:
        if is_blocked(layouts.inputs[0]) if blocked else layouts.inputs[0] == ND:
            return row_ports(step, layouts)
    return row_ports(step, row.layouts[0])
