"""The types and layouts in which the application feeds a model and gets its results, AIPP included."""

from collections.abc import Sequence
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.registry import NC1HWC0, plain_dtype
from omforge.model.graphs import name_of
from omforge.plan.layouts import BLOCK, PLAIN, Layout
from omforge.plan.precision import F16, FLOATS
from omforge.plan.steps import StepGraph
from omforge.settings.aipp import fields
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.files import load_config
from omforge.settings.aipp.target import Input, Target
from omforge.settings.kinds.scalars import types_by_output
from omforge.settings.options import Settings
from omforge.views.plan import Sizes

IMAGE = Layout(NC1HWC0, BLOCK)

_PIXEL_BYTES = {fields.XRGB8888: 4, fields.YUV400: 1}
_FLOAT8 = {"fp8e5m2": "float8_e5m2", "fp8e4m3fn": "float8_e4m3fn"}


class Edge(NamedTuple):
    """With no `dtype`, a tensor comes or goes in whichever type suits its neighbour."""

    dtype: str | None
    layout: Layout = PLAIN
    aipp: Block | None = None


def input_edges(graph: StepGraph, inputs: Sequence[ir.Value], settings: Settings) -> dict[ir.Value, Edge]:
    blocked = dict(zip(settings.input_fp16_nodes, settings.is_input_adjust_hw_layout, strict=False))
    edges = {value: Edge(graph.dtype(value)) for value in inputs}
    for value in inputs:
        if value.name in settings.input_fp16_nodes:
            edges[value] = Edge(F16, _image_if(blocked.get(name_of(value)), graph, value))
    if settings.insert_op_config_file_path:
        target = Target(tuple(Input(name_of(value)) for value in inputs))
        named = {name_of(value): value for value in inputs}
        for block in load_config(settings.insert_op_config_file_path, Target())[0].blocks:
            if (image := target.input_of(block)) and graph.facts(named[image.name]).rank == 4:
                edges[named[image.name]] = Edge(F16, IMAGE, block)
    return edges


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


def image_shape(block: Block, shape: Sizes) -> Sizes:
    """The bytes that AIPP reads to make a tensor of this shape. Dynamic AIPP states only their number."""
    if not block.static:
        return (shape[0], int(block["max_src_image_size"]))
    width, height = block.integers(fields.SOURCE_SIZE)
    rows, columns = height or shape[2], width or shape[3]
    if block["input_format"] == fields.YUV420SP:
        return (shape[0], rows and rows * 3 // 2, columns, 1)
    return (shape[0], rows, columns, _PIXEL_BYTES.get(str(block["input_format"]), 3))
