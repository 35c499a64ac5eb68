from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PIL import Image

from omforge.diagnostics import OmforgeError
from omforge.settings.aipp.arithmetic import run_aipp
from omforge.settings.aipp.checks import check_config
from omforge.settings.aipp.colour import CHANNEL_ORDERS, GREY, PIXEL_FORMATS, Colour
from omforge.settings.aipp.config import Config
from omforge.settings.aipp.matrices import STANDARDS
from omforge.settings.aipp.preview import open_image, preview
from omforge.settings.aipp.read import read_config
from omforge.settings.aipp.recipe import PRESETS, Recipe, build_block, recipe_of, with_recipe
from omforge.settings.aipp.target import Input, Target
from omforge.settings.aipp.write import write_config
from tests.support.aipp import aipp_text

COLOURS = [
    colour
    for colour in map(Colour, *zip(*product(PIXEL_FORMATS, CHANNEL_ORDERS, STANDARDS), strict=True))
    if (colour.uses_standard or colour.standard == STANDARDS[0])
    and (colour.pixels != GREY or colour.channels == GREY)
]
# Flat in blocks of 2 by 2, so that YUV420SP loses nothing.
PHOTO = np.random.default_rng(0).integers(30, 226, (4, 6, 3), np.uint8).repeat(2, 0).repeat(2, 1)


def block_of(fields, input_format="RGB888_U8"):
    return read_config(aipp_text(fields, base=f"aipp_mode: static, input_format: {input_format}")).blocks[0]


def by_the_standard(colour):
    """PHOTO in the model's channels, from the definitions of BT.601 and BT.709."""
    red, green, blue = PHOTO.transpose(2, 0, 1).astype(float)
    kr, kb = (0.299, 0.114) if "601" in colour.standard else (0.2126, 0.0722)
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    floor, luma_span, chroma_span = (16, 219 / 255, 224 / 255) if "limited" in colour.standard else (0, 1, 1)
    planes = {
        "R": red,
        "G": green,
        "B": blue,
        "Y": floor + luma_span * luma,
        "U": 128 + chroma_span * (blue - luma) / (2 - 2 * kb),
        "V": 128 + chroma_span * (red - luma) / (2 - 2 * kr),
    }
    return np.stack([planes[name] for name in ("Y" if colour.channels == GREY else colour.channels)])


def test_every_colour_choice_gives_the_model_its_channels_and_reads_back():
    for colour in COLOURS:
        config = read_config(write_config(Config((build_block(Recipe(colour)),))))
        assert check_config(config, Target()) == [], colour
        assert recipe_of(config.blocks[0]).colour == colour
        tensor = preview(Image.fromarray(PHOTO), config.blocks[0], None).tensor
        np.testing.assert_allclose(tensor, by_the_standard(colour), atol=3, err_msg=str(colour))


@pytest.mark.parametrize(
    ("input_format", "fields", "sent", "first_pixel"),
    [
        ("RGB888_U8", "rbuv_swap_switch: true", [1, 2, 3] * 4, [3, 2, 1]),
        ("XRGB8888_U8", "", [1, 2, 3, 4] * 4, [1, 2, 3]),
        ("XRGB8888_U8", "ax_swap_switch: true, rbuv_swap_switch: true", [1, 2, 3, 4] * 4, [4, 3, 2]),
        ("YUV420SP_U8", "rbuv_swap_switch: true", [1, 2, 3, 4, 5, 6], [1, 6, 5]),
        ("YUV420SP_U8", "csc_switch: true", [81, 0, 0, 0, 90, 240], [0, 0, 255]),
        ("YUV400_U8", "mean_chn_0: 3, min_chn_0: 0.5, var_reci_chn_0: 0.25", [1, 2, 3, 4], [-0.625]),
        ("YUV400_U8", "min_chn_0: 123.675", [124] * 4, [0.3125]),  # float16 holds it as 123.6875
    ],
)
def test_arithmetic_on_known_bytes(input_format, fields, sent, first_pixel):
    assert run_aipp(block_of(fields, input_format), bytes(sent), (2, 2))[:, 0, 0].tolist() == first_pixel


def test_crop_normalisation_and_padding():
    imagenet = PRESETS["ImageNet"]
    recipe = Recipe(Colour("BGR"), imagenet, (12, 8), (2, 1, 6, 4), (1, 2, 3, 0), 0.5)
    block = build_block(recipe)
    assert recipe_of(block) == recipe
    shown = preview(Image.fromarray(PHOTO), block, Input("x", shape=(1, 3, 7, 9)))
    expected = np.full((7, 9, 3), 0.5)
    expected[3:, 1:7] = (PHOTO[1:5, 2:8] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    np.testing.assert_allclose(shown.tensor, expected.transpose(2, 0, 1), atol=3e-3)
    np.testing.assert_array_equal(shown.picture[3:, 1:7], PHOTO[1:5, 2:8])
    assert shown.ranges["B"][0] == pytest.approx(expected[..., 2].min(), abs=3e-3)


def test_a_uint8_input_is_not_normalised():
    shown = preview(Image.fromarray(PHOTO), block_of("min_chn_0: 9"), Input("x", "uint8", (1, 3, 8, 12)))
    np.testing.assert_array_equal(shown.tensor, PHOTO.transpose(2, 0, 1))


def test_a_change_leaves_the_rest_of_a_block_alone():
    block = block_of("csc_switch: true, matrix_r0c0: 7, var_reci_chn_0: 0.017124753831663668, min_chn_3: 1")
    recipe = recipe_of(block)
    assert recipe.colour.standard is None
    changed = with_recipe(block, replace(recipe, colour=replace(recipe.colour, pixels="BGR")))
    assert changed.values == {**block.values, "rbuv_swap_switch": True}


def test_sixteen_bit_images_are_scaled_and_other_files_refused(tmp_path):
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    assert open_image(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)
    (tmp_path / "text.png").write_bytes(b"no image")
    with pytest.raises(OmforgeError, match="cannot be read as an image"):
        open_image(tmp_path / "text.png")
