"""The types in which the chip is predicted to compute and store, for emulating it.

They depend on no layout and no kernel, so a trial set of nodes in fp32 needs only the precision stage.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import starmap
from typing import NamedTuple

import onnx_ir as ir
from msgspec import Struct, field

from omforge.model.graphs import name_of
from omforge.plan.compiler import Compiler
from omforge.plan.edges import Edge, fed_types
from omforge.plan.layouts import dtypes_by_name
from omforge.plan.precision import FLOATS, Case, dtype_read, is_view
from omforge.plan.steps import Step
from omforge.views.plan import Engine


class NodeTypes(Struct, frozen=True, cache_hash=True):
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


# Where a node's port gets its type: a place among its step's inputs and outputs or, for a tensor that a
# fused pattern keeps to itself, the model's own type. For each node, its inputs and then its outputs.
_Ports = tuple[int | str | None, ...]
_Wiring = tuple[tuple[_Ports, _Ports], ...]
_Dtypes = tuple[str | None, ...]


class _Outcome(NamedTuple):
    """`reads` and `writes` are the kernel's, and `stored` is what its results hold."""

    reads: _Dtypes
    writes: tuple[str, ...]
    stored: tuple[str, ...]
    nodes: tuple[NodeTypes, ...]


class _Form(Struct, eq=False):
    """What like steps share. `outcomes` go by whether one is kept, and how its inputs arrive."""

    case: Case
    wiring: _Wiring
    outcomes: dict[tuple[bool, _Dtypes, _Dtypes], _Outcome] = field(default_factory=dict)


class Retyper:
    """Goes from one trial set to the next, and visits only the steps that the difference reaches."""

    def __init__(self, compiler: Compiler, inputs: Mapping[ir.Value, Edge], outputs: Sequence[Edge]) -> None:
        self._precision, self._graph, self._outputs = compiler.precision, compiler.graph, outputs
        self._fed = fed_types(inputs)
        # The two differ only for a loop body's inputs, which their first reader types, and views of those.
        self._written, self._stored = dict(self._fed), dict(self._fed)
        self._body_inputs: dict[int, list[tuple[int, ir.Value]]] = {}
        self._names = [tuple(map(name_of, step.nodes)) for step in self._graph.steps]
        self._positions = {name: at for at, names in enumerate(self._names) for name in names}
        self._forms: list[_Form] = []
        self._nodes: dict[str, NodeTypes] = {}
        self._keep: frozenset[str] = frozenset()
        forms = cache(_Form)
        for at, (step, offer) in enumerate(compiler.offers().items()):
            self._forms.append(forms(self._precision.case(step, offer), self._wiring(step)))
            for port, value in enumerate(step.inputs):
                if value and value not in self._stored and value not in self._graph.constants:
                    self._stored[value] = self._graph.dtype(value)
                    self._body_inputs.setdefault(at, []).append((port, value))
            self._retype(at)

    def numerics(self, keep: Collection[str]) -> Numerics:
        before, self._keep = self._keep, frozenset(keep)
        positions, readers = self._positions, self._graph.readers
        reached = {positions[name] for name in before ^ self._keep if name in positions}
        pending = sorted(reached)
        while pending:
            for value in self._retype(heappop(pending)):
                for reader in readers.get(value, ()):
                    if (at := positions[reader.name]) not in reached:
                        reached.add(at)
                        heappush(pending, at)
        returned = {
            value: dtype_read(self._stored.get(value) or self._graph.dtype(value), edge.dtype)
            for value, edge in zip(self._graph.outputs, self._outputs, strict=True)
        }
        return Numerics(dict(self._nodes), _by_name(self._fed.items()), _by_name(returned.items()))

    def engines_in_float32(self) -> dict[str, Engine]:
        engines = {form: self._precision.float32_engine(form.case) for form in set(self._forms)}
        return {name: engines[self._forms[at]] for name, at in self._positions.items()}

    def _retype(self, at: int) -> list[ir.Value]:
        """Returns the tensors whose type may have changed."""
        step, written, stored, changed = self._graph.steps[at], self._written, self._stored, []
        for port, value in self._body_inputs.get(at, ()):
            stored[value] = dtype_read(self._graph.dtype(value), self._outcome(at, step).reads[port])
            changed.append(value)
        outcome = self._outcome(at, step)
        for value, writes, holds in zip(step.outputs, outcome.writes, outcome.stored, strict=True):
            if written.get(value) != writes or stored[value] != holds:
                written[value], stored[value] = writes, holds
                changed.append(value)
        self._nodes.update(zip(self._names[at], outcome.nodes, strict=True))
        return changed

    def _outcome(self, at: int, step: Step) -> _Outcome:
        form, kept = self._forms[at], not self._keep.isdisjoint(self._names[at])
        key = kept, tuple(map(self._written.get, step.inputs)), tuple(map(self._stored.get, step.inputs))
        if (outcome := form.outcomes.get(key)) is None:
            outcome = form.outcomes[key] = self._work_out(form, *key)
        return outcome

    def _work_out(self, form: _Form, kept: bool, written: _Dtypes, stored: _Dtypes) -> _Outcome:
        case = form.case._replace(kept=kept or form.case.kept, held=written)
        choice, wanted, writes = typed = self._precision.typed(case)
        held = [dtype or own for dtype, own in zip(stored, case.inputs, strict=True)]
        results = (held[0], *writes[1:]) if is_view(case.kind, typed) and held[0] else writes
        ports = [*(asked or dtype for asked, dtype in zip(wanted, held, strict=True)), *results]

        def dtype_at(port: int | str | None) -> ir.DataType | None:
            dtype = ports[port] if isinstance(port, int) else choice.working if port in FLOATS else port
            return dtypes_by_name().get(dtype or "")

        def node_types(inputs: _Ports, outputs: _Ports) -> NodeTypes:
            made = tuple(map(dtype_at, outputs))
            if choice.engine is Engine.FREE:
                return NodeTypes(writes=made)
            return NodeTypes(dtypes_by_name().get(choice.working), tuple(map(dtype_at, inputs)), made)

        return _Outcome(wanted, writes, results, tuple(starmap(node_types, form.wiring)))

    def _wiring(self, step: Step) -> _Wiring:
        places = {value: at for at, value in enumerate((*step.inputs, *step.outputs))}

        def port(value: ir.Value | None) -> int | str | None:
            return None if value is None else places[value] if value in places else self._graph.dtype(value)

        return tuple([(tuple(map(port, node.inputs)), tuple(map(port, node.outputs))) for node in step.nodes])


def _by_name(dtypes: Iterable[tuple[ir.Value | None, str]]) -> dict[str, ir.DataType]:
    named = dtypes_by_name()
    return {name_of(value): named[dtype] for value, dtype in dtypes if value and dtype in named}
