import pytest

from omforge.settings.input_shapes import resolve_shapes
from omforge.settings.options import Settings
from omforge.settings.side_files.checks import check_side_files
from tests.support.aipp import aipp_text, model_with

IMAGE = (1, 3, 224, 224)
NV12 = "aipp_mode: static, input_format: YUV420SP_U8"
GREY = "aipp_mode: static, input_format: YUV400_U8"
DYNAMIC = "aipp_mode: dynamic"
GEARS = {"input_shape": "x:1,3,-1,-1", "dynamic_image_size": "224,224;448,448"}
BATCHES = {"input_shape": "x:-1,3,224,224", "dynamic_batch_size": "1,8"}
RANGE = {"input_shape": "x:1~8,3,224,224"}


def source(width, height):
    return f"src_image_size_w: {width}, src_image_size_h: {height}"


def case(name, text, expected="", model=None, **options):
    return pytest.param(text, model, options, expected, id=name)


ONE = model_with(IMAGE)
OPEN = model_with(("n", 3, "h", "w"))
CROP = f"{source(256, 256)}, crop: true"
WIDE = aipp_text(f"{source(1080, 64)}, padding: true, left_padding_size: 2")
PADDED = f"{source(220, 224)}, padding: true, left_padding_size: 4"
BUFFER = aipp_text("max_src_image_size: 150528", base=DYNAMIC)


@pytest.mark.parametrize(
    ("text", "model", "options", "expected"),
    [
        case("plain", aipp_text(), model=ONE),
        case("no-mode", aipp_text(base="crop: false"), "error missing"),
        case("no-format", aipp_text(base="aipp_mode: static"), "error missing"),
        case("no-buffer", aipp_text(base=DYNAMIC), "error missing"),
        case("width-1", aipp_text(source(1, 2)), "error value"),
        case("resize", aipp_text("resize: true"), "error unsupported"),
        case("rotation", aipp_text("support_rotation: true"), "warning unsupported"),
        case("mixed", aipp_text("related_input_rank: 1") + BUFFER, "error mixed-modes"),
        case("same-input", aipp_text() * 2, "error input"),
        case(
            "name-and-rank",
            aipp_text() + aipp_text('related_input_name: "y"'),
            "error input, warning input-by-name",
        ),
        case("no-such-rank", aipp_text("related_input_rank: 1"), "error input", ONE),
        case("fixed-input-has-no-rank", aipp_text(), model=model_with((1,), IMAGE), input_values={"x": [1]}),
        case("not-an-image", aipp_text(), "error not-an-image", model_with((1, 128))),
        case("channels-last", aipp_text(), "error layout", model_with((1, 224, 224, 3))),
        case("grey-for-colour", aipp_text(base=GREY), "warning channels", ONE),
        case("fp16-input", aipp_text(), "error fp16-input", ONE, input_fp16_nodes=["x"]),
        case("no-resize", aipp_text(source(256, 256)), "error size", ONE),
        case("crop-to-model", aipp_text(f"{CROP}, load_start_pos_w: 32"), model=ONE),
        case("crop-to-model-outside", aipp_text(f"{CROP}, load_start_pos_w: 33"), "error crop", ONE),
        case("crop-outside", aipp_text(f"{CROP}, load_start_pos_h: 33, crop_size_h: 224"), "error crop"),
        case("crop-needs-source", aipp_text("crop: true, src_image_size_w: 8"), "error size"),
        case("padded-crop-needs-size", aipp_text(f"{CROP}, crop_size_w: 8, padding: true"), "error size"),
        case("crop-is-off", aipp_text("crop_size_w: 8"), "note no-effect"),
        case("padded", aipp_text(PADDED), model=ONE),
        case(
            "padding-value",
            aipp_text(f"{PADDED}, padding_value: -1"),
            "error value",
            model_with(IMAGE, dtype="uint8"),
        ),
        case(
            "uint8-is-not-normalised",
            aipp_text("min_chn_0: 1"),
            "warning no-effect",
            model_with(IMAGE, dtype="uint8"),
        ),
        case("odd-source", aipp_text(source(225, 224), base=NV12), "error odd"),
        case("odd-start", aipp_text(f"{CROP}, load_start_pos_w: 1", base=NV12), "error odd"),
        case("odd-model", aipp_text(base=NV12), "error odd", model_with((1, 3, 299, 299))),
        case("wide-on-310p", WIDE, "error chip", soc_version="Ascend310P3"),
        case("wide-on-a2", WIDE, soc_version="Ascend910B1"),
        case("spare-byte", aipp_text("ax_swap_switch: true"), "warning colour"),
        case("grey-csc", aipp_text("csc_switch: true", base=GREY), "warning colour"),
        case("unit-mean", aipp_text("min_chn_0: 0.485, var_reci_chn_0: 4.37"), "warning normalisation"),
        case("blank-channel", aipp_text("var_reci_chn_1: 0"), "warning normalisation"),
        case("image-gears", aipp_text(), model=OPEN, **GEARS),
        case("image-gears-with-size", aipp_text(source(224, 224)), "error image-gears", OPEN, **GEARS),
        case("batch-gears", aipp_text(source(224, 224)), model=OPEN, **BATCHES),
        case("range", aipp_text(), "error range", OPEN, **RANGE),
        case("dynamic", BUFFER, model=ONE),
        case("dynamic-range", BUFFER, model=OPEN, **RANGE),
        case("dynamic-largest-gear", BUFFER, "warning buffer", OPEN, **BATCHES),
        case("dynamic-small-channel", BUFFER, "error small-channel", enable_small_channel=True),
        case("dynamic-ignores", BUFFER.replace("}", "crop: true }"), "warning no-effect"),
    ],
)
def test_rules(tmp_path, text, model, options, expected):
    path = tmp_path / "aipp.cfg"
    path.write_text(text, encoding="utf-8")
    settings = Settings().updated({"insert_op_config_file_path": path, **options})
    problems = check_side_files(settings, model, model and resolve_shapes(settings, model))
    assert ", ".join(f"{p.severity} {p.code.removeprefix('aipp.')}" for p in problems) == expected
    assert all(problem.option == "insert_op_config_file_path" and problem.fix for problem in problems)
