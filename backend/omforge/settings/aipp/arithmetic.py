"""AIPP's own arithmetic. It follows the one kernel that is open to read, the Ascend 950's: on other chips
a converted colour may differ by 1."""

import numpy as np
from numpy.typing import NDArray

from omforge.settings.aipp import fields
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.matrices import Conversion


def source_size(block: Block, model_size: tuple[int, int]) -> tuple[int, int]:
    width, height = block.integers(fields.SOURCE_SIZE)
    return width or model_size[0], height or model_size[1]


def run_aipp(
    block: Block, image: bytes, model_size: tuple[int, int], *, normalise: bool = True
) -> NDArray[np.float16]:
    """One image as the application sends it, to the model's input as channels, rows and columns.

    The block must be static and pass its checks. The chip does not `normalise` for a uint8 input.
    """
    pixels = _fetch(block, image, *source_size(block, model_size))
    if block.crop:
        left, top, width, height = block.crop
        pixels = pixels[top : top + (height or model_size[1]), left : left + (width or model_size[0])]
    if block["rbuv_swap_switch"]:
        pixels = pixels[..., [0, 2, 1] if block.from_yuv else [2, 1, 0]]
    if block.conversion:
        pixels = convert(pixels, block.conversion, from_yuv=block.from_yuv)
    channels = pixels.transpose(2, 0, 1)[: block.channel_count]
    tensor = _normalise(block, channels) if normalise else channels.astype(np.float16)
    left, right, top, bottom = block.padding or (0, 0, 0, 0)
    return np.pad(
        tensor, ((0, 0), (top, bottom), (left, right)), constant_values=float(block["padding_value"])
    )


def convert(pixels: NDArray[np.uint8], conversion: Conversion, *, from_yuv: bool) -> NDArray[np.uint8]:
    """The bias belongs to the YUV side, whichever that is."""
    matrix = np.array(conversion.matrix, np.int32).reshape(3, 3)
    bias = np.array(conversion.bias, np.int32)
    sums = (pixels - bias if from_yuv else pixels) @ matrix.T
    rounded = (sums + 128) >> 8
    return np.asarray(np.clip(rounded if from_yuv else rounded + bias, 0, 255), np.uint8)


def _fetch(block: Block, image: bytes, width: int, height: int) -> NDArray[np.uint8]:
    """Rows, columns and three channels."""
    data = np.frombuffer(image, np.uint8)
    if block["input_format"] == fields.RGB888:
        return data.reshape(height, width, 3)
    if block["input_format"] == fields.XRGB8888:
        first = int(block["ax_swap_switch"])
        return data.reshape(height, width, 4)[..., first : first + 3]
    luma = data[: height * width].reshape(height, width, 1)
    if block["input_format"] == fields.YUV400:
        return np.concatenate([luma, np.zeros((height, width, 2), np.uint8)], axis=2)
    chroma = data[height * width :].reshape(height // 2, width // 2, 2)
    return np.concatenate([luma, chroma.repeat(2, axis=0).repeat(2, axis=1)], axis=2)


def _normalise(block: Block, channels: NDArray[np.uint8]) -> NDArray[np.float16]:
    def per_channel(names: tuple[str, ...]) -> NDArray[np.float16]:
        return np.array([block[name] for name in names[: len(channels)]], np.float16).reshape(-1, 1, 1)

    # The mean is subtracted as an integer, and float16 holds that difference exactly.
    centred = channels.astype(np.float16) - per_channel(fields.MEAN)
    with np.errstate(over="ignore"):
        return np.asarray((centred - per_channel(fields.MIN)) * per_channel(fields.VAR_RECI), np.float16)
