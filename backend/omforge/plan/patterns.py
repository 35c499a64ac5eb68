"""The compiler's graph fusions: several steps become one operator before any type or layout is chosen."""

import math
from collections.abc import Callable, Sequence

import onnx_ir as ir

from omforge.model.analysis.operands import int_list, pad_amounts, permutation
from omforge.model.graphs import attribute, optional_input
from omforge.plan.policy import Policy
from omforge.plan.steps import Step, StepGraph


def fuse_patterns(graph: StepGraph, policy: Policy) -> None:
    wanted: dict[str, list[Callable[[_Fuser, Step], None]]] = {}
    for kind, pattern, *passes in _PATTERNS:
        if policy.graph_fusion(*passes):
            wanted.setdefault(kind, []).append(pattern)
    fuser = _Fuser(graph)
    for step in list(graph.steps):
        for pattern in wanted.get(step.kind, ()):
            if step not in fuser.gone:
                pattern(fuser, step)
    if not fuser.gone:
        return
    position = {step.node: index for index, step in enumerate(graph.steps)}
    kept = [step for step in graph.steps if step not in fuser.gone]
    for step in kept:
        step.nodes.sort(key=position.__getitem__)
    graph.steps = sorted(kept, key=lambda step: position[step.nodes[-1]])


class _Fuser:
    def __init__(self, graph: StepGraph) -> None:
        self.graph = graph
        self.gone: set[Step] = set()

    def merge(self, step: Step, others: Sequence[Step], inputs: list[ir.Value | None], last: Step) -> None:
        """`step` takes over the work of `others`, reads `inputs`, and gives the results of `last`."""
        graph = self.graph
        for member in (step, *others):
            for value in set(filter(None, member.inputs)):
                # Dropping the readers of a constant, of which there may be thousands, is not worth its time.
                if value not in graph.constants:
                    graph.readers[value].remove(member)
        step.nodes += [node for other in others for node in other.nodes]
        step.inputs, step.outputs = inputs, last.outputs
        self.gone.update(others)
        graph.producers.update(dict.fromkeys(step.outputs, step))
        for value in set(filter(None, inputs)):
            graph.readers[value].append(step)

    def next(self, step: Step | None, *kinds: str) -> Step | None:
        return self.graph.sole_reader(step.outputs[0], *kinds) if step and step.outputs else None

    def feeder(self, step: Step, port: int, *kinds: str) -> Step | None:
        """The step that computes this input, for nobody else."""
        value = step.inputs[port] if port < len(step.inputs) else None
        producer = self.graph.producers.get(value) if value else None
        return producer if producer and producer.kind in kinds and self.next(producer, step.kind) else None

    def constant_of(self, step: Step | None) -> ir.Value | None:
        """The constant operand of a binary step."""
        operands = step.inputs if step and len(step.inputs) == 2 else ()
        return next((value for value in operands if value in self.graph.constants), None)

    def has_number(self, step: Step | None, *numbers: float) -> bool:
        constant = self.constant_of(step)
        held = self.graph.facts(constant).uniform if constant else None
        return held is not None and any(math.isclose(held, number, rel_tol=1e-3) for number in numbers)

    def conv_batch_norm(self, conv: Step) -> None:
        norm = self.next(conv, "BatchNormalization")
        if norm and all(map(self.graph.is_constant, conv.inputs[1:] + norm.inputs[1:])):
            self.merge(conv, [norm], [*conv.inputs[:2], optional_input(norm.node, 2)], norm)

    def zero_pad(self, conv: Step) -> None:
        if not (pad := self.feeder(conv, 0, "Pad")) or attribute(pad.node, "mode", "constant") != "constant":
            return
        amounts, fill = pad_amounts(pad.node, self.graph.facts), optional_input(pad.node, 2)
        zero = fill is None or self.graph.facts(fill).uniform == 0
        if zero and amounts and len(amounts) == 4 and amounts[:2] == [(0, 0), (0, 0)]:
            self.merge(conv, [pad], [pad.inputs[0], *conv.inputs[1:]], conv)

    def bias(self, product: Step) -> None:
        add = self.next(product, "Add")
        bias = self.constant_of(add)
        if add and bias and not any(product.inputs[2:]) and self.graph.facts(bias).rank == 1:
            self.merge(product, [add], [*product.inputs[:2], bias], add)

    def transposed_operands(self, product: Step) -> None:
        for port in (0, 1):
            flip = self.feeder(product, port, "Transpose")
            rank = flip and self.graph.facts(flip.outputs[0]).rank
            swapped = rank and (*range(rank - 2), rank - 1, rank - 2)
            if (
                flip
                and rank
                and permutation(flip.node, rank) == swapped
                and len(set(product.inputs[:2])) == 2
            ):
                inputs = [*product.inputs[:port], flip.inputs[0], *product.inputs[port + 1 :]]
                product.transposed += (port,)
                self.merge(product, [flip], inputs, product)

    def layer_norm(self, mean: Step) -> None:
        centred = self.next(mean, "Sub")
        if (
            not centred
            or centred.inputs[0] is not mean.inputs[0]
            or centred.outputs[0] in self.graph.returned
        ):
            return
        readers = {reader.kind: reader for reader in self.graph.readers[centred.outputs[0]]}
        square, ratio = readers.get("Pow") or readers.get("Mul"), readers.get("Div")
        variance = self.next(square, "ReduceMean")
        guarded = self.next(variance, "Add")
        deviation = self.next(guarded, "Sqrt")
        if not (square and ratio and variance and guarded and deviation and self.constant_of(guarded)):
            return
        squares = self.has_number(square, 2) if square.kind == "Pow" else len(set(square.inputs)) == 1
        closed = len(self.graph.readers[centred.outputs[0]]) == 2 and self.next(deviation, "Div") is ratio
        if squares and closed and self._reduces_the_end(mean) and self._reduces_the_end(variance):
            members, inputs = [centred, square, variance, guarded, deviation, ratio], [mean.inputs[0]]
            for kind in ("Mul", "Add"):
                if (affine := self.next(members[-1], kind)) and (parameter := self.constant_of(affine)):
                    members.append(affine)
                    inputs.append(parameter)
            self.merge(mean, members, inputs, members[-1])
            mean.kind = "LayerNormalization"

    def _reduces_the_end(self, mean: Step) -> bool:
        rank = self.graph.facts(mean.outputs[0]).rank
        axes = int_list(mean.node, "axes", 1, self.graph.facts)
        return bool(rank and axes and min(axis % rank for axis in axes) == rank - len(axes))

    def gelu(self, erf: Step) -> None:
        scaled, raised = self.feeder(erf, 0, "Div", "Mul"), self.next(erf, "Add")
        product = self.next(raised, "Mul")
        if not (scaled and raised and product and self.has_number(scaled, 2**0.5, 0.5**0.5)):
            return
        x = next(value for value in scaled.inputs if value not in self.graph.constants)
        # The half is applied to x, to the sum, or to their product.
        before = [self.feeder(product, port, "Mul") for port in (0, 1)]
        for other in filter(None, (*before, self.next(product, "Mul"))):
            halves = self.has_number(other, 0.5) or self.has_number(product, 0.5)
            if halves and x in (*product.inputs, *other.inputs) and self.has_number(raised, 1):
                self.merge(erf, [scaled, raised, product, other], [x], product if other in before else other)
                erf.kind = "Gelu"
                return


# The step at which a pattern is sought, and the vendor's passes that must be on for it. Only ALL
# reaches one whose name is not known.
_PATTERNS: tuple[tuple[str, Callable[[_Fuser, Step], None], *tuple[str, ...]], ...] = (
    ("Conv", _Fuser.zero_pad, "PadConv2dFusionPass"),
    ("Conv", _Fuser.conv_batch_norm, "ConvBatchnormFusionPass"),
    ("MatMul", _Fuser.transposed_operands, "BatchMatMulTransposeFusionPass"),
    ("MatMul", _Fuser.bias, "MatMulBiasAddFusionPass"),
    ("Gemm", _Fuser.bias, "MatMulBiasAddFusionPass"),
    ("ReduceMean", _Fuser.layer_norm, "LayerNormFusionPass", "LayerNormONNXFusionPass"),
    ("Erf", _Fuser.gelu, "ALL"),
)
