"""The inputs as the application on the board fills them, and what the model makes of that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from omforge.accuracy.emulator.program import Array
from omforge.accuracy.inputs import dtype_of
from omforge.model.graphs import name_of
from omforge.model.run import Arrays
from omforge.model.summary import real_inputs, summarise
from omforge.passes.prepare import Prepared
from omforge.plan.images import image_shape
from omforge.settings.aipp.arithmetic import run_aipp
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.files import load_config
from omforge.settings.aipp.target import target_of

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Sample:
    """By input: what is `sent` to the board, and what the model gets of it, in exact arithmetic and there."""

    label: str
    sent: Arrays
    feeds: Arrays
    chip_feeds: Arrays


@dataclass(frozen=True)
class InputPort:
    """`dtype` is the prepared model's. `aipp` is the static block in front of it, if any."""

    name: str
    dtype: np.dtype[Any]
    source_dtype: np.dtype[Any]
    fed_as_fp16: bool = False
    aipp: Block | None = None

    @property
    def sent_dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.aipp else np.float16 if self.fed_as_fp16 else self.dtype)

    @property
    def accepted_dtypes(self) -> list[np.dtype[Any]]:
        return list(dict.fromkeys([self.sent_dtype, *(() if self.aipp else (self.source_dtype,))]))

    def sent_shape(self, shape: Sizes) -> Sizes:
        return cast(Sizes, image_shape(self.aipp, shape)) if self.aipp else shape

    @np.errstate(over="ignore")
    def receive(self, given: Array, shape: Sizes) -> tuple[Array, Array]:
        """The model's input in exact arithmetic, and on the chip."""
        if self.aipp is None:
            exact = given.astype(self.dtype, copy=False)
            return exact, given.astype(np.float16).astype(self.dtype) if self.fed_as_fp16 else exact
        block, size = self.aipp, (shape[3], shape[2])
        pixels = np.stack([run_aipp(block, image.tobytes(), size, normalise=False) for image in given])
        exact = pixels.astype(self.dtype)
        if self.dtype.kind != "f":
            return exact, exact
        left, right, top, bottom = block.padding or (0, 0, 0, 0)
        inside = exact[..., top : shape[2] - bottom, left : shape[3] - right]
        inside[:] = (inside - np.reshape(block.offsets, (-1, 1, 1))) * np.reshape(block.scales, (-1, 1, 1))
        return exact, np.stack([run_aipp(block, image.tobytes(), size) for image in given]).astype(self.dtype)

    def sent_bytes(self, shape: Sizes) -> int:
        return math.prod(self.sent_shape(shape)) * self.sent_dtype.itemsize


Ports = Mapping[str, InputPort]


def input_ports(prepared: Prepared) -> Ports:
    blocks, settings = _aipp_blocks(prepared), prepared.settings
    before = {name_of(value): dtype_of(value) for value in real_inputs(prepared.reference.graph)}
    return {
        (name := name_of(value)): InputPort(
            name,
            dtype_of(value),
            before.get(name, dtype_of(value)),
            name in settings.input_fp16_nodes,
            blocks.get(name),
        )
        for value in real_inputs(prepared.model.graph)
    }


def make_sample(label: str, given: Arrays, ports: Ports, shapes: Mapping[str, Sizes]) -> Sample:
    received = {name: port.receive(given[name], shapes[name]) for name, port in ports.items()}
    with np.errstate(over="ignore"):
        sent = {name: given[name].astype(port.sent_dtype, copy=False) for name, port in ports.items()}
    feeds, chip_feeds = ({name: pair[side] for name, pair in received.items()} for side in (0, 1))
    return Sample(label, sent, feeds, chip_feeds)


def _aipp_blocks(prepared: Prepared) -> dict[str, Block]:
    path = prepared.settings.insert_op_config_file_path
    if path is None:
        return {}
    target = target_of(prepared.settings, summarise(prepared.model), prepared.shapes)
    config, _ = load_config(path, target)
    return {fed.name: block for block in config.blocks if block.static and (fed := target.input_of(block))}
