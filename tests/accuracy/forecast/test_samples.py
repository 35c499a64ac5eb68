"""Samples as people save them."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from omforge.diagnostics import SettingsError
from omforge.views.forecast import Outlook
from tests.support.forecasts import Graph, f32, forecast_of, normal

SQUARE = Graph("[square] q = Mul(x, x) y = Sqrt(q)", ports="(float[N,4] x) => (float[N,4] y)")
PAIR = Graph("f = Cast<to=1>(ids) y = Add(x, f)", ports="(float[2,4] x, int32[2,4] ids) => (float[2,4] y)")
PICTURE = Graph("y = Neg(x)", ports="(float[1,3,4,6] x) => (float[1,3,4,6] y)")
X, IDS = normal(2, 4), np.arange(8, dtype=np.int32).reshape(2, 4)
STATIC, GEARS = {"input_shape": "x:2,4"}, {"input_shape": "x:-1,4", "dynamic_batch_size": "1,2,8"}
AIPP = """aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 6 src_image_size_h: 4
rbuv_swap_switch: true mean_chn_0: 10 var_reci_chn_0: 0.0171 var_reci_chn_1: 0.5 var_reci_chn_2: 1 }"""


def write(folder, files):
    for name, content in files.items():
        path = folder / "samples" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, dict):
            np.savez(path, **content)
        elif isinstance(content, Image.Image):
            content.save(path)
        else:
            np.save(path, content)
    return folder / "samples" / (next(iter(files)) if len(files) == 1 else "")


def sent(graph, folder, files, **options):
    """The inputs' bytes, sample by sample, and the first sample's output."""
    done = forecast_of(graph, folder, samples=write(folder, files), bundle_samples=True, **options)
    assert not done.view.synthetic
    (folder / "y.npy").write_bytes(done.files["sample-0-reference-0.npy"])
    return [data for name, data in done.files.items() if name.endswith(".bin")], np.load(folder / "y.npy")


@pytest.mark.parametrize(
    ("graph", "files", "options", "wanted"),
    [
        pytest.param(SQUARE, {"a.npy": X}, STATIC, [X], id="npy"),
        pytest.param(SQUARE, {"a.npy": np.asfortranarray(X.astype(">f4"))}, STATIC, [X], id="byte order"),
        pytest.param(SQUARE, {"a.npz": {"arr_0": X}}, STATIC, [X], id="nameless"),
        pytest.param(SQUARE, {"图 1.BIN": X.tobytes()}, STATIC, [X], id="bin"),
        pytest.param(
            SQUARE, {"10.npy": X, "2.npy": -X, "._2.npy": b"", "a.txt": b""}, STATIC, [-X, X], id="folder"
        ),
        pytest.param(SQUARE, {"1.npy": X, "2.npy": -X}, STATIC | {"sample_count": 1}, [X], id="first few"),
        pytest.param(SQUARE, {"a.npy": X[:1], "b.bin": X.tobytes()}, GEARS, [X[:1], X], id="gears"),
        pytest.param(
            SQUARE, {"a.npy": X, "b.bin": X.tobytes()}, {"input_shape": "x:1~9,4"}, [X, X], id="range"
        ),
        pytest.param(SQUARE, {"a.npy": X}, STATIC | {"input_fp16_nodes": "x"}, [X.astype("f2")], id="fp16"),
        pytest.param(PAIR, {"a.npz": {"ids": IDS, "x": X}}, {}, [X, IDS], id="npz"),
        pytest.param(PAIR, {"x_0.npy": X, "ids_0.bin": IDS.tobytes()}, {}, [X, IDS], id="named files"),
        pytest.param(PAIR, {"x/0.bin": X.tobytes(), "ids/0.bin": IDS.tobytes()}, {}, [X, IDS], id="by input"),
        pytest.param(PAIR, {"one/x.npy": X, "one/ids.npy": IDS}, {}, [X, IDS], id="by sample"),
    ],
)
def test_samples_are_read(tmp_path, graph, files, options, wanted):
    assert sent(graph, tmp_path, files, **options)[0] == [array.tobytes() for array in wanted]


def test_the_worst_sample_decides_and_the_mend_serves_all(tmp_path):
    samples = write(tmp_path, {"calm.npy": X, "loud.npy": X * 1000, "quiet.npy": X / 2})
    assert forecast_of(SQUARE, tmp_path, **STATIC).view.status is Outlook.ACCURATE
    view = forecast_of(SQUARE, tmp_path, samples=samples, **STATIC).view
    assert (view.status, view.comparison.first_wrong, view.mend.comparison.passed) == (
        "mended",
        "square",
        True,
    )
    assert "on 3 samples" in view.reason


@pytest.mark.parametrize(
    ("options", "corner", "centre"),
    [
        ({}, [1, 0.4, 0], [1, 0.4, 0]),
        (
            {"image_channels": "BGR", "image_mean": "1,2,3", "image_std": "2"},
            [-0.5, 50, 126],
            [-0.5, 50, 126],
        ),
        ({"image_fit": "letterbox", "image_std": "1"}, [114] * 3, [255, 102, 0]),
        ({"image_fit": "crop", "image_std": "1"}, [255, 102, 0], [255, 102, 0]),
    ],
)
def test_images_are_preprocessed(tmp_path, options, corner, centre):
    _, y = sent(PICTURE, tmp_path, {"a.png": Image.new("RGB", (9, 9), (255, 102, 0))}, **options)
    np.testing.assert_allclose([-y[0, :, 0, 0], -y[0, :, 2, 3]], [corner, centre], atol=1e-6)


def test_aipp_stands_in_front(tmp_path):
    (tmp_path / "aipp.cfg").write_text(AIPP, encoding="utf-8")
    aipp = {
        "insert_op_config_file_path": tmp_path / "aipp.cfg",
        "input_format": "NCHW",
        "image_channels": "BGR",
    }
    (data,), y = sent(PICTURE, tmp_path, {"a.png": Image.new("RGB", (9, 9), (255, 102, 30))}, **aipp)
    assert data == bytes([255, 102, 30]) * 24
    np.testing.assert_allclose(-y[0, :, 0, 0], [20 * 0.0171, 51, 255], rtol=1e-6)
    # Pixels of up to 255 overflow where inputs near 1 would not.
    cubed = Graph("[cube] c = Pow(x, three) y = Neg(c)", {"three": f32(3)}, ports=PICTURE.ports)
    assert forecast_of(cubed, tmp_path).view.status is Outlook.ACCURATE
    assert forecast_of(cubed, tmp_path, **aipp).view.comparison.first_wrong == "cube"


def test_dynamic_aipp_hands_the_model_its_input_in_fp16(tmp_path):
    (tmp_path / "aipp.cfg").write_text("aipp_op { aipp_mode: dynamic max_src_image_size: 4096 }")
    options = {"precision_mode": "force_fp32", "input_format": "NCHW"}
    plain = forecast_of(PICTURE, tmp_path, **options).view.comparison.outputs[0]
    options["insert_op_config_file_path"] = tmp_path / "aipp.cfg"
    behind_aipp = forecast_of(PICTURE, tmp_path, **options).view.comparison.outputs[0]
    assert (plain.error, 1e-5 < behind_aipp.error < 1e-3) == (0, True)


@pytest.mark.parametrize(
    ("graph", "files", "options", "said"),
    [
        (SQUARE, {"a.npy": X.T}, STATIC, r"shape \[4,2\], but the input 'x' takes \[2,4\]"),
        (SQUARE, {"a.npy": normal(3, 4)}, GEARS, r"takes \[1,4\] or \[2,4\] or \[8,4\]"),
        (SQUARE, {"a.npy": X}, {"input_shape": "x:3~9,4"}, r"takes \[3~9,4\]"),
        (SQUARE, {"a.npy": X.astype(float)}, STATIC, "is float64, but must be float32"),
        (SQUARE, {"a.npz": {"image": X}}, STATIC, "has image, but the model takes x"),
        (SQUARE, {"a.bin": bytes(64)}, STATIC, "has 64 bytes.*32 bytes"),
        (SQUARE, {"a.npy": b""}, STATIC, "damaged"),
        (SQUARE, {"a.npz": b"PK\3\4 cut short"}, STATIC, "damaged"),
        (SQUARE, {"a.txt": b"1 2"}, STATIC, "is no .npy"),
        (SQUARE, {"a.txt": b"", "b.txt": b""}, STATIC, "holds no .npy"),
        (SQUARE, {"a.png": Image.new("L", (4, 2))}, STATIC, "is an image, but"),
        (PICTURE, {"a.jpg": b"no picture"}, {}, "cannot be read as an image"),
        (PAIR, {"a.npy": X}, {}, "not named after an input. The model takes x, ids"),
        (PAIR, {"x.npy": X}, {}, "has x, but the model takes x, ids"),
        (PAIR, {"x_0.npy": X, "x_1.npy": X, "ids.npy": IDS}, {}, "different numbers"),
        (
            Graph("y = Gather(w, x)", {"w": normal(3)}, ports="(int32[2,4] x) => (float[2,4] y)"),
            {"a.npy": IDS},
            {},
            "cannot be run on the sample 'a.npy'",
        ),
    ],
)
def test_a_wrong_sample_says_what_was_expected(tmp_path, graph, files, options, said):
    with pytest.raises(SettingsError, match=said):
        forecast_of(graph, tmp_path, samples=write(tmp_path, files), **options)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "raw.npy", "raw.npz"])
def test_a_pickle_is_never_loaded(tmp_path, name):
    objects = np.array([Trap(tmp_path / "sprung")])
    content = {"a.npy": objects, "a.npz": {"x": objects}}.get(name, pickle.dumps(objects))
    with pytest.raises(SettingsError, match=r"Python objects|not written by NumPy"):
        forecast_of(SQUARE, tmp_path, samples=write(tmp_path, {name: content}), **STATIC)
    assert not (tmp_path / "sprung").exists()
