"""The reference and the prepared model, loaded side by side with the same tensors tapped in each."""

import contextlib
import math
from collections.abc import Iterator

import onnx_ir as ir

from omforge.accuracy.bench import Bench
from omforge.accuracy.compare import Deviation, deviation
from omforge.accuracy.inputs import dtype_of
from omforge.accuracy.randomness import RANDOM_OPERATORS
from omforge.accuracy.runnable import Runnable, forget_shapes, shape_tap, value_tap
from omforge.model.graphs import attribute, given_inputs, name_of, values_read, walk
from omforge.model.run import Arrays
from omforge.model.summary import real_inputs
from omforge.passes.prepare import Prepared

TOLERANCE = 1e-4
HALF_TOLERANCE = 1e-2
# Elements of inner tensors that come back from one run. A tensor above its share is sampled.
_ELEMENT_BUDGET = 1 << 25
_LARGEST_WHOLE = 1 << 18
_MOST_SAMPLED = 1000
# onnxruntime adds a number near -0.5 to 0.5, so its smallest probabilities come in steps of 2^-24.
_SIGMOID_RESOLUTION = 2.0**-22
HALF_TYPES = {ir.DataType.FLOAT16, ir.DataType.BFLOAT16}


class Pair:
    """`watched` are the tensors to compare, in the order in which the prepared model makes them."""

    reference: Runnable
    prepared: Runnable

    def __init__(self, bench: Bench, prepared: Prepared, inner: bool) -> None:
        self.bench = bench
        self.outputs = [name_of(value) for value in prepared.reference.graph.outputs]
        shared = _shared_tensors(prepared)
        self._values = {name_of(value): value for value in (*shared, *real_inputs(prepared.model.graph))}
        self.pinnable = {name_of(value) for value in shared if name_of(value) in self.outputs}
        inside = [value for value in shared if inner and name_of(value) not in self.pinnable]
        self._share = min(_LARGEST_WHOLE, _ELEMENT_BUDGET // max(1, len(inside)) + 1)
        self._whole = [name_of(value) for value in inside if _size(value) <= self._share]
        large = [name_of(value) for value in inside if _size(value) > self._share]
        self._sampled = large[:: len(large) // _MOST_SAMPLED + 1]
        self.pinnable.update(self._whole, self._sampled)
        self.unwatched = set(large) - self.pinnable
        ordered = (name_of(value) for value in shared if name_of(value) in self.pinnable)
        self.watched = list(dict.fromkeys((*ordered, *self.outputs)))
        self._half = _made_in_half_precision(prepared.reference.graph)
        # Only where the scores are compared too, so that nothing hides in those steps.
        self._resolutions = {
            name_of(node.outputs[0]): _SIGMOID_RESOLUTION
            for node in prepared.model.graph
            if node.op_type == "Sigmoid" and name_of(given_inputs(node)[0]) in self.pinnable
        }

    def load(self, side: Runnable) -> None:
        runner = self.bench.reference if side is self.reference else self.bench.prepared
        runner.load(side.tapped(self._whole, self._sampled, self._share), self.bench.root)

    def tolerance(self, name: str) -> float:
        return HALF_TOLERANCE if name in self._half else TOLERANCE

    def step_tolerance(self, name: str) -> float:
        """One step is held to a tenth of what a whole model is."""
        return self.tolerance(name) / 10

    def for_prepared(self, feeds: Arrays) -> Arrays:
        """The same values, in the types that the prepared model holds them in."""
        return {name: array.astype(dtype_of(self._values[name]), copy=False) for name, array in feeds.items()}

    def deviation(self, name: str, expected: Arrays, actual: Arrays) -> Deviation:
        if self.shape(name, expected) != self.shape(name, actual):
            return Deviation(math.inf, math.inf, math.inf)
        tap = name if name in expected else value_tap(name)
        return deviation(expected[tap], actual[tap], self._resolutions.get(name, 0.0))

    def shape(self, name: str, results: Arrays) -> tuple[int, ...]:
        return results[name].shape if name in results else tuple(results[shape_tap(name)].tolist())


@contextlib.contextmanager
def open_pair(bench: Bench, prepared: Prepared, *, inner: bool) -> Iterator[Pair]:
    """With `inner`, the tensors that both models make under one name are watched as well as the outputs."""
    pair = Pair(bench, prepared, inner)
    dtypes = {
        name_of(value): value.dtype.value
        for model in (prepared.model, prepared.reference)
        for node in walk(model.graph)
        for value in node.outputs
        if value.dtype is not None
    }
    random = {name_of(node) for node in walk(prepared.reference.graph) if node.op_type in RANDOM_OPERATORS}

    def noise_key(node: str) -> str:
        return next((origin for origin in (node, *prepared.record.origins(node)) if origin in random), "")

    bench.spills.clear()  # of an earlier attempt
    # The reference loads and starts while the prepared model's computed weights are still being written.
    with bench.weightless(prepared.reference) as reference:
        forget_shapes(reference.graph)
        pair.reference = Runnable(reference, noise_key, dtypes)
        pair.load(pair.reference)
        with bench.weightless(prepared.model, keep=True) as model:
            pair.prepared = Runnable(model, noise_key, dtypes)
            pair.load(pair.prepared)
            yield pair


def _shared_tensors(prepared: Prepared) -> list[ir.Value]:
    def computed(model: ir.Model) -> Iterator[ir.Value]:
        return (value for node in model.graph if node.op_type != "Constant" for value in node.outputs)

    names = {value.name for value in computed(prepared.reference) if value.name}
    return [
        value
        for value in computed(prepared.model)
        if value.name in names and isinstance(value.type, ir.TensorType) and dtype_of(value).isbuiltin == 1
    ]


def _size(value: ir.Value) -> float:
    return math.prod(value.shape.numpy()) if value.shape is not None and value.shape.is_static() else math.inf


def _made_in_half_precision(graph: ir.Graph) -> set[str]:
    """The tensors that have been through 16 bits, and so carry that much rounding."""
    found: set[str] = set()
    for node in graph:
        if (node.op_type == "Cast" and attribute(node, "to") in HALF_TYPES) or any(
            value.name in found or value.dtype in HALF_TYPES for value in values_read(node)
        ):
            found.update(map(name_of, node.outputs))
    return found
