"""Plan a model as it stands, with none of the passes before it."""

from collections import Counter

import onnx_ir as ir

from omforge.model.analysis.annotate import with_inferred_shapes
from omforge.model.graphs import name_of, walk
from omforge.model.record import RewriteRecord
from omforge.model.summary import summarise
from omforge.plan.planner import Planner
from omforge.settings.input_shapes import resolve_shapes
from omforge.settings.options import Settings
from tests.support.models import parse_model


def text_model(graph, opset=17, domains=None, **weights):
    """Each node is named after its first output."""
    proto = parse_model(graph, opset, domains, **weights)
    for node in proto.graph.node:
        node.name = node.output[0]
    return with_inferred_shapes(ir.from_proto(proto))


def planner_of(model, chip="Ascend310P3", tables=None, **options):
    settings = Settings(soc_version=chip, **options)
    summary = summarise(model)
    record = RewriteRecord(map(name_of, walk(model.graph)))
    return Planner(model, settings, resolve_shapes(settings, summary), record, tables)


def case_of(model, chip="Ascend310P3", **options):
    return planner_of(model, chip, **options).plan().largest


def ops(case):
    return [kernel.op for kernel in case.kernels]


def op_counts(case):
    return Counter(ops(case))


def verdicts(case):
    return {verdict.node: verdict for verdict in case.verdicts}
