"""The user's own edits: cuts, overridden attributes and fixed inputs. They make the reference model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from omforge.diagnostics import Diagnostic, OmforgeError, SettingsError
from omforge.model.analysis.annotate import with_inferred_shapes
from omforge.model.graphs import in_dependency_order, name_of, values_read, walk
from omforge.model.record import Rewrite
from omforge.model.source import Source
from omforge.model.summary import real_inputs, summarise
from omforge.model.tensors import ComputedTensor
from omforge.passes.overrides import override_attributes
from omforge.passes.unknown_names import unknown_name
from omforge.settings.model_summary import ModelSummary
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import Settings
from omforge.settings.shapes import is_static

CUT = "cut"


@dataclass(frozen=True)
class Edited:
    """`settings` no longer speak of inputs that a cut took away."""

    model: ir.Model
    summary: ModelSummary
    settings: Settings
    rewrites: tuple[Rewrite, ...] = ()


def cut_and_override(source: Source, settings: Settings) -> Edited:
    if source.problems:
        raise OmforgeError(*source.problems)
    settings = fold_option_maps(settings)
    if not (settings.out_nodes or settings.cut_inputs or settings.node_attributes):
        return Edited(source.model, source.summary, settings)
    model = source.model.clone()
    rewrites = override_attributes(model, settings.node_attributes)
    if settings.out_nodes or settings.cut_inputs:
        static = {name: shape for name, shape in settings.input_shape.items() if is_static(shape)}
        model = with_inferred_shapes(model, static)  # type: ignore[arg-type]
        rewrites.append(_cut(model.graph, settings))
    summary = summarise(model)
    gone = {port.name for port in source.summary.inputs} - {port.name for port in summary.inputs}
    by_input = ("input_shape", "input_shape_range", "input_ranges", "input_values")
    changes = {
        option: {name: entry for name, entry in getattr(settings, option).items() if name not in gone}
        for option in by_input
    }
    return Edited(model, summary, settings.updated(changes), tuple(rewrites))


def with_fixed_inputs(
    model: ir.Model, values: Mapping[str, tuple[float, ...]], shapes: Mapping[str, tuple[int, ...]]
) -> ir.Model:
    if not values:
        return model
    model = model.clone()
    for value in real_inputs(model.graph):
        if (name := name_of(value)) in values and value.dtype is not None:
            value.const_value = _filled(values[name], value.dtype, shapes[name])
            value.shape = ir.Shape(shapes[name])
            model.graph.inputs.remove(value)
            model.graph.register_initializer(value)
    model.ir_version = max(model.ir_version, 4)  # before that, every initializer had to be an input
    return model


def _filled(numbers: tuple[float, ...], dtype: ir.DataType, shape: tuple[int, ...]) -> ir.TensorProtocol:
    return ComputedTensor(lambda: np.resize(np.array(numbers, dtype.numpy()), shape), dtype, shape)


def _cut(graph: ir.Graph, settings: Settings) -> Rewrite:
    tensors = {
        name_of(v): v for v in (*real_inputs(graph), *(v for node in graph for v in node.outputs)) if v.name
    }
    nodes = {name_of(node): node for node in graph}
    outputs = [_find_output(entry, tensors, nodes) for entry in settings.out_nodes] or list(graph.outputs)
    if settings.out_nodes and len(set(outputs)) < len(outputs):
        raise _bad_cut("Two of the outputs are the same tensor.", "Name each once.", "out_nodes")
    used_before = _read_by(graph, graph.outputs)
    graph.outputs[:] = outputs
    new_inputs = [
        _make_input(graph, _find_tensor("cut_inputs", name, tensors)) for name in settings.cut_inputs
    ]

    kept = in_dependency_order(graph, (node for value in outputs if (node := value.producer())))
    used = _read_by(kept, outputs)
    if unread := [value.name for value in new_inputs if value not in used]:
        raise _bad_cut(f"No output depends on the cut input '{unread[0]}'.", "Cut above an output.")
    removed = set(graph).difference(kept)
    names = tuple(name_of(node) for node in walk(node for node in graph if node in removed))
    for node in walk(removed):
        node.resize_inputs(0)
    graph.remove(removed)
    graph.inputs[:] = [v for v in graph.inputs if v in used or not (v in used_before or v.is_initializer())]
    for name in [name for name, value in graph.initializers.items() if value not in used]:
        del graph.initializers[name]
    return Rewrite(CUT, names, ())


def _read_by(nodes: Iterable[ir.Node], outputs: Iterable[ir.Value]) -> set[ir.Value]:
    return {*outputs, *(value for node in nodes for value in values_read(node))}


def _make_input(graph: ir.Graph, value: ir.Value) -> ir.Value:
    if value.is_graph_input():
        return value
    if value.is_graph_output():
        raise _bad_cut(f"'{value.name}' cannot be both an input and an output.", "Cut at an earlier tensor.")
    if value.type is None:
        raise _bad_cut(f"The type of '{value.name}' is not known.", "Cut above the unknown operator.")
    new = ir.Value(name=value.name, type=value.type, shape=value.shape)
    value.replace_all_uses_with(new)
    value.name = f"{value.name}_before_cut"  # its producer may live on for the sake of another output
    graph.inputs.append(new)
    return new


def _find_output(entry: str, tensors: Mapping[str, ir.Value], nodes: Mapping[str, ir.Node]) -> ir.Value:
    """atc's own reading, `node:index`, comes before a tensor that happens to be named so."""
    name, _, index = entry.rpartition(":")
    if name in nodes and index.isdecimal():
        if int(index) >= len(nodes[name].outputs) or not nodes[name].outputs[int(index)].name:
            raise _bad_cut(f"Node '{name}' has no output {index}.", "Count outputs from 0.", "out_nodes")
        return nodes[name].outputs[int(index)]
    if entry not in tensors and index.isdecimal() and name:
        raise SettingsError(unknown_name("out_nodes", "node", name, nodes))
    if entry not in tensors and entry in nodes:
        raise _bad_cut(f"'{entry}' is a node, not a tensor.", f"Write '{entry}:0'.", "out_nodes")
    value = _find_tensor("out_nodes", entry, tensors)
    if value.is_graph_input():
        raise _bad_cut(f"'{entry}' is an input of the model.", "Choose the output of a node.", "out_nodes")
    return value


def _find_tensor(option: str, name: str, tensors: Mapping[str, ir.Value]) -> ir.Value:
    if name not in tensors:
        raise SettingsError(unknown_name(option, "tensor", name, tensors))
    return tensors[name]


def _bad_cut(summary: str, fix: str, option: str = "cut_inputs") -> SettingsError:
    return SettingsError(Diagnostic(code="graph.bad-cut", summary=summary, fix=fix, option=option))
