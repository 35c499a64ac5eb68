"""An AIPP file as data: what it states, and what atc makes of that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from omforge.settings.aipp import fields
from omforge.settings.aipp.fields import FIELDS, Value
from omforge.settings.aipp.matrices import DEFAULT_FROM_RGB, DEFAULT_FROM_YUV, Conversion

# The keys of a block's first and last line and their comments, beside those of its fields.
OPENING, CLOSING = "aipp_op", "}"


@dataclass(frozen=True)
class Block:
    """One aipp_op. `values` holds only what the file states; indexing falls back on atc's defaults."""

    values: Mapping[str, Value]
    comments: Mapping[str, str] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict, compare=False)

    def __getitem__(self, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        if name in fields.MATRIX:
            default = DEFAULT_FROM_YUV if self["input_format"] == fields.YUV420SP else DEFAULT_FROM_RGB
            return default.matrix[fields.MATRIX.index(name)]
        return FIELDS[name].default

    def integers(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(int(self[name]) for name in names)

    def line(self, name: str) -> int:
        return self.lines.get(name) or self.lines.get(OPENING, 0)

    def updated(self, changes: Mapping[str, Value], without: Iterable[str] = ()) -> "Block":
        dropped = set(without)
        kept = {name: value for name, value in self.values.items() if name not in dropped}
        return replace(self, values={**kept, **changes})

    @property
    def static(self) -> bool:
        return self["aipp_mode"] == fields.STATIC

    @property
    def rank(self) -> int:
        return int(self["related_input_rank"])

    @property
    def from_yuv(self) -> bool:
        return self["input_format"] in (fields.YUV420SP, fields.YUV400)

    @property
    def conversion_fields(self) -> tuple[str, ...]:
        return fields.MATRIX + (fields.INPUT_BIAS if self.from_yuv else fields.OUTPUT_BIAS)

    @property
    def conversion(self) -> Conversion | None:
        numbers = self.integers(self.conversion_fields)
        return Conversion(numbers[:9], numbers[9:]) if self["csc_switch"] else None

    @property
    def channel_count(self) -> int:
        conversion = self.conversion
        grey = conversion is not None and not any(conversion.matrix[3:])
        return 1 if grey or self["input_format"] == fields.YUV400 else 3

    @property
    def crop(self) -> tuple[int, ...] | None:
        """Left, top, width and height. A size of 0 stands for the model's."""
        return self.integers(fields.CROP_START + fields.CROP_SIZE) if self["crop"] else None

    @property
    def padding(self) -> tuple[int, ...] | None:
        """Left, right, top and bottom."""
        return self.integers(fields.PADDING) if self["padding"] else None

    @property
    def offsets(self) -> tuple[float, ...]:
        """What is subtracted from each channel."""
        pairs = zip(fields.MEAN[: self.channel_count], fields.MIN, strict=False)
        return tuple(float(self[mean]) + float(self[minimum]) for mean, minimum in pairs)

    @property
    def scales(self) -> tuple[float, ...]:
        """What each channel is then multiplied by."""
        return tuple(float(self[name]) for name in fields.VAR_RECI[: self.channel_count])

    @property
    def normalises(self) -> bool:
        return any(self.offsets) or any(scale != 1 for scale in self.scales)

    def output_size(self, model: tuple[int, int]) -> tuple[int, int]:
        """Width and height after crop and padding, given the model's."""
        width, height = self.crop[2:] if self.crop else self.integers(fields.SOURCE_SIZE)
        left, right, top, bottom = self.padding or (0, 0, 0, 0)
        return (width or model[0]) + left + right, (height or model[1]) + top + bottom


@dataclass(frozen=True)
class Config:
    """`remarks` are the comments after the last block."""

    blocks: tuple[Block, ...] = ()
    remarks: str = ""
