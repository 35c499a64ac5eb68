"""Whether halving the tensors that overflow, which costs next to nothing, is enough."""

import math
from dataclasses import replace

from omforge.accuracy.emulator.measure import FLOAT16_MAX
from omforge.accuracy.forecast.emulation import open_emulation
from omforge.accuracy.forecast.examination import Examination
from omforge.diagnostics import Remedy
from omforge.model.graphs import given_inputs, name_of
from omforge.model.record import RewriteRecord
from omforge.passes.rescale import PROPORTIONAL, can_rescale, rescale
from omforge.settings.remedies import remedy

# Other inputs will give somewhat larger numbers.
_TARGET = FLOAT16_MAX / 4
_MOST_HALVINGS = 40


def find_rescaling(examination: Examination) -> Remedy | None:
    emulation, halvings = examination.emulation, _halvings(examination)
    if not halvings or max(halvings.values()) > _MOST_HALVINGS:
        return None
    emulation.place.announce("trying exact rescaling")
    model = emulation.model.clone()
    rescale(model, halvings, RewriteRecord(emulation.prepared.record.source_nodes))
    rescaled = replace(emulation.prepared, model=model)
    with open_emulation(rescaled, emulation.tables, lambda _: emulation.place.tick()) as trial:
        trial.settles_comparisons = emulation.settles_comparisons
        if not examination.passes(trial.precision(), trial):
            return None
    return remedy("Rescale exactly", rescale=halvings)


def _halvings(examination: Examination) -> dict[str, int]:
    """Once halved, a tensor stays so until a product or a normalisation can take the factor for nothing."""
    peaks = examination.planned.worst.peaks
    if max(peaks.values(), default=0.0) <= FLOAT16_MAX:
        return {}
    by_tensor: dict[str, int] = {}
    by_node = {}
    for node in filter(can_rescale, examination.emulation.model.graph):
        result = name_of(node.outputs[0])
        held = max(by_tensor.get(name_of(value), 0) for value in given_inputs(node))
        inherited = held if node.op_type in PROPORTIONAL else -(-held // 2) if node.op_type == "Sqrt" else 0
        needed = 2 * math.ceil(math.log(max(peaks.get(result, 0.0), _TARGET) / _TARGET, 4))
        if count := max(inherited, needed):
            by_tensor[result] = by_node[name_of(node)] = count
    return by_node
