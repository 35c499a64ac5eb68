"""The fourth stage: which tasks run as one kernel, and which need none because they work in place."""

from collections.abc import Iterable

from msgspec import Struct

from omforge.chips.registry import FRACTAL_NZ, NC1HWC0
from omforge.chips.socs import Chip
from omforge.model.graphs import attribute
from omforge.plan.admission import is_elementwise
from omforge.plan.inference import DEQUANTISERS, QUANTISERS
from omforge.plan.layouts import BLOCK, PLAIN, byte_count, element_count, padded_shape
from omforge.plan.policy import Policy
from omforge.plan.precision import CASTS
from omforge.plan.sizes import Shapes
from omforge.plan.tasks import Buffer, Task, TaskGraph
from omforge.views.plan import Engine

PRODUCTS = ("Gemm", "MatMul")

_LONGEST_CHAIN = 5
_RECTIFIERS = ("Relu", "LeakyRelu", "PRelu", "Clip")
_ACTIVATIONS: tuple[str, ...] = (
    *_RECTIFIERS,
    "HardSwish",
    "Sigmoid",
    "Exp",
    "Tanh",
    "Elu",
    "Mish",
    "Softplus",
    "Gelu",
)
_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_QUANTISING = QUANTISERS + DEQUANTISERS
# x * f(x), as the kinds between x and the Mul: SiLU and Mish.
_GATES = (("Sigmoid",), ("Softplus", "Tanh"))


class Group(Struct, eq=False):
    """The tasks of one kernel, in order. Only the last one's results leave it."""

    main: Task
    tasks: list[Task]

    @property
    def op(self) -> str:
        """A chain of plain arithmetic keeps its first member's type."""
        if len(self.tasks) > 1 and _is_elementwise(self.main):
            kinds = {task.kind for task in self.tasks}
            named = kinds <= {*_ARITHMETIC, "Sqrt"}
            return self.tasks[0].choice.op if named else "AutomaticBufferFusionOp"
        return self.main.choice.op

    @property
    def inputs(self) -> list[Buffer]:
        if len(self.tasks) == 1:
            return self.main.inputs
        tasks = self.tasks
        return list({read: None for task in tasks for read in task.inputs if read.producer not in tasks})


class Kernels:
    """`homes` gives, for a tensor that lies inside another, that other one."""

    def __init__(self, tasks: TaskGraph, shapes: Shapes, chip: Chip, policy: Policy, dynamic: bool) -> None:
        self.tasks = tasks
        self._shapes, self._chip, self._policy = shapes, chip, policy
        self._groups: dict[Task, Group] = {}
        self.homes: dict[Buffer, Buffer] = {}
        self.in_place: set[Task] = set()
        self._placed: set[Buffer] = set()
        running = [task for task in tasks.tasks if task.choice.engine is not Engine.FREE]
        # A graph of dynamic shapes runs prebuilt kernels, one for each operator.
        if not dynamic:
            for task in running:
                if task.choice.engine is Engine.AICORE:
                    self._gather_round(task)
            self._chain(task for task in reversed(running) if _is_elementwise(task))
        self.groups: list[Group] = []
        for task in running:
            group = self._groups.get(task) or Group(task, [task])
            if group.tasks[-1] is task and task not in self.in_place:
                self.groups.append(group)

    def _gather_round(self, task: Task) -> None:
        if task.kind in ("Concat", "Split"):
            self._place(task)
        elif task.kind in ("Conv", "ConvTranspose", *PRODUCTS) and task.inputs and task.outputs:
            members = [*filter(None, [self._prologue(task)]), task, *self._epilogue(task)]
            if self._absorbs_conversions(task):
                members += filter(None, [self._absorbed_result(members[-1])])
            self._groups.update(dict.fromkeys(members, Group(task, members)))

    def _absorbs_conversions(self, task: Task) -> bool:
        return (
            task.kind in PRODUCTS
            and self._chip.family == "310B"
            and self._policy.buffer_fusion("TbeMatmulFixPipeFusionPass")
        )

    def _prologue(self, task: Task) -> Task | None:
        """The conversion of the first operand, where the kernel does it while loading."""
        buffer = task.inputs[0]
        before = buffer.producer
        if not before or not before.inserted or self._sole_reader(buffer) is not task:
            return None
        if (image := before.inputs[0].image) and task.kind == "Conv":
            return before if image.static and self._policy.buffer_fusion("TbeAippCommonFusionPass") else None
        columns = (self._shapes(buffer.value) or (None,))[-1]
        in_rows = before.inputs[0].layout == PLAIN and task.step and 0 not in task.step.transposed
        loadable = before.kind == "TransData" and in_rows and (columns or 1) % BLOCK == 0
        return before if loadable and self._absorbs_conversions(task) else None

    def _absorbed_result(self, last: Task) -> Task | None:
        after = self._sole_reader(last.outputs[0])
        from_fractal = last.outputs[0].layout.format == FRACTAL_NZ
        return after if after and after.kind == "TransData" and from_fractal else None

    def _epilogue(self, head: Task) -> list[Task]:
        """A gate and nothing more, or else one activation and one binary operator in either order."""
        is_product = head.kind in PRODUCTS
        depthwise = head.inputs[1:] and head.inputs[1].layout.groups > 1
        convolution = "TbeDepthwiseConvElemwiseFusionPass" if depthwise else "TbeConv2DEltwisePass"
        if not self._policy.buffer_fusion("ATbeMatmulElemwiseFusionPass" if is_product else convolution):
            return []
        allowed = [_ACTIVATIONS, _ARITHMETIC if is_product else ("Add",)]
        if self._chip.split_cores or head.kind == "ConvTranspose":
            # Only what the matrix unit can do as it writes its result.
            allowed = [_RECTIFIERS, () if is_product else ("Add",)]
        members = [head]
        while True:
            if _ACTIVATIONS in allowed and (gate := self._gate(members[-1].outputs[0])):
                members, allowed = members + gate, []
            after = self._sole_reader(members[-1].outputs[0])
            if not (after and self._continues(members[-1], after) and self._may_read_two(after, is_product)):
                return members[1:]
            if used := next((kinds for kinds in allowed if after.kind in kinds), None):
                allowed.remove(used)
            elif after.kind not in _QUANTISING:
                return members[1:]
            members.append(after)

    def _may_read_two(self, task: Task, is_product: bool) -> bool:
        second = sum(not buffer.constant for buffer in task.inputs) > 1
        return is_product or not second or self._policy.buffer_fusion("TbeConvDoubleInFusionPass")

    def _gate(self, x: Buffer) -> list[Task]:
        if len(x.readers) != 2 or x.returned:
            return []
        for first, product in (x.readers, x.readers[::-1]):
            chain = [first]
            while (
                len(chain) < 3
                and chain[-1] is not product
                and (after := self._sole_reader(chain[-1].outputs[0]))
            ):
                chain.append(after)
            closed = chain[-1] is product and product.kind == "Mul"
            if (
                closed
                and tuple(task.kind for task in chain[:-1]) in _GATES
                and all(map(_is_elementwise, chain))
            ):
                return chain
        return []

    def _sole_reader(self, buffer: Buffer) -> Task | None:
        alone = len(buffer.readers) == 1 and not buffer.returned
        return buffer.readers[0] if alone and buffer.readers[0] not in self._groups else None

    def _continues(self, task: Task, after: Task) -> bool:
        """Whether `after` can work on the pieces of the other's result as they come."""
        if after.choice.engine is not Engine.AICORE or not after.outputs:
            return False
        made, next_made = task.outputs[0], after.outputs[0]
        shape = self._shapes(made.value)
        same = made.layout == next_made.layout and shape == self._shapes(next_made.value)
        return (same and element_count(shape) is not None) or after.kind in _QUANTISING

    def _chain(self, tasks_backwards: Iterable[Task]) -> None:
        chains = self._policy.buffer_fusion("TbeEltwiseFusionPass")
        reductions = self._policy.buffer_fusion("TbeReduceElemwiseFusionPass")
        for task in tasks_backwards:
            result = task.outputs[0]
            if task in self._groups or result.returned or not 0 < len(result.readers) < _LONGEST_CHAIN:
                continue
            reader = result.readers[0]
            group = self._groups.get(reader) or Group(reader, [reader])
            if len(group.tasks) == _LONGEST_CHAIN or not all(
                other in group.tasks for other in result.readers
            ):
                continue
            entry = group.main.choice.entry
            if entry and entry.pattern == "reduce":
                joins = (
                    reductions
                    and result.layout == PLAIN
                    and (reader is group.main or self._continues(task, reader))
                )
            else:
                joins = chains and _is_elementwise(group.main) and self._continues(task, reader)
            if joins:
                group.tasks.insert(0, task)
                self._groups[task] = self._groups[reader] = group

    def _place(self, task: Task) -> None:
        """A Concat or Split needs no kernel if its pieces can lie side by side in the whole."""
        joins = task.kind == "Concat"
        whole, pieces = (task.outputs[0], task.inputs) if joins else (task.inputs[0], task.outputs)
        shape = self._shapes(whole.value)
        if not shape or not task.step or whole.layout.format not in (PLAIN.format, NC1HWC0):
            return
        axis = attribute(task.step.node, "axis", 0) % len(shape)
        contiguous = element_count(shape[:axis]) == 1 and (axis < 2 or whole.layout == PLAIN)
        aligned = all(size and size % 32 == 0 for size in map(self._padded_bytes, pieces))
        ports = [buffer.root for buffer in (whole, *pieces)]
        movable = len(set(ports)) == len(ports) and all(
            port.producer and not port.returned and port not in self._placed for port in ports
        )
        readers = () if joins else (reader for piece in pieces for reader in piece.readers)
        if contiguous and aligned and movable and all(r.choice.engine is Engine.AICORE for r in readers):
            self.in_place.add(task)
            # A tensor can have its place dictated only once.
            self._placed.update(ports)
            self.homes.update(dict.fromkeys(ports[1:], ports[0]))

    def _padded_bytes(self, buffer: Buffer) -> int | None:
        shape = self._shapes(buffer.value)
        return None if shape is None else byte_count(padded_shape(shape, buffer.layout), buffer.dtype)


def _is_elementwise(task: Task) -> bool:
    entry = task.choice.entry
    if not (entry and task.outputs) or task.inserted or task.kind in CASTS:
        return False
    return is_elementwise(task.kind, entry)
