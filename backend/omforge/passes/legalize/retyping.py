"""Regions whose tensors take a narrower type."""

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import SMALL_ELEMENTS, Facts, is_float
from omforge.model.analysis.operators import schema_of
from omforge.model.graphs import attribute, given_inputs, name_of, subgraphs, walk
from omforge.model.tensors import Array, ComputedTensor, tensor_of
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.legalize.regions import Converter, Form, Ports, Region, is_editable
from omforge.passes.rule import graph_rule
from omforge.passes.splice import replace

FLOAT32 = "float64-to-float32"
_INDEXED = ("Gather", "GatherElements", "ScatterElements")


def narrower_form(editor: Editor, rule: str, wide: ir.DataType, narrow: ir.DataType) -> Form:
    def enter(value: ir.Value) -> ir.Value:
        if value.const_value is None:
            return build.cast(editor, value, narrow)
        return editor.copy.constants.get(_narrowed(value.const_value, narrow), name_of(value))

    def takes_either(node: ir.Node, port: int) -> bool:
        any_width = node.op_type == "Cast" or (node.op_type in _INDEXED and port == 1)
        return any_width and is_editable(editor, node)

    return Form(
        rule,
        narrow.numpy().name,
        lambda facts: _retyped(facts, narrow),
        enter,
        lambda value: editor.add("Cast", value, to=wide.value),
        takes_either,
    )


def _retyped(facts: Facts, dtype: ir.DataType) -> Facts:
    changed = Facts(dtype, facts.shape)
    changed.elements, changed.bounds = facts.elements, facts.bounds
    return changed


def retype(editor: Editor, form: Form, regions: list[Region], narrow: ir.DataType) -> None:
    converter, casts = Converter(editor, form), []
    for region in regions:
        converter.convert(region)
        for node, ports in region.items():
            if ports.outputs:
                _name_type(node, narrow)
                readers = (reader for port in ports.outputs for reader in node.outputs[port].consumers())
                casts += [n for n in (node, *readers) if n.op_type == "Cast" and is_editable(editor, n)]
    for node in casts:
        if node.graph is not None and editor.facts(node.inputs[0]).dtype == attribute(node, "to") == narrow:
            editor.root_name = name_of(node)
            replace(editor, form.rule, node, given_inputs(node))


def _name_type(node: ir.Node, dtype: ir.DataType) -> None:
    """For the operators whose attributes say what they make."""
    for name in {"to", "dtype"}.intersection(node.attributes):
        node.attributes[name] = ir.AttrInt64(name, dtype.value)
    if node.op_type == "ConstantOfShape":
        node.attributes["value"] = ir.AttrTensor("value", _narrowed(attribute(node, "value"), dtype))


def _narrowed(tensor: ir.TensorProtocol, dtype: ir.DataType) -> ir.TensorProtocol:
    def compute() -> Array:
        array = tensor.numpy()
        # A finite number stays finite, as the largest float64 often stands for "no limit".
        return (
            np.where(np.isinf(array), array, array.clip(dtype.min, dtype.max)) if is_float(dtype) else array
        )

    if tensor.size <= SMALL_ELEMENTS:
        return tensor_of(compute(), dtype)
    return ComputedTensor(compute, dtype, tuple(tensor.shape.numpy()))


@graph_rule(FLOAT32, lossy=True)
def float64_to_float32(editor: Editor) -> None:
    """Computes in float32 what the model computes in float64, which only the slow AI CPU has."""
    wide, region = ir.DataType.DOUBLE, {}
    for node in walk(editor.graph):
        sides = [[editor.facts(value) for value in side] for side in (node.inputs, node.outputs)]
        ports = Ports(*([port for port, facts in enumerate(side) if facts.dtype == wide] for side in sides))
        if node.op_type == "Cast":
            ports = Ports((), ports.outputs)
        plain = not subgraphs(node) and not any(facts.container for side in sides for facts in side)
        if any(ports) and plain and is_editable(editor, node) and schema_of(node):
            region[node] = ports
    retype(editor, narrower_form(editor, FLOAT32, wide, ir.DataType.FLOAT), [region], ir.DataType.FLOAT)
