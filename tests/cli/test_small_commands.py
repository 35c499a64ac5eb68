import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from tests.support.om import Op, om_bytes

COMMAND = """atc --framework=5 --model=./onnx/absent.onnx --output=../om/net \\
    --insert_op_conf=./absent.cfg --input_shape="x:1, 3,8,8" --soc_version=Ascend310P3
"""


def written(name, text):
    Path("sub").mkdir(exist_ok=True)
    Path("sub", name).write_text(text, encoding="utf-8")
    return f"sub/{name}"


def test_atc_json_has_the_values_as_they_were_written(omforge):
    result = omforge("settings", written("a.sh", COMMAND), "--to", "atc-json")
    assert (result.status, result.err) == (0, "")
    assert result.json == {
        "framework": "5",
        "model": "./onnx/absent.onnx",
        "output": "../om/net",
        "insert_op_conf": "./absent.cfg",
        "input_shape": "x:1, 3,8,8",
        "soc_version": "Ascend310P3",
    }


@pytest.mark.parametrize("dialect", ["project", "mslite", "atc"])
def test_what_settings_prints_can_be_saved_beside_the_file_and_read_again(omforge, dialect):
    printed = omforge("settings", written("a.sh", COMMAND), "--to", dialect).out
    flags = omforge("settings", written("again.txt", printed), "--to", "atc-json").json
    assert flags.pop("model", None) == (None if dialect == "mslite" else "onnx/absent.onnx")
    assert flags == {
        "framework": "5",
        "output": "../om/net",
        "insert_op_conf": "absent.cfg",
        "input_shape": "x:1,3,8,8",
        "soc_version": "Ascend310P3",
    }


@pytest.mark.parametrize(
    ("text", "status", "words", "flag", "value"),
    [
        (COMMAND.replace("\\", ""), 2, "atc.lost-continuation", "soc_version", "Ascend310P3"),
        (COMMAND.replace("310P3", "${chip_name}"), 2, "chip_name", "soc_version", "Ascend${chip_name}"),
        (
            "atc --precision_mode=force_fp16 --precision_mode_v2=fp16",
            2,
            "error:",
            "precision_mode_v2",
            "fp16",
        ),
        ("[ascend_context]\nplugin_custom_ops=All\ndevice_id=1", 0, "plugin_custom_ops", "device_id", "1"),
    ],
)
def test_settings_prints_what_it_read_beside_the_problems(omforge, text, status, words, flag, value):
    result = omforge("settings", written("a.txt", text), "--to", "atc-json")
    assert (result.status, result.json[flag]) == (status, value)
    assert words in result.err


@pytest.mark.parametrize(("pixel_format", "status"), [("RGB888_U8", 0), ("RGB999", 2)])
def test_aipp_prints_only_a_sound_file(omforge, pixel_format, status):
    text = f"aipp_op{{aipp_mode:static input_format：{pixel_format}}}"
    result = omforge("aipp", written("aipp.cfg", text))
    assert result.status == status
    assert (f"input_format: {pixel_format}" in result.out, "error:" in result.err) == (
        not status,
        bool(status),
    )


def test_inspect(omforge):
    operators = {"Mul": 1, "Identity": 1, "ReduceMax": 1, "Add": 1}
    assert omforge("inspect", "net.onnx", "--json").json["operators"] == operators
    assert "y: float32 [batch,width]" in omforge("inspect", "net.onnx").out


def test_a_name_cannot_steer_the_terminal(omforge):
    model = onnx.load("net.onnx")
    model.producer_name = "\x1b]0;title\x07"
    onnx.save(model, "net.onnx")
    assert "\\x1b]0;title\\x07" in omforge("inspect", "net.onnx").out


def test_inspect_reads_a_compiled_model(omforge, tmp_path):
    (tmp_path / "net.om").write_bytes(om_bytes([Op("x", "Data"), Op("act", "Relu", ("x:0",))]))
    found = omforge("inspect", str(tmp_path / "net.om"), "--json").json
    assert (found["operators"]["Relu"], found["soc_version"]) == (1, "Ascend310P3")
    assert "Relu" in omforge("inspect", str(tmp_path / "net.om")).out


def test_the_listed_rules_are_those_that_the_flags_take(omforge):
    names = [rule["name"] for rule in omforge("rules", "--json").json]
    listed = omforge("rules").out
    assert names
    assert all(name in listed for name in names)
    flags = ("--soc-version=Ascend310P3", "--input-shape=x:2,4;y:2,3", "--no-verify")
    assert omforge("check", "net.onnx", *flags, "--disabled-rules", names[-1]).status == 0


def test_a_plain_conversion_loads_only_what_it_uses(omforge):
    program = "import sys; from omforge.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    flags = ("--soc-version=Ascend310P3", "--input-shape=x:2,4;y:2,3", "--no-verify", "--compile=never")
    run = [sys.executable, "-c", program, "convert", "net.onnx", "-o", "out", *flags]
    loaded = set(subprocess.run(run, capture_output=True, encoding="utf-8", check=True).stdout.split())
    unused = ("cli.atc", "cli.queue", "bundle.side_files", "bundle.compilation", "views.details", "accuracy")
    assert not loaded & {"rich", "onnxruntime", *(f"omforge.{name}" for name in unused)}


def test_help_and_settings_load_nothing_heavy(omforge):
    program = (
        "import sys; from omforge.cli import main; main(['convert', '--help']);"
        "main(['settings', sys.argv[1]]);"
        "sys.exit(', '.join({'numpy', 'onnx', 'rich'} & set(sys.modules)) or None)"
    )
    run = [sys.executable, "-c", program, written("a.sh", COMMAND)]
    result = subprocess.run(run, capture_output=True, encoding="utf-8", check=False)
    assert (result.returncode, result.stderr) == (0, "")
