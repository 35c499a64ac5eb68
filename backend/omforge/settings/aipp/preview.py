"""What the model receives for a photograph: encoded as the application would send it, then AIPP's work."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.settings.aipp import fields
from omforge.settings.aipp.arithmetic import convert, run_aipp, source_size
from omforge.settings.aipp.colour import GREY, PIXEL_FORMATS, Colour, colour_of
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.matrices import JPEG, RGB_TO_YUV, YUV_TO_RGB
from omforge.settings.aipp.target import Input

_LARGEST_SIDE = 4096


@dataclass(frozen=True)
class Preview:
    """`picture` is `tensor` made visible again, as rows, columns and RGB.

    `ranges` has the lowest, mean and highest value of each channel, by its name.
    """

    tensor: NDArray[np.float16]
    picture: NDArray[np.uint8]
    ranges: dict[str, tuple[float, float, float]]
    source_size: tuple[int, int]


def open_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I;16"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return image.convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        summary = f"'{path.name}' cannot be read as an image."
        fix = "Choose a PNG, JPEG or BMP file."
        raise OmforgeError(Diagnostic(code="aipp.image", summary=summary, fix=fix)) from error


def encode(rgb: NDArray[np.uint8], colour: Colour) -> bytes:
    """Rows, columns and RGB, to the bytes of one image in the chosen pixel format."""
    pixels = PIXEL_FORMATS[colour.pixels]
    if not colour.from_yuv:
        ordered = rgb[..., ::-1] if pixels.reversed else rgb
        spare = (1, 0) if pixels.spare_first else (0, int(pixels.input_format == fields.XRGB8888))
        return np.pad(ordered, ((0, 0), (0, 0), spare), constant_values=255).tobytes()
    yuv = convert(rgb, RGB_TO_YUV[colour.standard or JPEG], from_yuv=False)
    if colour.pixels == GREY:
        return yuv[..., 0].tobytes()
    height, width, _ = yuv.shape
    blocks = yuv[..., [2, 1] if pixels.reversed else [1, 2]].reshape(height // 2, 2, width // 2, 2, 2)
    return yuv[..., 0].tobytes() + bytes(blocks.mean(axis=(1, 3)).round().astype(np.uint8))


def preview(image: Image.Image, block: Block, model_input: Input | None) -> Preview:
    """The block must be static and pass its checks. The image is resized here, as the host would."""
    model_size = (model_input and model_input.size) or _size_without_model(image, block)
    size = source_size(block, model_size)
    colour = colour_of(block)
    sent = encode(np.asarray(image.resize(size, Image.Resampling.BILINEAR)), colour)
    normalise = model_input is None or model_input.dtype != "uint8"
    tensor = run_aipp(block, sent, model_size, normalise=normalise)
    values = tensor.transpose(1, 2, 0).astype(np.float32)
    if normalise:
        values = values / np.array([scale or 1 for scale in block.scales]) + np.array(block.offsets)
    picture = _as_rgb(np.nan_to_num(values).clip(0, 255).round().astype(np.uint8), colour)
    ranges = {
        name: (float(channel.min()), float(channel.mean()), float(channel.max()))
        for name, channel in zip(
            [GREY] if len(tensor) == 1 else colour.channels, tensor.astype(np.float32), strict=True
        )
    }
    return Preview(tensor, picture, ranges, size)


def _size_without_model(image: Image.Image, block: Block) -> tuple[int, int]:
    own_width, own_height = (min(max(side - side % 2, 2), _LARGEST_SIDE) for side in image.size)
    width, height = source_size(block, (own_width, own_height))
    left, top, *_ = block.crop or (0, 0)
    return width - left, height - top


def _as_rgb(pixels: NDArray[np.uint8], colour: Colour) -> NDArray[np.uint8]:
    if pixels.shape[2] == 1:
        return pixels.repeat(3, axis=2)
    if colour.channels.startswith("Y"):
        yuv = pixels[..., [colour.channels.index(name) for name in "YUV"]]
        return convert(yuv, YUV_TO_RGB[colour.standard or JPEG], from_yuv=True)
    return pixels[..., [colour.channels.index(name) for name in "RGB"]]
