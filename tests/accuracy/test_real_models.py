"""Real networks through `omforge convert`, and their bundles through the stand-in atc."""

import json
import math
from pathlib import Path

import numpy as np
import onnx
import pytest

from omforge.api import check
from omforge.cli import main
from omforge.settings.options import Settings
from tests.support.atc import build_bundle
from tests.support.t5 import SENTENCES, write_sentences, write_t5_encoder

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("light_*.onnx"))
MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
TOKENS = "input_ids:{0};attention_mask:{0};token_type_ids:{0}"


def with_random_weights(path, folder):
    """These networks fill each weight with one number, and so give the same output for every input."""
    model, rng = onnx.load(path), np.random.default_rng(0)
    shapes = {tensor.name: tensor for tensor in model.graph.initializer}
    fillers = [node for node in model.graph.node if node.op_type == "ConstantOfShape"]
    for node in fillers:
        shape = onnx.numpy_helper.to_array(shapes[node.input[0]]).tolist()
        uniform = rng.random(shape, np.float32)
        fan_in = math.prod(shape[1:]) or 1
        weight = (uniform - 0.5) * math.sqrt(12 / fan_in) if fan_in > 1 else 0.5 + uniform / 2
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, node.output[0]))
        model.graph.node.remove(node)
    model.ir_version = 4  # before that, every initializer had to be an input too
    onnx.save(model, folder / path.name)
    return folder / path.name


@pytest.fixture
def convert(tmp_path, capfd):
    def run(model, *flags, chip="Ascend310P3", outlook="accurate"):
        bundle = tmp_path / "bundle"
        arguments = ["convert", str(model), "-o", str(bundle), "--soc-version", chip, "--compile", "never"]
        status = main([*arguments, "--json", *flags])
        report = json.loads(capfd.readouterr().out)
        assert [
            p["summary"] for p in report["problems"] if p["severity"] != "note" and "verify." in p["code"]
        ] == []
        assert (status, report["verification"]) == (0, "passed"), report["problems"]
        assert report["forecast"]["status"] == outlook, report["forecast"]["reason"]
        assert build_bundle(bundle).stat().st_size
        return report

    yield run
    for model in tmp_path.rglob("*.onnx"):  # pytest would keep gigabytes of them
        model.unlink()


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_the_networks_that_ship_with_onnx(convert, tmp_path, path):
    convert(with_random_weights(path, tmp_path))


@pytest.mark.download
@pytest.mark.parametrize(
    ("model", "flags"),
    [
        pytest.param(MINILM, ["--input-shape", TOKENS.format("1,128")], id="minilm"),
        pytest.param(MINILM, ["--input-shape", TOKENS.format("1~4,1~512")], id="minilm-ranges"),
        pytest.param(
            MINILM,
            ["--input-shape", TOKENS.format("1,-1"), "--dynamic-dims", "16,16,16;64,64,64"],
            id="minilm-gears",
        ),
        pytest.param(PIPER, ["--input-shape", "input:1,64;input_lengths:1;scales:3"], id="piper"),
    ],
)
def test_downloaded_models(convert, model, flags):
    from huggingface_hub import hf_hub_download

    convert(hf_hub_download(*model), *flags, outlook="uncertain" if model == PIPER else "accurate")


@pytest.mark.download
@pytest.mark.parametrize(("fusion", "places"), [("FlashAttention", 6), ("LayerNormV3", 13)])
def test_minilm_is_fused_in_every_layer(convert, fusion, places):
    from huggingface_hub import hf_hub_download

    flags = ["--input-shape", TOKENS.format("2,32"), "--plugin-custom-ops", fusion]
    report = convert(hf_hub_download(*MINILM), *flags, chip="Ascend910B3")
    assert f"{fusion} was applied in {places} places." in [
        problem["summary"] for problem in report["problems"]
    ]


@pytest.mark.download
@pytest.mark.parametrize("given", [0, 2], ids=["no samples", "two sentences"])
def test_flan_t5_breaks_in_fp16_and_its_mend_holds_on_other_sentences(convert, tmp_path, given):
    model = write_t5_encoder("google/flan-t5-small", tmp_path / "t5.onnx")
    samples = ["--samples", str(write_sentences(SENTENCES[:given], tmp_path / "given"))] * bool(given)
    report = convert(model, *samples, chip="Ascend910B3", outlook="mended")
    assert (report["forecast"]["comparison"]["outputs"][0]["cosine"] or 0) < 0.9
    (delivered,), (listed,) = ((tmp_path / "bundle").rglob(name) for name in ("*.onnx", "*keep_dtype*"))
    kept = listed.read_text().split()
    assert len(kept) < report["node_counts"]["simplified"] / 10

    def forecast(nodes, **options):
        return check(delivered, Settings(soc_version="Ascend910B3", fp32_nodes=nodes, **options)).forecast

    held_out = write_sentences(SENTENCES[given:], tmp_path / "held out")
    on_text = forecast(kept, samples=held_out, sample_count=len(SENTENCES))
    assert (on_text.status, on_text.comparison.cosine >= 0.999) == ("accurate", True)
    for dropped in kept[::7]:
        assert forecast([node for node in kept if node != dropped]).comparison.first_wrong == dropped
