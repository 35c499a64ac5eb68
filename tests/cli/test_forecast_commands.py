from pathlib import Path

import numpy as np
import pytest

from tests.support.atc import install_atc, recorded_call
from tests.support.forecasts import FAULTS, Graph, normal

CONVERT = (
    "convert",
    "model.onnx",
    "-o",
    "out",
    "--soc-version",
    "Ascend310P3",
    "--compile",
    "never",
    "--json",
)
ATC = ("atc", "--framework=5", "--model=model.onnx", "--soc_version=Ascend310P3", "--output=m")
TWO_OUTPUTS = Graph(
    "y = Tanh(x) i = ArgMax<axis=1>(x)", ports="(float[8,16] x) => (float[8,16] y, int64[8,1] i)"
)


def test_a_fault_is_mended_in_the_bundle_by_default(omforge):
    FAULTS["variance"].save(Path())
    result = omforge(*CONVERT)
    assert (result.status, result.json["forecast"]["status"]) == (0, "mended")
    (kept,) = Path("out").glob("*keep_dtype*")
    assert set(kept.read_text(encoding="utf-8").split()) == {"square", "mean", "root"}
    assert kept.name in result.json["atc_command"]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "With the mend" in page
    assert "Keep 3 nodes in fp32: --fp32-nodes" in page
    assert omforge("check", "--config", "out/project.toml", "--json").json["forecast"]["status"] == "accurate"


@pytest.mark.parametrize(
    ("flags", "status", "outlook"),
    [
        (("--precision-mode", "force_fp16"), 4, "wrong results"),
        (("--precision-mode", "force_fp32"), 0, "accurate"),
        (("--no-forecast",), 0, "not run"),
        (("--no-verify",), 0, "not run"),
    ],
)
def test_the_exit_status_follows_the_forecast(omforge, flags, status, outlook):
    FAULTS["variance"].save(Path())
    result = omforge(*CONVERT, *flags)
    assert (result.status, result.json["forecast"]["status"]) == (status, outlook)
    assert [path.name for path in Path("out").glob("*keep_dtype*")] == []
    assert Path("out/build.sh").exists()


def test_atc_compiles_a_wrong_model_only_when_told_to(omforge, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch)
    FAULTS["variance"].save(Path())
    refused = omforge(*ATC, "--precision_mode=force_fp16")
    assert (refused.status, Path("m.om").exists(), "'square'" in refused.err) == (4, False, True)
    assert omforge(*ATC, "--precision_mode=force_fp16", "--accept-forecast").status == 0
    assert "keep_dtype" not in recorded_call(Path("m.om"))["flags"]
    assert omforge(*ATC).status == 0
    assert "keep_dtype" in recorded_call(Path("m.om"))["flags"]


@pytest.fixture
def board(omforge):
    """A bundle with two samples, and what ais_bench would write for them."""
    TWO_OUTPUTS.save(Path())
    for folder in ("samples", "results"):
        Path(folder).mkdir()
    for number in range(2):
        np.save(f"samples/{number}.npy", normal(8, 16, seed=number))
    assert omforge(*CONVERT, "--samples", "samples", "--bundle-samples", "true").status == 0
    for path in Path("out").glob("sample-*-input-0.bin"):
        x = np.fromfile(path, np.float32).reshape(8, 16)
        np.tanh(x.astype(np.float16)).astype(np.float32).tofile(f"results/{path.stem}_0.bin")
        np.save(f"results/{path.stem}_1.npy", x.argmax(axis=1))
    return Path("results/sample-1-input-0_0.bin")


def test_outputs_from_the_board_are_compared(omforge, board):
    assert "4 of 4 outputs" in omforge("compare", "out", "results").out
    assert omforge("compare", "out", "results", "--tolerance", "0.99999999999").status == 4
    (np.fromfile(board, np.float32) / 2).tofile(board)
    result = omforge("compare", "out", "results", "--json")
    wrong = [(output["sample"], output["name"]) for output in result.json["outputs"] if not output["passed"]]
    assert (result.status, wrong) == (4, [(1, "y")])


def test_wrong_files_from_the_board_are_explained(omforge, board):
    def refusal(*arguments):
        result = omforge("compare", *arguments)
        assert result.status == 2
        return result.err

    assert "--bundle-samples" in refusal("samples", "results")
    assert "no .bin or .npy" in refusal("out", "out")
    assert "names none" in refusal("out", "samples")
    assert "has 1 files, but the model has 2 outputs" in refusal("out", str(board))
    board.write_bytes(bytes(5))
    assert "has 5 bytes, but 'y' is float32 [8, 16]: 512 bytes" in refusal("out", "results")
    Path("out/samples.json").write_text("{", encoding="utf-8")
    assert "damaged" in refusal("out", "results")
