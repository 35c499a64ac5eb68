"""A small model, its export, and a folder's contents."""

import numpy as np
import onnx

from omforge.api import convert
from omforge.settings.options import Settings
from omforge.views.progress import ignore_progress

AIPP = "aipp_op { aipp_mode: static input_format: RGB888_U8 }"
GRAPH = """<ir_version: 8, opset_import: ["": 17]>
g (float[N,3,H,W] x) => (float[N,3,H,64] y) {
    [first] a = Relu(x)
    [twin] b = Relu(x)
    [sum] s = Add(a, b)
    [project] y = MatMul(s, w)
}"""


def write_source(path, seed=0):
    """`twin` is merged into `first`. The weight is large enough to be left on disk."""
    model = onnx.parser.parse_model(GRAPH)
    weight = np.random.default_rng(seed).random((64, 64), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def export(source, folder, when="never", progress=ignore_progress, **options):
    usual = {"soc_version": "Ascend310P3", "input_shape": "x:1,3,8,64", "verify": False}
    return convert(source, folder, Settings(**usual | options), compile=when, progress=progress)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
