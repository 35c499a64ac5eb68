"""Types and shapes where ONNX's inference stops: after custom operators and the vendor's quantised ones.

A quantised model feeds integers to Conv and MatMul, which ONNX forbids, so it is inferred as if in floats.
"""

from collections.abc import Mapping

import onnx_ir as ir

from omforge.model.analysis.facts import Facts
from omforge.model.analysis.inference import Analysis
from omforge.model.graphs import attribute, given_inputs
from omforge.plan.sizes import stated_facts

_FLOAT = ir.DataType.FLOAT
QUANTISERS = ("AscendQuant", "AscendRequant")
DEQUANTISERS = ("AscendDequant", "AscendAntiQuant")
_ACCUMULATING = ("AveragePool", "Conv", "ConvTranspose", "Gemm", "MatMul")
_NARROW_TYPES = {"INT4": ir.DataType.INT4, "INT16": ir.DataType.INT16}


def inferred_facts(graph: ir.Graph, declared: Mapping[ir.Value, Facts]) -> dict[ir.Value, Facts]:
    """`declared` are results of custom operators. Empty for a model that has neither kind."""
    if not declared and not any(node.op_type in QUANTISERS for node in graph):
        return {}
    analysis, found = Analysis(), {}
    integers: dict[ir.Value, ir.DataType] = {}
    for value in graph.inputs:
        stated = stated_facts(value)
        analysis.declare(value, Facts(stated.dtype, stated.shape))
    for node in graph:
        inputs = given_inputs(node)
        if node.op_type == "Constant":
            analysis.declare(node.outputs[0], stated_facts(node.outputs[0]))
            continue
        held = next((integers[value] for value in inputs if value in integers), None)
        if inputs and node.op_type in QUANTISERS + DEQUANTISERS:
            analysis.declare(node.outputs[0], Facts(_FLOAT, analysis.facts(inputs[0]).shape))
            narrow = _NARROW_TYPES.get(attribute(node, "dst_type"), ir.DataType.INT8)
            held = narrow if node.op_type in QUANTISERS else None
        else:
            for value in inputs if held and node.op_type in (*_ACCUMULATING, "Add") else ():
                analysis.declare(value, Facts(_FLOAT, analysis.facts(value).shape))
            analysis.infer(node)
            held = ir.DataType.INT32 if held and node.op_type in _ACCUMULATING else held
        for value in node.outputs:
            if value in declared:
                analysis.declare(value, declared[value])
            facts = analysis.facts(value)
            if held and facts.dtype == _FLOAT:
                integers[value] = held
            found[value] = Facts(integers.get(value, facts.dtype), facts.shape)
    return found
