"""What real compiles show, and the plan's counterpart. docs/device-plan.md names the sources."""

import math
from functools import partial
from pathlib import Path
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.source import read_source
from omforge.pipeline import Conversion
from omforge.plan.layouts import bit_width
from omforge.plan.memory import Lifetimes, block_bytes
from omforge.settings.options import Settings
from omforge.toolchain.om.graph import INPUT_TYPES, OUTPUT_TYPE, WEIGHT_TYPES
from omforge.views.progress import ignore_progress
from tests.support import architectures, edge_networks

COMPILED_MODELS = Path(__file__).parents[3] / "shared" / "cases" / "om"
COMPILED_FILES = ("two_convs.om", "autoencoder.om", "ddnet.om", "tdnn.om.json", "nms.om.json")
X_VECTOR_MEMORY = 11_083_264


class Counts(NamedTuple):
    kernels: int
    transdata: int
    casts: int
    on_cpu: tuple[str, ...] = ()


def counts_of(case):
    ops = [kernel.op for kernel in case.kernels]
    on_cpu = tuple(kernel.op for kernel in case.kernels if kernel.engine != "aicore")
    return Counts(len(ops), ops.count("TransData"), ops.count("Cast"), on_cpu)


# Name -> the model, the settings of the real compile, and its counts.
PROFILED = {
    "YOLOv8n": (architectures.yolov8, {"chip": "Ascend310B4"}, Counts(105, 9, 2)),
    "MobileNetV3-small": (architectures.mobilenet_v3_small, {"chip": "Ascend310B4"}, Counts(106, 2, 2)),
    "BERT layer": (
        partial(architectures.bert_layers, 1, 1024, 1, 8),
        {"chip": "Ascend910B1", "precision_mode_v2": "origin"},
        Counts(21, 0, 0),
    ),
    "YuNet": (edge_networks.yunet, {"chip": "Ascend310B4"}, Counts(105, 13, 13)),
    "YOLO26s-pose": (edge_networks.yolo26s_pose, {"chip": "Ascend310B4"}, Counts(201, 20, 6, ("Mod",))),
    "NanoTrack backbone": (edge_networks.nanotrack_backbone, {"chip": "Ascend310B4"}, Counts(90, 26, 2)),
}


def checked_counts(model, folder, chip, **options):
    """As `omforge check` finds them, after the default passes."""
    ir.save(model, folder / "model.onnx")
    settings = Settings(soc_version=chip, **options)
    return counts_of(Conversion(read_source(folder / "model.onnx"), settings, ignore_progress).plan().largest)


def replayed_memory(compiled):
    """What the plan's memory model reserves for a real file's own kernels and tensors."""
    blocks, sizes, touched, outer = {}, {}, [], []
    for operator in compiled.graphs[0].operators:
        read = [blocks[edge] for edge in operator.edges if edge in blocks]
        if operator.type == OUTPUT_TYPE:
            outer += read
        elif operator.engine is None and operator.type not in (*INPUT_TYPES, *WEIGHT_TYPES):
            blocks.update(zip([(operator.name, 0)], read, strict=False))
        elif operator.type not in WEIGHT_TYPES:
            made = {(operator.name, port): tensor for port, tensor in enumerate(operator.outputs)}
            blocks |= {port: port for port in made}
            sizes |= {port: math.prod(t.shape) * bit_width(t.dtype) // 8 for port, t in made.items()}
            outer += made if operator.type in INPUT_TYPES else ()
            touched.append([*read, *made])
    return Lifetimes(touched, outer).measure(lambda block: block_bytes(sizes[block], 32)).reserved
