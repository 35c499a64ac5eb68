"""The device plan beside real compiles: `python -m tests.benchmarks.device_plan`. Prints Markdown tables.

Only the last table depends on the machine.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import onnx_ir as ir

from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.plan.planner import make_plan
from omforge.settings.options import Settings
from omforge.toolchain.om.read import read_om
from tests.support import architectures as nets
from tests.support import real_compiles as real
from tests.support.plans import case_of

AIPP = {"insert_op_config_file_path": "aipp.cfg"}
SMALL_CHANNEL = {"enable_small_channel": True}
# Network, chip, its options, and the published samples a second at each batch size.
CALIBRATION = (
    ("YOLOv8n", partial(nets.yolov8, 16), "310B4", {}, {1: 1 / 11.9e-3}),
    ("YOLOv8s", partial(nets.yolov8, 32), "310B4", {}, {1: 39.5}),
    ("MobileNetV3-small", lambda _: nets.mobilenet_v3_small(), "310B4", {}, {1: 1 / 0.9e-3}),
    ("MobileNet v2", nets.mobilenet_v2, "310B1", AIPP, {4: 1488}),
    ("MobileNet v2", nets.mobilenet_v2, "310P3", AIPP, {4: 7072}),
    ("ResNet-18", partial(nets.resnet, 18), "310P3", AIPP | SMALL_CHANNEL, {1: 2865, 8: 9450, 64: 9817}),
    ("ResNet-50", partial(nets.resnet, 50), "310P3", AIPP | SMALL_CHANNEL, {64: 4250}),
    ("ViT-B/16", nets.vit_base, "310P3", SMALL_CHANNEL, {1: 342, 16: 661}),
    ("BERT-base", partial(nets.bert_layers, 12, 768, tokens=512), "310P3", {}, {1: 178, 4: 222, 64: 212}),
)
# No figure of the cost model may be tuned on these. The rates for the Ascend 310 are those of four chips.
HELD_OUT = (
    ("ResNet-34", partial(nets.resnet, 34), "310P3", {}, {1: 1775, 8: 5140, 32: 5528}),
    ("VGG-16", nets.vgg16, "310P3", {}, {1: 466, 16: 1425}),
    ("VGG-16", nets.vgg16, "310B1", {}, {1: 109, 16: 244}),
    ("VGG-16", nets.vgg16, "310", {}, {1: 461 / 4, 16: 1041 / 4}),
    ("U-Net", nets.unet, "310P3", {}, {1: 75.1, 8: 68.5}),
    ("U-Net", nets.unet, "310B1", {}, {1: 12.8, 8: 11.6}),
    ("MobileNet v1", nets.mobilenet_v1, "310P3", {}, {1: 4076, 32: 13990}),
    ("MobileNet v1", nets.mobilenet_v1, "310B1", {}, {1: 1466, 32: 2379}),
    ("MobileNet v1", nets.mobilenet_v1, "310", {}, {1: 4550 / 4, 32: 6177 / 4}),
)


def table(title, header, rows):
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")


def count_rows(counted):
    for name, (build, options, counts) in real.PROFILED.items():
        planned = counted(build(), **options)
        pairs = [f"{ours} / {theirs}" for ours, theirs in zip(planned[:3], counts, strict=False)]
        on_cpu = " / ".join(", ".join(found.on_cpu) or "none" for found in (planned, counts))
        yield name, options["chip"], *pairs, on_cpu


def time_table(title, published, folder):
    rows, ratios = [], []
    for name, build, chip, options, rates in published:
        options = {key: folder / value if key in AIPP else value for key, value in options.items()}
        for batch, rate in rates.items():
            planned = case_of(build(batch), f"Ascend{chip}", **options).time.point / 1e3
            ratios.append(planned / (actual := 1e3 * batch / rate))
            rows.append((name, chip, batch, f"{planned:.2f}", f"{actual:.2f}", f"{ratios[-1]:.2f}"))
    table(title, ("Network", "Chip", "Batch", "Plan, ms", "Real, ms", "Ratio"), rows)
    print(f"\n{sum(0.5 <= ratio <= 2 for ratio in ratios)} of {len(ratios)} are within a factor of 2.")


def memory_rows():
    sizes = [
        ("x-vector, rebuilt", case_of(nets.x_vector(), "Ascend310").totals.memory_bytes, real.X_VECTOR_MEMORY)
    ]
    for name in real.COMPILED_FILES if real.COMPILED_MODELS.exists() else ():
        compiled = read_om(real.COMPILED_MODELS / name)
        sizes.append(
            (f"{name}, replayed", real.replayed_memory(compiled), compiled.attributes["memory_size"])
        )
    return [(name, f"{ours:,}", f"{theirs:,}", f"{ours / theirs:.2f}") for name, ours, theirs in sizes]


def speed_rows(folder):
    for layers, gears in ((12, 1), (48, 1), (192, 1), (12, 16), (12, 64)):
        ir.save(nets.bert_layers(layers, 64, "batch", 128), folder / "bert.onnx")
        batches = {"dynamic_batch_size": range(1, gears + 1)} if gears > 1 else {}
        batch = -1 if batches else 1
        shapes = f"x:{batch},128,64;mask:{batch},1,1,128"
        settings = Settings(
            soc_version="Ascend310P3", input_shape=shapes, **{k: list(v) for k, v in batches.items()}
        )
        source, start = read_source(folder / "bert.onnx"), time.process_time()
        prepared = prepare(source, settings)
        middle = time.process_time()
        make_plan(prepared.model, prepared.settings, prepared.shapes, prepared.record)
        passes, plan = middle - start, time.process_time() - middle
        yield f"{len(source.model.graph):,}", gears, f"{passes:.3f}", f"{plan:.3f}", f"{plan / passes:.2f}"


def main():
    header = ("Network", "Chip", "Kernels", "TransData", "Cast", "Off AI Core")
    exported = count_rows(lambda model, **options: real.counts_of(case_of(model, **options)))
    table("Counts, plan / real", header, exported)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table("After the default passes", header, count_rows(partial(real.checked_counts, folder=folder)))
        (folder / "aipp.cfg").write_text(
            "aipp_op { aipp_mode: static input_format: RGB888_U8 }", encoding="utf-8"
        )
        time_table("Time, held out", HELD_OUT, folder)
        time_table("Time, used for calibration", CALIBRATION, folder)
        table("Activation memory", ("Model", "Plan, bytes", "Real, bytes", "Ratio"), memory_rows())
        table("CPU time of planning", ("Nodes", "Gears", "Passes, s", "Plan, s", "Ratio"), speed_rows(folder))


if __name__ == "__main__":
    main()
