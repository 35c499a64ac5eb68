"""The types in which the chip is predicted to compute and store, for emulating it.

They depend on no layout and no kernel, so a trial set of nodes in fp32 needs only the precision stage.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

import onnx_ir as ir
from msgspec import Struct

from omforge.model.graphs import name_of
from omforge.plan.compiler import Compiler
from omforge.plan.edges import Edge, fed_types
from omforge.plan.layouts import dtypes_by_name
from omforge.plan.precision import FLOATS, Typed, Written, dtype_read, is_view
from omforge.plan.steps import Step
from omforge.views.plan import Engine


class NodeTypes(NamedTuple):
    """By input and by output. A node with no kernel has no `compute` and no `reads`."""

    compute: ir.DataType | None = None
    reads: tuple[ir.DataType | None, ...] = ()
    writes: tuple[ir.DataType | None, ...] = ()


class Numerics(Struct, frozen=True):
    """By the prepared model's names. Nodes that the compiler folds are not in `nodes`."""

    nodes: dict[str, NodeTypes]
    fed: dict[str, ir.DataType]
    returned: dict[str, ir.DataType]

    def of(self, node: str) -> NodeTypes:
        return self.nodes.get(node, FOLDED)


FOLDED = NodeTypes()


class Retyper:
    """Goes from one trial set to the next, and visits only the steps that the difference reaches."""

    def __init__(self, compiler: Compiler, inputs: Mapping[ir.Value, Edge], outputs: Sequence[Edge]) -> None:
        self._compiler, self._graph, self._outputs = compiler, compiler.graph, outputs
        self._positions = {step: at for at, step in enumerate(self._graph.steps)}
        self._steps = {name_of(node): step for step in self._graph.steps for node in step.nodes}
        self._fed = fed_types(inputs)
        # The two differ only for a loop body's inputs, which their first reader types, and views of those.
        self._written, self._stored = dict(self._fed), dict(self._fed)
        self._first_readers: dict[ir.Value, tuple[Step, int]] = {}
        self._nodes: dict[str, NodeTypes] = {}
        self._keep: frozenset[str] = frozenset()
        for step in self._graph.steps:
            self._retype(step)

    def numerics(self, keep: Collection[str]) -> Numerics:
        before, self._keep = self._keep, frozenset(keep)
        reached = {self._steps[name] for name in before ^ self._keep if name in self._steps}
        pending = sorted(map(self._positions.__getitem__, reached))
        while pending:
            for value in self._retype(self._graph.steps[heappop(pending)]):
                for reader in self._graph.readers.get(value, ()):
                    if reader not in reached:
                        reached.add(reader)
                        heappush(pending, self._positions[reader])
        edges = zip(self._graph.outputs, self._outputs, strict=True)
        returned: Written = {value: dtype_read(self._held(value), edge.dtype) for value, edge in edges}
        return Numerics(dict(self._nodes), _by_name(self._fed), _by_name(returned))

    def _retype(self, step: Step) -> list[ir.Value]:
        """Returns the tensors whose type has changed."""
        typed = self._compiler.typed(step, self._written, self._keep)
        changed, stored = self._type_body_inputs(step, typed), typed.writes
        if is_view(step, typed) and step.inputs[0]:
            stored = (self._held(step.inputs[0]), *stored[1:])
        for value, written, held in zip(step.outputs, typed.writes, stored, strict=True):
            if self._written.get(value) != written or self._stored[value] != held:
                self._written[value], self._stored[value] = written, held
                changed.append(value)
        self._nodes.update(self._node_types(step, typed))
        return changed

    def _type_body_inputs(self, step: Step, typed: Typed) -> list[ir.Value]:
        changed = []
        for port, value in enumerate(step.inputs):
            if value is None or value in self._written or value in self._graph.constants:
                continue
            if self._first_readers.setdefault(value, (step, port)) == (step, port):
                self._stored[value] = dtype_read(self._graph.dtype(value), typed.reads[port])
                changed.append(value)
        return changed

    def _node_types(self, step: Step, typed: Typed) -> Iterator[tuple[str, NodeTypes]]:
        working, runs = typed.choice.working, typed.choice.engine is not Engine.FREE
        ports = {
            value: wanted or self._held(value)
            for value, wanted in zip(step.inputs, typed.reads, strict=True)
            if value and runs
        }
        ports.update({value: self._stored[value] for value in step.outputs})

        def dtype_at(value: ir.Value | None) -> str | None:
            if value is None:
                return None
            if value in ports:
                return ports[value]
            # What a fused pattern keeps to itself is in its working type.
            return working if (own := self._graph.dtype(value)) in FLOATS else own

        for node in step.nodes:
            reads, writes = (
                tuple(map(dtype_at, node.inputs if runs else ())),
                tuple(map(dtype_at, node.outputs)),
            )
            yield name_of(node), _shared(working if runs else None, reads, writes)

    def _held(self, value: ir.Value) -> str:
        return self._stored.get(value) or self._graph.dtype(value)


@lru_cache(maxsize=4096)
def _shared(compute: str | None, reads: tuple[str | None, ...], writes: tuple[str | None, ...]) -> NodeTypes:
    """Few differ, so most nodes hold the same objects."""

    def known(dtype: str | None) -> ir.DataType | None:
        return dtypes_by_name().get(dtype or "")

    return NodeTypes(known(compute), tuple(map(known, reads)), tuple(map(known, writes)))


def _by_name(dtypes: Written) -> dict[str, ir.DataType]:
    named = dtypes_by_name()
    return {name_of(value): named[dtype] for value, dtype in dtypes.items() if value and dtype in named}
