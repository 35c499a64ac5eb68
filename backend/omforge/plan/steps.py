"""A model as the compiler first sees it: one step for each node, and which tensors are known beforehand."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import onnx_ir as ir
from msgspec import Struct

from omforge.model.analysis.facts import TRACKED_ELEMENTS
from omforge.model.analysis.operands import Lookup
from omforge.model.analysis.operators import RANDOM, schema_of
from omforge.model.graphs import name_of, subgraphs
from omforge.model.summary import dtype_name
from omforge.plan.memo import memo

VIEWS = frozenset(("Dropout", "Identity", "Reshape", "Squeeze", "Unsqueeze"))


class Step(Struct, eq=False):
    """One operator. Once others are fused into it, `nodes` has them all and `kind` says what it now is.

    A step with a `free` reason needs no kernel. `transposed` are the inputs that a MatMul reads so.
    """

    node: ir.Node
    name: str
    kind: str
    nodes: list[ir.Node]
    inputs: list[ir.Value | None]
    outputs: list[ir.Value]
    free: str = ""
    transposed: tuple[int, ...] = ()

    @property
    def is_view(self) -> bool:
        return self.kind in VIEWS

    def make_view(self, kind: str) -> None:
        self.kind, self.free = kind, "It only gives its input another shape or name."


class StepGraph:
    """`dynamic` graphs are compiled for a range of shapes, and the others for each shape by itself.

    No kernel computes the `constants`. Those `from_host` are sizes that are not known until the model runs.
    """

    def __init__(
        self, nodes: Iterable[ir.Node], outputs: Sequence[ir.Value], facts: Lookup, dynamic: bool
    ) -> None:
        self.facts, self.dynamic, self.outputs = facts, dynamic, list(outputs)
        self.dtype: Callable[[ir.Value], str] = memo(lambda value: dtype_name(facts(value).dtype))
        self.constants: set[ir.Value] = set()
        self.from_host: set[ir.Value] = set()
        self.steps: list[Step] = []
        self.folded: list[Step] = []
        self.producers: dict[ir.Value, Step] = {}
        self.readers: dict[ir.Value, list[Step]] = defaultdict(list)
        self.returned = set(outputs)
        self._add_all(nodes)

    def is_constant(self, value: ir.Value | None) -> bool:
        return value is None or value in self.constants

    def sole_reader(self, value: ir.Value, *kinds: str) -> Step | None:
        readers = self.readers.get(value, ())
        if len(readers) != 1 or value in self.returned or readers[0].kind not in kinds:
            return None
        return readers[0]

    def _add_all(self, nodes: Iterable[ir.Node]) -> None:
        """What is inside a node comes before it."""
        for node in nodes:
            results: list[ir.Value] = []
            for body in subgraphs(node):
                self._add_all(body)
                results.extend(body.outputs)
            self._add(node, results)

    def _add(self, node: ir.Node, results: list[ir.Value]) -> None:
        kind = node.op_type if node.domain in ("", "npu") else f"{node.domain}::{node.op_type}"
        step = Step(node, name_of(node), kind, [node], [*node.inputs, *results], list(node.outputs))
        read = [value for value in dict.fromkeys(step.inputs) if value is not None]
        for value in read:
            if self.facts(value).tensor is not None:
                self.constants.add(value)
        if not results and (reason := self._folding(node, read)):
            step.free = reason
            self.constants.update(step.outputs)
            self.folded.append(step)
            return
        if step.is_view:
            step.make_view(kind)
        elif kind == "If":
            step.free = "It only chooses a branch. The plan counts the kernels of both."
        self.steps.append(step)
        for value in step.outputs:
            self.producers[value] = step
        for value in read:
            self.readers[value].append(step)

    def _folding(self, node: ir.Node, inputs: list[ir.Value]) -> str:
        if node.op_type == "Constant":
            return "It is a constant."
        if node.op_type in ("Shape", "Size"):
            late = not all(map(self._is_sized, inputs))
        elif node.op_type not in RANDOM and self.constants.issuperset(inputs) and schema_of(node):
            late = not self.from_host.isdisjoint(inputs)
        else:
            return ""
        if not late:
            return "Its result follows from constants and shapes, so the compiler works it out."
        sizes = [self.facts(value).size for value in node.outputs]
        if all(size is not None and size <= TRACKED_ELEMENTS for size in sizes):
            self.from_host.update(node.outputs)
            return "It only works with sizes, which the host does as the model runs."
        return ""

    def _is_sized(self, value: ir.Value) -> bool:
        """Whether the compiler knows its shape, as it does in each gear unless the data decides."""
        shape = self.facts(value).shape
        open_sizes = [size for size in shape or () if not isinstance(size, int)]
        return shape is not None and not any(self.dynamic or "?" in size.text for size in open_sizes)
