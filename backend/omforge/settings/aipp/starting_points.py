"""What the form fills in when something is turned on or changed, so that one click gives a valid file."""

from dataclasses import replace

from omforge.settings.aipp import fields
from omforge.settings.aipp.colour import GREY, Colour
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.matrices import JPEG
from omforge.settings.aipp.recipe import PRESETS, Recipe, build_block
from omforge.settings.aipp.target import Input

_USUAL_SIZE = (224, 224)


def new_block(mode: str, rank: int, port: Input | None) -> Block:
    size = port.size if port else None
    if mode == fields.DYNAMIC:
        width, height = size or _USUAL_SIZE
        buffer = (port.largest_batch if port else 1) * width * height * 3
        return Block({"aipp_mode": mode, "related_input_rank": rank, "max_src_image_size": buffer})
    grey = port is not None and port.shape is not None and port.shape[1:2] == (1,)
    return build_block(Recipe(Colour(GREY, GREY) if grey else Colour(), source_size=size or (0, 0)), rank)


def _sizes(recipe: Recipe, port: Input | None) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The source's and the model's."""
    model = port.size if port else None
    source = tuple(
        stated or usual for stated, usual in zip(recipe.source_size, model or _USUAL_SIZE, strict=True)
    )
    return source, model or source


def with_centre_crop(recipe: Recipe, port: Input | None) -> Recipe:
    source, model = _sizes(recipe, port)
    size = tuple(map(min, source, model))
    # An even start suits every pixel format.
    start = ((whole - part) // 4 * 2 for whole, part in zip(source, size, strict=True))
    return replace(recipe, source_size=source, crop=(*start, *size))


def with_even_padding(recipe: Recipe, port: Input | None) -> Recipe:
    source, model = _sizes(recipe, port)
    widest = int(fields.FIELDS[fields.PADDING[0]].high)
    sides: list[int] = []
    for inner, outer in zip(recipe.crop[2:] if recipe.crop else source, model, strict=True):
        gap = min(max(outer - inner, 0), 2 * widest)
        sides += [gap // 2, gap - gap // 2]
    return replace(recipe, source_size=source, padding=tuple(sides))


def preset_of(recipe: Recipe) -> str | None:
    count = 1 if recipe.colour.channels == GREY else 3
    used = recipe.normalisation._replace(
        mean=recipe.normalisation.mean[:count], std=recipe.normalisation.std[:count]
    )
    return next(
        (
            name
            for name, preset in PRESETS.items()
            if preset.for_channels(recipe.colour.channels).close_to(used)
        ),
        None,
    )


def with_preset(recipe: Recipe, name: str) -> Recipe:
    return replace(recipe, normalisation=PRESETS[name].for_channels(recipe.colour.channels))


def with_colour_choice(recipe: Recipe, chosen: Colour) -> Recipe:
    """A preset follows the channel order, and a matrix of the file's own goes when it no longer fits."""
    old = recipe.colour
    if GREY in (chosen.pixels, old.pixels) and chosen.pixels != old.pixels:
        chosen = replace(chosen, channels=GREY if chosen.pixels == GREY else "RGB")
    if chosen.standard is None and (chosen.channels, chosen.from_yuv) != (old.channels, old.from_yuv):
        chosen = replace(chosen, standard=JPEG)
    changed, preset = replace(recipe, colour=chosen), preset_of(recipe)
    return with_preset(changed, preset) if preset and chosen.channels != old.channels else changed
