"""The types and layouts in which the application feeds a model and gets its results, AIPP included."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.registry import NC1HWC0, plain_dtype
from omforge.model.graphs import name_of
from omforge.plan.layouts import BLOCK, PLAIN, Image, Layout
from omforge.plan.precision import F16, FLOATS
from omforge.plan.steps import StepGraph
from omforge.settings.kinds.scalars import types_by_output
from omforge.settings.options import Settings

IMAGE = Layout(NC1HWC0, BLOCK)

_FLOAT8 = {"fp8e5m2": "float8_e5m2", "fp8e4m3fn": "float8_e4m3fn"}


class Edge(NamedTuple):
    """With no `dtype`, a tensor comes or goes in whichever type suits its neighbour."""

    dtype: str | None
    layout: Layout = PLAIN
    aipp: Image | None = None


def input_edges(graph: StepGraph, inputs: Sequence[ir.Value], settings: Settings) -> dict[ir.Value, Edge]:
    blocked = dict(zip(settings.input_fp16_nodes, settings.is_input_adjust_hw_layout, strict=False))
    edges = {value: Edge(graph.dtype(value)) for value in inputs}
    for value in inputs:
        if value.name in settings.input_fp16_nodes:
            edges[value] = Edge(F16, _image_if(blocked.get(name_of(value)), graph, value))
    if settings.insert_op_config_file_path:
        from omforge.plan.images import input_images

        named = {name_of(value): value for value in inputs}
        for name, image in input_images(settings.insert_op_config_file_path, list(named)):
            if graph.facts(named[name]).rank == 4:
                edges[named[name]] = Edge(F16, IMAGE, image)
    return edges


def fed_types(inputs: Mapping[ir.Value, Edge]) -> dict[ir.Value | None, str]:
    return {value: edge.dtype for value, edge in inputs.items() if edge.dtype}


def output_edges(graph: StepGraph, settings: Settings) -> list[Edge]:
    by_output, edges = types_by_output(settings.output_type), []
    for position, value in enumerate(graph.outputs):
        own, producer = graph.dtype(value), value.producer()
        stated = settings.output_type if own in FLOATS and not by_output else None
        names = (name_of(value), f"{producer.name}:{value.index()}" if producer else "")
        stated = next((by_output[name] for name in names if name in by_output), stated)
        dtype = plain_dtype(stated or own)
        layout = _image_if(any(settings.is_output_adjust_hw_layout[position : position + 1]), graph, value)
        edges.append(Edge(F16 if layout.c0 else _FLOAT8.get(dtype, dtype), layout))
    return edges


def _image_if(wanted: bool | None, graph: StepGraph, value: ir.Value) -> Layout:
    return IMAGE if wanted and graph.facts(value).rank == 4 else PLAIN
