"""A photograph as the application would send it."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from omforge.accuracy.emulator.program import Array
from omforge.accuracy.samples.files import bad_sample
from omforge.accuracy.samples.ports import InputPort, Sizes
from omforge.diagnostics import OmforgeError
from omforge.settings.aipp.arithmetic import source_size
from omforge.settings.aipp.colour import colour_of
from omforge.settings.aipp.preview import encode, open_image
from omforge.settings.options import Settings

_LETTERBOX_GREY = 114, 114, 114


class Photograph:
    def __init__(self, path: Path, port: InputPort, settings: Settings) -> None:
        self._name, self._port, self._settings = path.name, port, settings
        try:
            self._image = open_image(path)
        except OmforgeError as error:
            raise bad_sample(error.problems[0].summary, error.problems[0].fix) from None

    def misfit(self, shape: Sizes) -> int:
        """How far its size is from that of an input of this shape."""
        return sum(abs(own - wanted) for own, wanted in zip(self._image.size, self._size(shape), strict=True))

    def as_input(self, shape: Sizes) -> Array:
        """Every place in the batch gets the same image."""
        port, settings, image = self._port, self._settings, self._resized(self._size(shape))
        sent_shape = port.sent_shape(shape)
        if port.aipp:
            colour = colour_of(port.aipp)
            # A file that only swaps, or does not, cannot say which order the model takes.
            reverse = settings.image_channels == "BGR" and colour.channels == "RGB" and not colour.from_yuv
            pixels = np.frombuffer(encode(np.asarray(image)[..., :: -1 if reverse else 1], colour), np.uint8)
            return np.array(np.broadcast_to(pixels.reshape(sent_shape[1:]), sent_shape))
        first = self._channels_come_first(shape)
        if shape[-3 if first else -1] == 1:
            pixels = np.asarray(image.convert("L"))[..., None]
        else:
            pixels = np.asarray(image)[..., :: -1 if settings.image_channels == "BGR" else 1]
        if port.dtype.kind == "f":
            channels = pixels.shape[-1]
            pixels = (pixels - np.array(settings.image_mean[:channels])) / settings.image_std[:channels]
        pixels = pixels.transpose(2, 0, 1) if first else pixels
        return np.array(np.broadcast_to(pixels, shape), port.source_dtype, order="C")

    def _size(self, shape: Sizes) -> tuple[int, int]:
        size = (shape[-1], shape[-2]) if self._channels_come_first(shape) else (shape[-2], shape[-3])
        return source_size(self._port.aipp, size) if self._port.aipp else size

    def _channels_come_first(self, shape: Sizes) -> bool:
        if len(shape) < 3 or {shape[-3], shape[-1]}.isdisjoint((1, 3)):
            raise bad_sample(
                f"'{self._name}' is an image, but the input '{self._port.name}' has shape {list(shape)}.",
                "Give .npy files instead.",
                "An image needs one or three channels, before or after its rows and columns.",
            )
        return shape[-3] in (1, 3)

    def _resized(self, size: tuple[int, int]) -> Image.Image:
        bilinear = Image.Resampling.BILINEAR
        if self._settings.image_fit == "crop":
            return ImageOps.fit(self._image, size, bilinear)
        if self._settings.image_fit == "letterbox":
            return ImageOps.pad(self._image, size, bilinear, _LETTERBOX_GREY)
        return self._image.resize(size, bilinear)
