"""The images that AIPP reads in place of a model's inputs."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from omforge.plan.layouts import Image
from omforge.settings.aipp import fields
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.files import load_config
from omforge.settings.aipp.target import Input, Target
from omforge.views.plan import Sizes

_PIXEL_BYTES = {fields.XRGB8888: 4, fields.YUV400: 1}


def input_images(config: Path, inputs: Sequence[str]) -> Iterator[tuple[str, Image]]:
    target = Target(tuple(map(Input, inputs)))
    for block in load_config(config, Target())[0].blocks:
        if fed := target.input_of(block):
            yield fed.name, Image(block.static, partial(image_shape, block))


def image_shape(block: Block, shape: Sizes) -> Sizes:
    """Dynamic AIPP states only the number of bytes."""
    if not block.static:
        return (shape[0], int(block["max_src_image_size"]))
    width, height = block.integers(fields.SOURCE_SIZE)
    rows, columns = height or shape[2], width or shape[3]
    if block["input_format"] == fields.YUV420SP:
        return (shape[0], rows and rows * 3 // 2, columns, 1)
    return (shape[0], rows, columns, _PIXEL_BYTES.get(str(block["input_format"]), 3))
