"""From "these pixels, that channel order" to AIPP's formats, switches and matrices, and back."""

from dataclasses import dataclass
from typing import NamedTuple

from omforge.settings.aipp import fields, matrices
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.fields import Value
from omforge.settings.aipp.matrices import JPEG, STANDARDS, Conversion

GREY = "Grey"


class PixelFormat(NamedTuple):
    """`reversed` has B before R, or V before U; `spare_first` starts each pixel with its unused byte."""

    input_format: str
    reversed: bool = False
    spare_first: bool = False


PIXEL_FORMATS = {
    "RGB": PixelFormat(fields.RGB888),
    "BGR": PixelFormat(fields.RGB888, reversed=True),
    "NV12": PixelFormat(fields.YUV420SP),
    "NV21": PixelFormat(fields.YUV420SP, reversed=True),
    "RGBX": PixelFormat(fields.XRGB8888),
    "BGRX": PixelFormat(fields.XRGB8888, reversed=True),
    "XRGB": PixelFormat(fields.XRGB8888, spare_first=True),
    "XBGR": PixelFormat(fields.XRGB8888, reversed=True, spare_first=True),
    GREY: PixelFormat(fields.YUV400),
}
CHANNEL_ORDERS = ("RGB", "BGR", "YUV", "YVU", GREY)

_SWITCHES = ("rbuv_swap_switch", "ax_swap_switch", "csc_switch")
_NOTE = "{0.pixels} pixels for a model that takes {0.channels}"


@dataclass(frozen=True)
class Colour:
    """`standard` is None for a matrix of the file's own, which is then left as it is."""

    pixels: str = "RGB"
    channels: str = "RGB"
    standard: str | None = JPEG

    @property
    def from_yuv(self) -> bool:
        return PIXEL_FORMATS[self.pixels].input_format in (fields.YUV420SP, fields.YUV400)

    @property
    def uses_standard(self) -> bool:
        return GREY not in (self.pixels, self.channels) and self.from_yuv != self.channels.startswith("Y")


def _conversion(colour: Colour) -> Conversion | None:
    if colour.channels == GREY and colour.pixels != GREY:
        return matrices.YUV_TO_GREY if colour.from_yuv else matrices.RGB_TO_GREY
    if not colour.uses_standard or colour.standard is None:
        return None
    conversion = (matrices.YUV_TO_RGB if colour.from_yuv else matrices.RGB_TO_YUV)[colour.standard]
    return conversion.with_rows(*{"BGR": (2, 1, 0), "YVU": (0, 2, 1)}.get(colour.channels, (0, 1, 2)))


def _with_fields(block: Block, colour: Colour) -> Block:
    pixels = PIXEL_FORMATS[colour.pixels]
    conversion = _conversion(colour)
    converts = conversion is not None or colour.standard is None
    # A matrix wants its input in the plain order, and puts the output in the model's by itself.
    wants_reversed = not converts and colour.pixels != GREY and colour.channels in ("BGR", "YVU")
    switches = zip(_SWITCHES, (pixels.reversed != wants_reversed, pixels.spare_first, converts), strict=True)
    changes: dict[str, Value] = {
        "input_format": pixels.input_format,
        **{name: on for name, on in switches if on},
    }
    if colour.standard is None:
        return block.updated(changes, without=_SWITCHES)
    block = block.updated(changes, without=_SWITCHES + fields.MATRIX + fields.INPUT_BIAS + fields.OUTPUT_BIAS)
    if conversion is None:
        return block
    return block.updated(dict(zip(block.conversion_fields, conversion.matrix + conversion.bias, strict=True)))


def with_colour(block: Block, colour: Colour) -> Block:
    """Where the fields would read back as another choice (BGR for BGR is written like RGB for RGB), a
    comment records this one."""
    earlier = block.comments.get("input_format", "").splitlines()
    comments = [line for line in earlier if line != _NOTE.format(colour_of(block))]
    plain = _with_comment(_with_fields(block, colour), comments)
    read = colour_of(plain)
    if (read.pixels, read.channels) == (colour.pixels, colour.channels) or colour.standard is None:
        return plain
    return _with_comment(plain, [*comments, _NOTE.format(colour)])


def _with_comment(block: Block, lines: list[str]) -> Block:
    comments = {**block.comments, "input_format": "\n".join(lines)}
    return Block(block.values, {name: text for name, text in comments.items() if text}, block.lines)


def _effect(block: Block) -> tuple[object, ...]:
    spare_first = block["ax_swap_switch"] and block["input_format"] == fields.XRGB8888
    return block["rbuv_swap_switch"], spare_first, block.conversion


def colour_of(block: Block) -> Colour:
    """A file cannot tell RGB for an RGB model from BGR for a BGR one: the model is taken to want RGB."""
    formats = [name for name, pixels in PIXEL_FORMATS.items() if pixels.input_format == block["input_format"]]
    if formats in ([], [GREY]):
        return Colour(GREY, GREY) if formats else Colour()
    choices = [
        Colour(p, order, standard) for order in CHANNEL_ORDERS for p in formats for standard in STANDARDS
    ]
    matches = [colour for colour in choices if _effect(_with_fields(block, colour)) == _effect(block)]
    if not matches:
        order = GREY if block.channel_count == 1 else "RGB" if block.from_yuv else "YUV"
        choices = [Colour(pixels, order, None) for pixels in formats]
        matches = [colour for colour in choices if _effect(_with_fields(block, colour)) == _effect(block)]
    comments = block.comments.get("input_format", "").splitlines()
    return next((colour for colour in matches if _NOTE.format(colour) in comments), matches[0])
