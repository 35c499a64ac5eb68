"""Preprocessing as people describe it, turned into a static AIPP block and read back from one."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from omforge.settings.aipp import fields
from omforge.settings.aipp.colour import Colour, colour_of, with_colour
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.fields import Value


class Normalisation(NamedTuple):
    """(pixel - mean) / std, in pixel values of 0 to 255 and in the model's channel order."""

    mean: tuple[float, ...] = (0, 0, 0)
    std: tuple[float, ...] = (1, 1, 1)

    def for_channels(self, order: str) -> "Normalisation":
        """A preset, which is given for R, G and B, in another order."""
        step = -1 if order == "BGR" else 1
        return Normalisation(self.mean[::step], self.std[::step])

    def close_to(self, other: "Normalisation") -> bool:
        pairs = [*zip(self.mean, other.mean, strict=False), *zip(self.std, other.std, strict=False)]
        return all(math.isclose(ours, theirs, rel_tol=1e-4) for ours, theirs in pairs)


PRESETS = {
    "None (0 to 255)": Normalisation(),
    "0 to 1": Normalisation(std=(255, 255, 255)),
    "-1 to 1": Normalisation((127.5, 127.5, 127.5), (127.5, 127.5, 127.5)),
    "ImageNet": Normalisation((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "ImageNet mean only (Caffe)": Normalisation((123.68, 116.779, 103.939)),
}


@dataclass(frozen=True)
class Recipe:
    """Sizes are width and height, and 0 stands for the model's. `crop` is left, top, width and height;
    `padding` is left, right, top and bottom."""

    colour: Colour = field(default_factory=Colour)
    normalisation: Normalisation = field(default_factory=Normalisation)
    source_size: tuple[int, ...] = (0, 0)
    crop: tuple[int, ...] | None = None
    padding: tuple[int, ...] | None = None
    padding_value: float = 0.0


def recipe_of(block: Block) -> Recipe:
    mean = tuple(
        round(float(block[a]) + float(block[b]), 9) for a, b in zip(fields.MEAN[:3], fields.MIN, strict=False)
    )
    std = tuple(_reciprocal(float(block[name]), digits=6) for name in fields.VAR_RECI[:3])
    return Recipe(
        colour=colour_of(block),
        normalisation=Normalisation(mean, std),
        source_size=block.integers(fields.SOURCE_SIZE),
        crop=block.crop,
        padding=block.padding,
        padding_value=float(block["padding_value"]),
    )


def build_block(recipe: Recipe, rank: int = 0) -> Block:
    empty = Block({"aipp_mode": fields.STATIC, "related_input_rank": rank, "input_format": fields.RGB888})
    return with_recipe(empty, recipe)


def with_recipe(block: Block, recipe: Recipe) -> Block:
    """Rewrites only the parts that differ, so that the rest keeps the file's own numbers."""
    old = recipe_of(block)
    if recipe.colour != old.colour:
        block = with_colour(block, recipe.colour)
    if recipe.source_size != old.source_size:
        block = block.updated(dict(zip(fields.SOURCE_SIZE, recipe.source_size, strict=True)))
    if recipe.crop != old.crop:
        block = _with_group(block, "crop", fields.CROP_START + fields.CROP_SIZE, recipe.crop)
    if recipe.padding != old.padding:
        block = _with_group(block, "padding", fields.PADDING, recipe.padding)
    if recipe.padding_value != old.padding_value:
        block = block.updated({"padding_value": recipe.padding_value})
    return block.updated(_normalisation_changes(old.normalisation, recipe.normalisation))


def _with_group(block: Block, switch: str, names: tuple[str, ...], numbers: tuple[int, ...] | None) -> Block:
    if numbers is None:
        return block.updated({}, without=(switch, *names))
    return block.updated({switch: True, **dict(zip(names, numbers, strict=True))})


def _normalisation_changes(old: Normalisation, new: Normalisation) -> dict[str, Value]:
    changes: dict[str, Value] = {}
    for channel, (mean, std) in enumerate(zip(new.mean, new.std, strict=True)):
        if mean != old.mean[channel]:
            # The whole part is subtracted exactly, so only the fraction is rounded to float16.
            whole = min(max(int(mean), 0), 255)
            changes |= {fields.MEAN[channel]: whole, fields.MIN[channel]: round(float(mean) - whole, 9)}
        if std != old.std[channel]:
            changes[fields.VAR_RECI[channel]] = _reciprocal(std, digits=10)
    return changes


def _reciprocal(number: float, digits: int) -> float:
    """0 stays 0, for the checks to speak of."""
    return float(f"{1 / number:.{digits}g}") if number else 0.0
