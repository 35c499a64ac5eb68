"""The time of a few nodes by themselves, to weigh one way of writing them against another."""

from collections.abc import Collection, Sequence

import onnx_ir as ir

from omforge.chips.tables import DeviceTables
from omforge.model.analysis import dims
from omforge.model.analysis.operands import Lookup
from omforge.model.graphs import given_inputs
from omforge.model.record import RewriteRecord
from omforge.plan.compiler import Compiler
from omforge.plan.cost import CostModel
from omforge.plan.describe import kernel_times
from omforge.plan.edges import IMAGE, Edge
from omforge.plan.layouts import PLAIN
from omforge.plan.planner import tables_for
from omforge.plan.policy import Policy
from omforge.plan.precision import F16, F32
from omforge.plan.steps import StepGraph
from omforge.settings.options import Settings
from omforge.settings.precision_modes import FP16
from omforge.views.plan import Sizes


def fragment_time(
    nodes: Sequence[ir.Node],
    facts: Lookup,
    settings: Settings,
    *,
    outputs: Collection[ir.Value] = (),
    blocked: Collection[ir.Value] = (),
    tables: DeviceTables | None = None,
) -> float | None:
    """In microseconds, or None if a size or a kernel is unknown. `nodes` are in dependency order.

    Results that no node reads leave the fragment, as do `outputs`. Tensors come and go with no Cast, and in a
    plain layout unless they are `blocked`.
    """
    tables = tables or tables_for(settings)[0]
    policy = Policy(settings, tables.chip, RewriteRecord(()))
    read = dict.fromkeys(value for node in nodes for value in given_inputs(node))
    made = dict.fromkeys(value for node in nodes for value in node.outputs)
    graph = StepGraph(nodes, [value for value in made if value not in read or value in outputs], facts, False)

    def edge(value: ir.Value, dtype: str | None = None) -> Edge:
        return Edge(dtype, IMAGE if value in blocked and facts(value).rank == 4 else PLAIN)

    def shapes(value: ir.Value) -> Sizes | None:
        """A size with bounds is taken at its largest."""
        if (shape := facts(value).shape) is None:
            return None
        return tuple(size if size < dims.MAX_SIZE else None for size in map(dims.high, shape))

    inputs = {
        value: edge(value, F16 if policy.mode == FP16 and graph.dtype(value) == F32 else None)
        for value in read
        if value not in made and value not in graph.constants
    }
    compiler = Compiler(graph, tables, policy, {})
    tasks = compiler.tasks(compiler.types(inputs), shapes, inputs, [edge(value) for value in graph.outputs])
    times = kernel_times(compiler.kernels(tasks, shapes), shapes, CostModel(tables.chip, settings.aicore_num))
    return sum(time.point for time in times if time) if all(times) else None
