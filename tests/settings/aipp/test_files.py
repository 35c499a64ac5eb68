import json
import re
from pathlib import Path

import pytest

from omforge.diagnostics import errors_in
from omforge.settings.aipp.files import normalise_file
from omforge.settings.aipp.read import read_config
from omforge.settings.aipp.write import write_config
from tests.support.aipp import aipp_text

CASES = Path(__file__).parents[4] / "shared" / "cases" / "aipp-configs.jsonl"
CLEAN = aipp_text("src_image_size_w: 224, min_chn_0: 123.675")


@pytest.fixture
def normalise(tmp_path):
    def run(content):
        path = tmp_path / "aipp.cfg"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return normalise_file(path)

    return run


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="notepad"),
        pytest.param(CLEAN.replace("  ", "\t").replace(":", "\t: "), id="tabs"),
        pytest.param(CLEAN.replace(" {", "\n{"), id="brace-below"),
        pytest.param(CLEAN.replace("\n", " "), id="one-line"),
        pytest.param(CLEAN.replace("\n", "  # 静态：{模式}\n"), id="chinese-comments"),
        pytest.param(f"```\n{CLEAN}```\n", id="fenced"),
        pytest.param("  // it's for aipp_op\n" + CLEAN, id="slashes"),
        pytest.param(CLEAN.translate(str.maketrans(":{} 2", "：｛｝\u3000２")), id="full-width"),
        pytest.param(CLEAN.replace("}", "src_image_size_w: 224\n}"), id="repeated-alike"),
        pytest.param(CLEAN.replace("}", "resize: false\ncpadding_value: 0.0\n}"), id="idle-unsupported"),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(normalise, text):
    assert normalise(text) == (CLEAN, [])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (aipp_text("crop: yes"), ["line 4", "crop", "true, false"]),
        (aipp_text("mean_chn_0: 123.675"), ["line 4", "mean_chn_0", "0 to 255", "min_chn_0"]),
        (aipp_text("mean_chn_0: 256"), ["line 4", "mean_chn_0", "0 to 255"]),
        (aipp_text("min_chn_0: 1,5"), ["line 4", "min_chn_0", "'1,5'"]),
        (aipp_text("min_chn_0: nan"), ["line 4", "min_chn_0"]),
        (aipp_text("var_reci_chn_0: 1/255"), ["line 4", "var_reci_chn_0", "'1/255'"]),
        (aipp_text("crop_size_w:, crop_size_h: 2"), ["line 4", "crop_size_w"]),
        (aipp_text("crop_size_w = 2"), ["line 4", "name: value"]),
        (aipp_text("left_padding_size: -1"), ["line 4", "0 to 32"]),
        (aipp_text("src_image_width: 2"), ["line 4", "src_image_size_w"]),
        (aipp_text("rotation_angle: 90"), ["line 4", "no field 'rotation_angle'"]),
        (aipp_text("matrix_r0c0: 1, matrix_r0c0: 2"), ["line 5", "twice"]),
        (aipp_text(base="aipp_mode: static, input_format: BGR888_U8"), ["line 3", "RGB888_U8", "rbuv"]),
        (aipp_text(base="aipp_mode: 7"), ["line 2", "static, dynamic"]),
        (aipp_text(base="aipp_mode: 0"), ["line 2", "static, dynamic"]),
        (aipp_text(base='aipp_mode: "static"'), ["line 2", "static, dynamic"]),
        (aipp_text().replace("}", ""), ["aipp_op { ... }"]),
        ("aipp_mode: static\n", ["line 1", "outside"]),
        ("# nothing\n", ["no aipp_op"]),
        ("# 静态\n".encode("gbk"), ["UTF-8"]),
        (CLEAN.encode("utf-16-le"), ["UTF-8"]),
        pytest.param(b" " * (5 << 20), ["larger than"], id="huge"),
    ],
)
def test_a_fault_names_its_field_line_and_allowed_values(normalise, content, words):
    text, (problem,) = normalise(content)
    assert text == ""
    assert [word for word in words if word not in str(problem)] == []


def test_coefficients_left_out_are_written_as_atc_takes_them(normalise):
    text, (problem,) = normalise(
        aipp_text("csc_switch: true", base="aipp_mode: static, input_format: YUV420SP_U8")
    )
    assert re.findall(r"(?:matrix|bias)\w+: (\S+)", text) == [
        "298",
        "516",
        "0",
        "298",
        "-100",
        "-208",
        "298",
        "0",
        "409",
        "16",
        "128",
        "128",
    ]
    assert "YUV to BGR" in problem.summary


def test_writing_keeps_every_comment():
    config = read_config(
        "# top\naipp_op {\n  # above\n  crop: true # beside\n  aipp_mode: static\n}\n# end\n"
    )
    text = write_config(config)
    assert text == "# top\naipp_op {\n  aipp_mode: static\n  # above\n  # beside\n  crop: true\n}\n\n# end\n"
    assert read_config(text) == config


def stated_values(text):
    pairs = re.findall(r"(\w+)\s*:\s*(\S+)", re.sub("#.*", "", text))
    return {name: value if value[0].isalpha() else float(value) for name, value in pairs}


@pytest.mark.skipif(not CASES.exists(), reason="the published configs are not here")
def test_published_configs_export_to_equal_values(normalise):
    records = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    assert records
    for record in records:
        text, problems = normalise(record["text"])
        assert errors_in(problems) == [], record["source"]
        before, after = stated_values(record["text"]), stated_values(text)
        assert before.items() <= after.items(), record["source"]
        assert all(re.match("matrix|input_bias", name) for name in after.keys() - before.keys())
        assert normalise(text)[0] == text
