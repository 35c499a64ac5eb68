"""Facts about every tensor, advanced one node at a time so that rewriting can go on in between."""

from itertools import count

import numpy as np
import onnx_ir as ir

from omforge.model.analysis import control_flow, dims
from omforge.model.analysis.dims import Dim, Shape
from omforge.model.analysis.elements import formula_elements, is_tracked
from omforge.model.analysis.evaluate import evaluate
from omforge.model.analysis.facts import SMALL_ELEMENTS, Facts, is_integer
from omforge.model.analysis.onnx_inference import BrokenNodeError, Inferred, OnnxInference
from omforge.model.analysis.operators import attributes_key, schema_of
from omforge.model.analysis.ranges import value_range
from omforge.model.analysis.shapes import PartialShape, formula_shape
from omforge.model.analysis.vendor_operators import is_vendor_operator, vendor_outputs
from omforge.model.graphs import subgraphs
from omforge.model.tensors import tensor_of


class Analysis:
    """A value never changes its meaning, so what is known about it only grows.

    `faults` holds the nodes that cannot work, each with the reason. Nothing is worked out through the nodes
    named in `opaque` but types and shapes.
    `withheld` values follow from constants, but are too big to keep.
    """

    def __init__(self) -> None:
        self.faults: dict[ir.Node, BrokenNodeError] = {}
        self.opaque: frozenset[str] = frozenset()
        self.withheld: set[ir.Value] = set()
        self._facts: dict[ir.Value, Facts] = {}
        self._onnx = OnnxInference()
        self._results: dict[object, ir.TensorProtocol | None] = {}
        self._unknowns = count()

    def facts(self, value: ir.Value) -> Facts:
        known = self._facts.get(value)
        if known is None:
            tensor = value.const_value
            known = self._facts[value] = Facts() if tensor is None else Facts.of_tensor(tensor)
        return known

    def shown_shape(self, value: ir.Value) -> ir.Shape | None:
        """The shape for people and files: a formula in the model's inputs, or no name at all."""
        shape = self.facts(value).shape
        return None if shape is None else ir.Shape([_shown(size) for size in shape])

    def stamp(self, value: ir.Value) -> None:
        """Write what is known onto the value itself."""
        if (dtype := self.facts(value).dtype) is not None:
            value.type, value.shape = ir.TensorType(dtype), self.shown_shape(value)

    def declare(self, value: ir.Value, facts: Facts) -> None:
        """State what a graph input holds."""
        self._facts[value] = facts
        self._name_elements(value)

    def share(self, old: ir.Value, new: ir.Value) -> None:
        """`new` replaces `old`, so what was known about the one is true of the other."""
        known = self.facts(old)
        self._learn(new, (known.dtype, known.shape, known.container))

    def infer(self, node: ir.Node) -> bool:
        """Whether anything new was learned about the node's outputs."""
        self.faults.pop(node, None)
        if (call := self._call_on_constants(node)) is None:
            return self._work_out(node)
        if (result := self._results.get(call)) is not None:
            self._facts[node.outputs[0]] = Facts.of_tensor(result)
            return True
        learned = self._work_out(node)
        self._results[call] = self.facts(node.outputs[0]).tensor
        return learned

    def _call_on_constants(self, node: ir.Node) -> object:
        """Equal for nodes that must give the same result, as each layer repeats its arithmetic on shapes."""
        tensors = []
        for value in node.inputs:
            if value is None or (tensor := self.facts(value).tensor) is None:
                return None
            tensors.append(tensor)
        if len(node.outputs) != 1 or node.name in self.opaque or schema_of(node) is None:
            return None
        is_known = self.facts(node.outputs[0]).tensor is not None
        return None if is_known else (node.domain, node.op_type, node.version, attributes_key(node), *tensors)

    def _work_out(self, node: ir.Node) -> bool:
        try:
            inferred = self._types_and_shapes(node)
        except BrokenNodeError as fault:
            self.faults[node] = fault.with_traceback(None)
            inferred = [(control_flow.declared(value)[0], None, None) for value in node.outputs]
        learned = [self._learn(value, found) for value, found in zip(node.outputs, inferred, strict=True)]
        if node.outputs and node not in self.faults and node.name not in self.opaque:
            learned.append(self._contents(node))
        for value in node.outputs:
            self._name_elements(value)
        return any(learned)

    def _types_and_shapes(self, node: ir.Node) -> list[Inferred]:
        if bodies := subgraphs(node):
            for body in bodies:
                for value, found in zip(
                    body.inputs, control_flow.body_inputs(node, body, self.facts), strict=True
                ):
                    self._learn(value, found)
                for inner in body:
                    self.infer(inner)
            return control_flow.outer_outputs(node, bodies, self.facts)
        if is_vendor_operator(node):
            return vendor_outputs(node, self.facts)
        schema = schema_of(node)
        inputs = [None if value is None else self.facts(value) for value in node.inputs]
        if schema is None or any(f and f.dtype is None and f.container is None for f in inputs):
            return [control_flow.declared(value) for value in node.outputs]
        if (data := inputs[0] if inputs else None) and node.op_type == "GroupNormalization":
            return [(data.dtype, data.shape, None)]  # ONNX infers nothing for it, and disowns its first form
        if data and node.op_type == "STFT" and data.shape and len(data.shape) == 2:
            inputs[0] = Facts(data.dtype, (*data.shape, 1))  # as PyTorch writes it, and runtimes take it
        inferred = self._onnx(node, schema, inputs)
        if (formula := formula_shape(node, self.facts)) is not None:
            inferred = [(dtype, _completed(formula, shape), None) for dtype, shape, _ in inferred]
        for _, shape, _ in inferred:
            if shape and any(isinstance(size, int) and size < 0 for size in shape):
                raise BrokenNodeError(f"its output would have the shape {list(shape)}")
        return inferred

    def _learn(self, value: ir.Value, found: Inferred) -> bool:
        known, (dtype, shape, container) = self.facts(value), found
        before = (known.dtype, known.shape, known.container)
        if known.dtype is None:
            known.bounds = None  # any that were worked out knew nothing of the type
        known.dtype, known.container = known.dtype or dtype, known.container or container
        if shape is not None and shape != known.shape:
            known.shape = self._merged(known.shape, shape)
        return before != (known.dtype, known.shape, known.container)

    def _merged(self, old: Shape | None, new: PartialShape) -> Shape:
        def better(before: Dim | None, now: Dim | None) -> Dim:
            if before is None:
                return dims.symbol(f"?{next(self._unknowns)}") if now is None else now
            return now if now is not None and _vagueness(now) < _vagueness(before) else before

        earlier: PartialShape = old if old is not None and len(old) == len(new) else [None] * len(new)
        return tuple(map(better, earlier, new))

    def _contents(self, node: ir.Node) -> bool:
        output = self.facts(node.outputs[0])
        if output.tensor is not None or node.domain:
            return False
        inputs = [self.facts(value) for value in node.inputs if value is not None]
        if (
            all(port.tensor is not None for port in inputs)
            and all((port.size or 0) <= SMALL_ELEMENTS for port in (*inputs, *map(self.facts, node.outputs)))
            and (tensors := evaluate(node, self.facts))
        ):
            for value, tensor in zip(node.outputs, tensors, strict=True):
                self._facts[value] = Facts.of_tensor(tensor)
            return True
        elements = formula_elements(node, self.facts) if is_tracked(output) else None
        if elements is None or output.dtype is None:
            return False
        if all(isinstance(element, int) for element in elements.flat):
            self._facts[node.outputs[0]] = Facts.of_tensor(tensor_of(elements, output.dtype))
            return True
        if output.dims is not None and sum(map(_vagueness, elements.flat)) >= sum(
            map(_vagueness, output.dims)
        ):
            return False
        output.elements = elements
        return True

    def _name_elements(self, value: ir.Value) -> None:
        """Sizes computed from data get names too, so that tensors of one such size are seen to be alike."""
        known = self.facts(value)
        if known.elements is None and known.tensor is None and is_integer(known.dtype) and is_tracked(known):
            least, most = value_range(value, self.facts)
            names = [f"?{next(self._unknowns)}" for _ in range(known.size or 0)]
            elements = [dims.symbol(name, int(least), int(most), "value") for name in names]
            known.elements = np.array(elements, object).reshape(known.static_shape or ())


def _completed(formula: PartialShape, inferred: PartialShape | None) -> tuple[Dim | None, ...]:
    if inferred is None or len(inferred) != len(formula):
        return tuple(formula)
    return tuple(theirs if ours is None else ours for ours, theirs in zip(formula, inferred, strict=True))


def _shown(size: Dim) -> int | str | None:
    if isinstance(size, int):
        return size
    return None if "?" in size.text else size.text


def _vagueness(size: Dim) -> int:
    """A number beats a formula, and a formula in the model's inputs beats one in unknowns."""
    return 0 if isinstance(size, int) else 1 + ("?" in size.text)
