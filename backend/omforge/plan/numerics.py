"""The types in which the chip is predicted to compute and store, for emulating it."""

from collections.abc import Mapping

import onnx_ir as ir
from msgspec import Struct

from omforge.model.graphs import name_of
from omforge.plan.kernels import Kernels
from omforge.plan.layouts import bit_width, dtypes_by_name
from omforge.plan.precision import FLOATS, Typed
from omforge.plan.steps import Step, StepGraph
from omforge.plan.tasks import TaskGraph
from omforge.views.plan import Engine


class Numerics(Struct, frozen=True, kw_only=True):
    """By the prepared model's node and tensor names. Views and folded nodes are not in `compute` or `reads`.

    `stored` is a tensor's type as its producer writes it, and only `boundaries` are ever written to memory.
    `weights` has the narrowest form of each constant. Overflow `saturates`, or else gives infinity.
    """

    ops: dict[str, str]
    compute: dict[str, ir.DataType]
    reads: dict[str, tuple[ir.DataType | None, ...]]
    stored: dict[str, ir.DataType]
    weights: dict[str, ir.DataType]
    returned: dict[str, ir.DataType]
    boundaries: frozenset[str]
    float32_on_core: frozenset[str]
    float32_anywhere: frozenset[str]
    saturates: bool
    clips_weights: bool


def gather_numerics(
    graph: StepGraph,
    typed: Mapping[Step, Typed],
    tasks: TaskGraph,
    kernels: Kernels,
    in_float32: Mapping[Step, Engine],
    saturates: bool,
    clips_weights: bool,
) -> Numerics:
    stored = {name_of(value): buffer.dtype for value, buffer in tasks.written.items()}
    ops, compute, reads = {}, {}, {}
    weights: dict[str, str] = {}
    for step, (choice, wanted, _) in typed.items():
        ports = dict(zip(step.inputs, wanted, strict=True))
        for node in step.nodes:
            name = name_of(node)
            ops[name] = choice.op
            if choice.engine is Engine.FREE:
                continue
            compute[name] = choice.working
            # What a fused pattern keeps to itself is in its working type.
            inner = {
                value: choice.working if graph.dtype(value) in FLOATS else graph.dtype(value)
                for value in (*node.inputs, *node.outputs)
                if value and value not in ports and value not in step.outputs
            }
            stored |= {name_of(value): inner[value] for value in node.outputs if value in inner}
            read = [
                (inner.get(value) or ports[value] or stored.get(name_of(value), graph.dtype(value)))
                if value
                else None
                for value in node.inputs
            ]
            reads[name] = tuple(dtypes_by_name().get(dtype or "") for dtype in read)
            for value, dtype in zip(node.inputs, read, strict=True):
                if value and dtype and value in graph.constants:
                    held = (dtype, weights.get(name_of(value), dtype))
                    weights[name_of(value)] = min(held, key=lambda name: bit_width(name) or 0)
    hidden = {
        buffer.value
        for group in kernels.groups
        for task in group.tasks[:-1]
        for buffer in task.outputs
        if not task.inserted
    }
    written = {buffer.value for group in kernels.groups for buffer in group.tasks[-1].outputs}

    def nodes_on(*engines: Engine) -> frozenset[str]:
        return frozenset(
            name_of(node) for step, at in in_float32.items() if at in engines for node in step.nodes
        )

    return Numerics(
        ops=ops,
        compute=_known(compute),
        reads=reads,
        stored=_known(stored),
        weights=_known(weights),
        returned=_known({name_of(v): b.dtype for v, b in zip(graph.outputs, tasks.outputs, strict=True)}),
        boundaries=frozenset(map(name_of, (tasks.written.keys() - hidden) | written)),
        float32_on_core=nodes_on(Engine.AICORE, Engine.FREE),
        float32_anywhere=nodes_on(Engine.AICORE, Engine.FREE, Engine.AICPU),
        saturates=saturates,
        clips_weights=clips_weights,
    )


def _known(dtypes: Mapping[str, str]) -> dict[str, ir.DataType]:
    named = dtypes_by_name()
    return {name: named[dtype] for name, dtype in dtypes.items() if dtype in named}
