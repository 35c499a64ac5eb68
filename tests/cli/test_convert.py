import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

from omforge.accuracy.verify import verify
from omforge.diagnostics import Diagnostic
from omforge.passes.prepare import prepare_edited
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.options import OPTIONS
from omforge.views.verification import Verdict, Verification
from tests.support.atc import build_bundle, hide_cann, install_atc, recorded_call, succeeding
from tests.support.om import stored_weights

CHIP = ("--soc-version", "Ascend310P3")
SHAPE = ("--input-shape", "x:2,4;y:2,3")
CONVERT = ("convert", "net.onnx", "-o", "out")
QUICK = (*CONVERT, *CHIP, *SHAPE, "--no-verify")


def bundled_settings():
    return read_settings_file(Path("out/project.toml")).settings


def test_convert_writes_a_verified_bundle_and_says_that_there_is_no_om(omforge):
    result = omforge(*CONVERT, *CHIP, *SHAPE, "--compile", "never", "--no-forecast")
    assert result.status == 0
    assert "passed" in result.out
    assert "no .om yet" in result.out
    assert "build.sh" in result.out
    assert recorded_call(build_bundle(Path("out").absolute()))["flags"]["input_shape"] == "x:2,4;y:2,3"


def test_json_is_the_report_alone(omforge):
    result = omforge(*QUICK, "--json", "--compile", "never")
    assert result.out == Path("out/report.json").read_text(encoding="utf-8")
    assert result.json["verification"] == "not run"


def test_check_writes_nothing(omforge):
    result = omforge("check", "net.onnx", *CHIP, *SHAPE, "--no-verify")
    assert (result.status, [path.name for path in Path().iterdir()]) == (0, ["net.onnx"])
    assert "Nothing was written" in result.out


@pytest.mark.parametrize(
    ("flags", "compiled"),
    [((), True), (("--compile", "never"), False), (("--compile", "always", "--offline", "false"), False)],
)
def test_a_local_atc_is_run_unless_told_otherwise(omforge, tmp_path, monkeypatch, flags, compiled):
    install_atc(tmp_path, monkeypatch)
    result = omforge(*QUICK, *flags)
    assert (result.status, Path("out/net.om").exists()) == (0, compiled)
    assert ("no .om yet" in result.out) != compiled


@pytest.mark.parametrize(("mode", "status"), [("auto", 0), ("always", 1)])
def test_a_missing_atc_fails_only_when_it_was_asked_for(omforge, tmp_path, monkeypatch, mode, status):
    hide_cann(tmp_path, monkeypatch)
    assert omforge(*QUICK, "--compile", mode).status == status


def test_flags_take_every_spelling(omforge):
    Path("keep.cfg").write_text("scale\n", encoding="utf-8")
    result = omforge(
        *CONVERT,
        *("--no-verify", "--compile=never", "--soc_version=Ascend310P3", "--keep-dtype", "keep.cfg"),
        *("--input-shape", "x:2,4", "--input_shape", "y:2,3", "--op_select_implmode", "high_precision"),
        *("--log=info", "--log=error", "--deterministic", "--enable-small-channel=0"),
    )
    settings = bundled_settings()
    assert result.status == 0
    assert settings.input_shape == {"x": (2, 4), "y": (2, 3)}
    assert (settings.op_select_impl_mode, settings.log) == ("high_precision", "error")
    assert (settings.deterministic, settings.enable_small_channel) == (True, False)
    assert settings.keep_dtype.is_file()


@pytest.mark.parametrize(
    ("name", "text", "model"),
    [
        (
            "a.toml",
            'model = "../net.onnx"\nlog = "info"\ninput_shape = "x:2,4;y:2,3"\noutput_type = "FP16"',
            (),
        ),
        (
            "a.cfg",
            "[acl_build_options]\nlog=info\ninput_shape=x:2,4;y:2,3\nge.outputDatatype=FP16",
            ("net.onnx",),
        ),
        (
            "a.sh",
            "atc --model=../net.onnx --log=info --input_shape=x:2,4;y:2,3 --output_type=FP16 --soc=$1",
            (),
        ),
    ],
)
def test_flags_win_over_a_config_in_any_dialect(omforge, name, text, model):
    config = Path("configs", name)
    config.parent.mkdir()
    config.write_text(text, encoding="utf-8")
    flags = ("--log", "error", "--output-type", "", "--no-verify", "--compile", "never")
    result = omforge("convert", *model, "-o", "out", "--config", str(config), *CHIP, *flags)
    settings = bundled_settings()
    assert result.status == 0
    assert (settings.log, settings.output_type, settings.input_shape["y"]) == ("error", None, (2, 3))


def test_a_model_that_atc_would_refuse_is_written_with_status_3(omforge, monkeypatch):
    refusal = Diagnostic(code="operator.unsupported", summary="No kernel.", nodes=("shift",))
    monkeypatch.setattr(
        "omforge.pipeline.prepare_edited",
        lambda *arguments: replace(prepare_edited(*arguments), problems=(refusal,)),
    )
    result = omforge(*QUICK)
    assert (result.status, Path("out/build.sh").is_file()) == (3, True)
    assert "Nodes: shift" in result.err
    assert "expected to refuse" in result.out


def test_a_failed_verification_is_reported_and_nothing_is_written(omforge, monkeypatch):
    def mismatch(source, settings, prepared, progress):
        return replace(
            verify(source, settings, prepared, progress), verification=Verification(Verdict.FAILED, "No.")
        )

    monkeypatch.setattr("omforge.accuracy.verify.verify", mismatch)
    result = omforge(*CONVERT, *CHIP, *SHAPE, "--json")
    assert (result.status, result.json["verification"], Path("out").exists()) == (1, "failed", False)


def with_external_data(location):
    def spoil(path):
        model = onnx.load(path)
        (weight,) = model.graph.initializer
        weight.ClearField("float_data")
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value=location)
        path.write_bytes(model.SerializeToString())
        (path.absolute().parents[1] / "private.bin").write_bytes(bytes(16))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        pytest.param(Path.unlink, "net.onnx", id="absent"),
        pytest.param(lambda path: path.write_bytes(b"just some words"), "ONNX", id="not-onnx"),
        pytest.param(lambda path: path.write_bytes(path.read_bytes()[:60]), "truncated", id="truncated"),
        pytest.param(
            lambda path: path.write_bytes(b"version https://git-lfs.github.com/spec/v1\nsize 9\n"),
            "LFS",
            id="lfs",
        ),
        pytest.param(with_external_data("weights.bin"), "weights.bin", id="missing-data"),
        pytest.param(with_external_data("../private.bin"), "outside", id="outside-data"),
        pytest.param(lambda path: Path("out").touch(), "cannot be written", id="unwritable"),
    ],
)
def test_a_bad_file_fails_with_its_cause_and_fix(omforge, spoil, words):
    spoil(Path("net.onnx"))
    result = omforge(*QUICK, "--json")
    (problem,) = result.json["problems"]
    assert (result.status, problem["severity"], problem["nodes"]) == (1, "error", [])
    assert words in result.err
    assert problem["fix"]
    assert not Path("out").is_dir()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*CONVERT, *SHAPE), "--soc-version"),
        ((*CONVERT, *SHAPE, "--soc-version", "Ascend999"), "Ascend310P3"),
        ((*CONVERT, *CHIP), "width"),
        ((*CONVERT, *CHIP, "--input-shape", "x:2,4;image:2,3"), "image"),
        ((*CONVERT, *CHIP, "--input-shape", "x:2,4,1;y:2,3"), "'x'"),
        ((*QUICK, "--precision-mode", "fast"), "force_fp16"),
        ((*QUICK, "--disabled-rules", "no-such-rule"), "no-such-rule"),
        ((*QUICK, "--config", "absent.toml"), "absent.toml"),
        ((*QUICK, "--config", "net.onnx"), "UTF-8"),
        ((*QUICK, "--colour"), "--colour"),
        (("convert", "net.onnx", *CHIP), "-o"),
        (("check", *CHIP), "MODEL"),
    ],
)
def test_wrong_usage_or_settings_give_status_2_and_still_json(omforge, arguments, words):
    result = omforge(*arguments, "--json")
    assert (result.status, result.json["verification"]) == (2, "not run")
    assert result.errors
    assert words in result.err
    assert not Path("out").exists()


def test_help_has_a_flag_for_every_option_under_its_group(omforge):
    text = omforge("convert", "--help").out
    for option in OPTIONS.values():
        assert text.index(f"\n{option.group}:\n") < text.index(f"\n  {option.flag} ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_earlier_om(omforge, tmp_path, monkeypatch, number):
    install_atc(tmp_path, monkeypatch, succeeding("net", "earlier"))
    omforge(*QUICK)
    interrupt = f"echo half >net.om; kill -{int(number)} $OMFORGE_PID; exec tail -f /dev/null"
    install_atc(tmp_path, monkeypatch, interrupt)
    result = subprocess.run(
        ["bash", "-c", 'OMFORGE_PID=$$ exec "$@"', "bash", sys.executable, "-m", "omforge.cli", *QUICK],
        capture_output=True,
        encoding="utf-8",
        check=False,
        # A test runner in the background ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (result.returncode, "Traceback" in result.stderr) == (128 + number, False)
    assert stored_weights(Path("out/net.om")) == b"earlier"
