"""Tells a wrong rewrite from a model that magnifies rounding.

Once two runs have drifted apart, nothing further on can be compared. So each tensor that differs is remade
by the prepared model from the reference's own values of the tensors just before it. What differs even then is
held against how far the reference moves when the numbers of that one step are nudged by a rounding error. A
sensitive step thus excuses only itself, and never a fault before or after it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx

from omforge.accuracy.compare import Deviation, deviation
from omforge.accuracy.fragment import Fragment
from omforge.accuracy.pair import Pair
from omforge.accuracy.randomness import TABLE_LENGTH, spread_table
from omforge.accuracy.runnable import Segment, value_tap
from omforge.model.run import Arrays, InputsRefusedError

# A step may differ by this many times its own sensitivity.
_MARGIN = 10.0
_NUDGED_RUNS = 4
_NUDGES = "omforge::nudges"
_NUDGE: dict[int, float] = {
    onnx.TensorProto.FLOAT: 2.0**-22,
    onnx.TensorProto.DOUBLE: 2.0**-22,
    onnx.TensorProto.FLOAT16: 2.0**-10,
}
_ELEMENTS_AT_ONCE = 1 << 25


@dataclass(frozen=True)
class WrongTensor:
    """The node names are those of the one step that makes it."""

    name: str
    deviation: Deviation
    shapes: tuple[tuple[int, ...], tuple[int, ...]]
    reference_nodes: tuple[str, ...]
    prepared_nodes: tuple[str, ...]


def first_wrong_tensor(
    pair: Pair, feeds: Arrays, expected: Arrays, differing: list[str]
) -> WrongTensor | None:
    """Uses only the prepared model's runner, and leaves another model loaded there."""
    for targets in _batches(pair, expected, differing):
        boundary = set(pair.pinnable)
        while wrong := _check_steps(pair, feeds, targets, boundary):
            # Part the step at tensors that were too many to watch, lest a threshold be blamed on rounding.
            made = (
                name for node in pair.prepared.segment([wrong.name], boundary).nodes for name in node.output
            )
            if not (inner := [name for name in made if name in pair.unwatched and name not in boundary]):
                return wrong
            boundary.update(inner)
            targets = inner + targets[targets.index(wrong.name) :]
    return None


def _batches(pair: Pair, expected: Arrays, names: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    held: set[str] = set()
    elements = 0
    for name in names:
        pair.bench.tick()
        needed = {name}.union(
            *(side.segment([name], pair.pinnable).pins for side in (pair.reference, pair.prepared))
        )
        elements += sum(math.prod(pair.shape(tensor, expected)) for tensor in needed - held)
        held |= needed
        batch.append(name)
        if elements > _ELEMENTS_AT_ONCE:
            yield batch
            batch, held, elements = [], set(), 0
    if batch:
        yield batch


def _check_steps(pair: Pair, feeds: Arrays, targets: list[str], boundary: set[str]) -> WrongTensor | None:
    runner, root = pair.bench.prepared, pair.bench.root
    steps = pair.prepared.segment(targets, boundary)
    needed = sorted(steps.pins.union(targets, pair.reference.segment(targets, boundary).pins))
    runner.load(pair.reference.tapped(needed), root)
    truth = feeds | runner.result(runner.run(feeds, needed))

    pinned = pair.for_prepared({name: truth[name] for name in steps.pins.union(feeds)})
    runner.load(pair.prepared.cut(steps, pinned).SerializeToString(), root)
    actual = runner.result(runner.run(pinned))

    found = {name: deviation(truth[name], actual[value_tap(name)]) for name in targets}
    allowed = {name: pair.step_tolerance(name) for name in targets}
    doubtful = [name for name in targets if not found[name].within(allowed[name])]
    if not doubtful:
        return None
    noise = _sensitivity(pair, pair.reference.segment(doubtful, boundary), feeds, truth)
    for name in doubtful:
        if not any(found[name].within(allowed[name], moved, _MARGIN) for moved in noise[name]):
            before, after = (
                tuple(node.name for node in reversed(side.segment([name], boundary).nodes) if node.name)
                for side in (pair.reference, pair.prepared)
            )
            shapes = truth[name].shape, actual[value_tap(name)].shape
            return WrongTensor(name, found[name], shapes, before, after)
    return None


def _sensitivity(pair: Pair, steps: Segment, feeds: Arrays, truth: Arrays) -> dict[str, list[Deviation]]:
    """How far each target moved in each of a few nudged runs of the reference's steps."""
    runner = pair.bench.prepared
    pinned = {name: truth[name] for name in steps.pins.union(feeds)}
    tables = np.random.default_rng(0).uniform(-1, 1, (_NUDGED_RUNS, TABLE_LENGTH)).astype(np.float32)
    model = pair.reference.cut(steps, pinned | {_NUDGES: tables[0]})
    _nudge_operands(model, pair.reference.fragment)
    runner.load(model.SerializeToString(), pair.bench.root)
    noise: dict[str, list[Deviation]] = {name: [] for name in steps.targets}
    for table in tables:
        try:
            nudged = runner.result(runner.run(pinned | {_NUDGES: table}))
        except InputsRefusedError:  # the nudge changed a shape, which says nothing about values
            continue
        for name in steps.targets:
            if math.isfinite((moved := deviation(truth[name], nudged[value_tap(name)])).worst):
                noise[name].append(moved)
    return noise


def _nudge_operands(model: onnx.ModelProto, f: Fragment) -> None:
    """Multiplies each computed float by a factor next to 1 that an input of the model sets.

    Whole numbers stay as they are: masks, counts and indices held as floats have no rounding error.
    """
    graph = onnx.shape_inference.infer_shapes(model).graph
    dtypes = {info.name: info.type.tensor_type.elem_type for info in (*graph.input, *graph.value_info)}
    nudged = {node.output[0]: node.output[0] for node in graph.node if node.op_type == "Constant"}
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        for name in node.input:
            if name not in nudged and (size := _NUDGE.get(dtypes.get(name, 0))):
                x = f.Cast(name, to=onnx.TensorProto.FLOAT)
                noise = f.Mul(spread_table(f, _NUDGES, f.Shape(x), start=len(nudged)), size)
                fractional = f.Cast(f.Less(f.Floor(x), x), to=onnx.TensorProto.FLOAT)
                nudged[name] = f.Mul(name, f.Cast(f.Add(f.Mul(noise, fractional), 1.0), to=dtypes[name]))
        node.input[:] = [nudged.get(name, name) for name in node.input]
        nodes += [*f.take(), node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
