"""Which tensors to halve so that they fit float16, which costs next to nothing on the chip."""

import math
from contextlib import AbstractContextManager
from dataclasses import replace

import onnx_ir as ir

from omforge.accuracy.emulator.measure import FLOAT16_MAX, ROOMY, peak_of
from omforge.accuracy.forecast.emulation import Emulation, open_variant
from omforge.accuracy.forecast.examination import Examination
from omforge.accuracy.forecast.ranges import Ranges
from omforge.diagnostics import Remedy
from omforge.model.graphs import given_inputs, name_of
from omforge.model.record import RewriteRecord
from omforge.passes.rescale import PRODUCTS, PROPORTIONAL, can_rescale, is_square, rescale
from omforge.settings.remedies import remedy

_MOST_HALVINGS = 40
_MEANS = {"ReduceMean", "ReduceSum"}


def find_rescaling(examination: Examination) -> Remedy | None:
    """One that needs no fp32 at all."""
    if not examination.overflowing or not (halvings := plan_halvings(examination, squares_too=True)):
        return None
    with open_rescaled(examination.emulation, halvings) as trial:
        if not examination.passes(trial.precision(), trial):
            return None
    return remedy("Rescale exactly", rescale=halvings)


def open_rescaled(emulation: Emulation, halvings: dict[str, int]) -> AbstractContextManager[Emulation]:
    emulation.place.announce("trying exact rescaling")
    model, record = emulation.model.clone(), RewriteRecord(emulation.prepared.record.source_nodes)
    for rewrite in emulation.prepared.record.rewrites:
        record.add(rewrite)
    rescale(model, halvings, record)
    return open_variant(emulation, replace(emulation.prepared, model=model, record=record))


def plan_halvings(examination: Examination, *, squares_too: bool) -> dict[str, int]:
    """By node. Once halved, a tensor stays so until a product or a normalisation can take the factor.

    Squares span twice as many powers of two as their roots. Halved until the largest fits, the ordinary ones
    become subnormal, and a chip may flush those to zero. So without `squares_too` only their mean is made to
    fit, and they are left to fp32.
    """
    graph, peaks = examination.emulation.model.graph, examination.reach
    settings, ranges = examination.emulation.prepared.settings, Ranges(graph, peaks, ROOMY)
    pinned = set(settings.keep_nodes)
    names_outputs = bool(settings.out_nodes or settings.output_type)  # by their nodes, which must stay last
    held: dict[ir.Value, int] = {}

    def needed(value: ir.Value) -> int:
        return 2 * math.ceil(math.log(peaks[name_of(value)] / ROOMY, 4)) if ranges.matters(value) else 0

    def overflows(value: ir.Value, halvings: int) -> bool:
        return not value.is_initializer() and peaks.get(name_of(value), 0.0) > FLOAT16_MAX * 2.0**halvings

    for node in filter(can_rescale, graph):
        result, readers = node.outputs[0], node.outputs[0].consumers()
        operands = [held.get(value, 0) for value in given_inputs(node)]
        count = _inherited(node, operands)
        is_pinned = not pinned.isdisjoint(map(name_of, (node, *readers)))
        if is_pinned or (names_outputs and result.is_graph_output()):
            if count and node.op_type in PRODUCTS:  # its weight would have to take them all
                return {}
            continue
        # What overflows before this node needs fp32 anyway.
        if needed(result) and not any(map(overflows, given_inputs(node), operands)):
            count = max(count, needed(result))
        if is_square(node) and not squares_too:
            means = (reader.outputs[0] for reader in readers if reader.op_type in _MEANS)
            least = max(2 * operands[0], *map(needed, means), 0)
            count = least if overflows(result, least) else count
        if count:
            held[result] = count
    by_node = {name_of(node): held[value] for node in graph for value in node.outputs if value in held}
    return by_node if all(abs(count) <= _MOST_HALVINGS for count in by_node.values()) else {}


def _inherited(node: ir.Node, operands: list[int]) -> int:
    """The halvings that the result keeps, as no weight can take them."""
    if node.op_type in PRODUCTS:
        return _beyond_the_weight(node, sum(operands[:2]))
    if node.op_type in PROPORTIONAL:
        return max(operands)
    if node.op_type == "Sqrt":
        return -(-operands[0] // 2)
    inverts = node.op_type == "Reciprocal" or (
        node.op_type == "Div" and given_inputs(node)[0].is_initializer()
    )
    return -operands[-1] if inverts else 0


def _beyond_the_weight(product: ir.Node, halvings: int) -> int:
    """A weight that is doubled past float16 is clipped, which a sample does not show if it meets a zero."""
    weights = (value.const_value for value in given_inputs(product)[:2])
    weight = next((weight for weight in weights if weight is not None), None)
    if halvings <= 0 or weight is None or not (peak := peak_of(weight.numpy())):
        return 0
    room = math.floor(math.log2(FLOAT16_MAX / peak))
    return max(halvings - max(room, 0), 0)
