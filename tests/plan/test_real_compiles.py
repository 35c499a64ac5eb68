"""The plan against what real compiles show."""

import pytest

from omforge.toolchain.om.read import read_om
from tests.support import architectures
from tests.support import real_compiles as real
from tests.support.plans import case_of, op_counts


def assert_near(planned, counts):
    assert planned.kernels == pytest.approx(counts.kernels, rel=0.1)
    assert planned.transdata == pytest.approx(counts.transdata, abs=2)
    assert planned.casts == pytest.approx(counts.casts, abs=2)
    assert planned.on_cpu == counts.on_cpu


@pytest.mark.parametrize("name", real.PROFILED)
def test_counts_meet_their_targets(name):
    build, options, counts = real.PROFILED[name]
    assert_near(real.counts_of(case_of(build(), **options)), counts)


@pytest.mark.parametrize("name", ["YOLOv8n", "MobileNetV3-small", "BERT layer"])
def test_counts_meet_their_targets_after_the_default_passes(name, tmp_path):
    build, options, counts = real.PROFILED[name]
    assert_near(real.checked_counts(build(), tmp_path, **options), counts)


@pytest.mark.parametrize(
    ("name", "profiled"),
    [
        (
            "YOLOv8n",
            {"Conv2D": 64, "ConcatD": 10, "MaxPoolV3": 3, "ResizeNearestNeighborV2": 2, "SplitVD": 0},
        ),
        ("MobileNetV3-small", {"FullyConnection": 18, "AutomaticBufferFusionOp": 19, "HardSigmoid": 9}),
        ("BERT layer", {"MatMulV2": 6, "BatchMatMulV2": 2, "Transpose": 4, "LayerNorm": 2, "Gelu": 1}),
    ],
)
def test_kernels_have_the_profiled_types(name, profiled):
    build, options, _ = real.PROFILED[name]
    counts = op_counts(case_of(build(), **options))
    assert {op: counts[op] for op in profiled} == profiled


@pytest.mark.parametrize(("name", "measured_us"), [("YOLOv8n", 11_900), ("MobileNetV3-small", 900)])
def test_the_measured_time_is_in_the_range(name, measured_us):
    build, options, _ = real.PROFILED[name]
    time = case_of(build(), **options).time
    assert time.low < measured_us < time.high


def test_the_x_vector_network_gets_its_real_conversions_and_memory():
    case = case_of(architectures.x_vector(), "Ascend310")
    assert op_counts(case)["TransData"] == 16
    assert case.totals.memory_bytes == pytest.approx(real.X_VECTOR_MEMORY, rel=0.05)


@pytest.mark.skipif(not real.COMPILED_MODELS.exists(), reason="needs the real compiled models")
@pytest.mark.parametrize("name", real.COMPILED_FILES)
def test_memory_is_near_what_real_files_store(name):
    compiled = read_om(real.COMPILED_MODELS / name)
    assert 1 / 1.5 < real.replayed_memory(compiled) / compiled.attributes["memory_size"] < 1.5


def test_attention_between_convolutions_runs_as_profiled_on_310b4():
    net = architectures.Net([1, 256, 20, 20])
    packed = net.op("Reshape", net.conv(net.x, 512), [1, 4, 128, 400])
    query, key, value = net.op("Split", packed, [32, 32, 64], axis=2, outputs=3)
    scores = net.op("Mul", net.op("MatMul", net.op("Transpose", query, perm=[0, 1, 3, 2]), key), 0.18)
    weights = net.op("Transpose", net.op("Softmax", scores, axis=-1), perm=[0, 1, 3, 2])
    mixed = net.op("Reshape", net.op("MatMul", value, weights), [1, 256, 20, 20], channels=256)
    kernels = case_of(net.model(net.conv(mixed, 256)), "Ascend310B4").kernels[3:-3]
    assert [(kernel.op, kernel.outputs[0].format) for kernel in kernels] == [
        ("TransData", "NCHW"),
        ("SplitVD", "NCHW"),
        ("TransData", "FRACTAL_NZ"),
        ("TransData", "FRACTAL_NZ"),
        ("BatchMatMulV2", "FRACTAL_NZ"),
        ("SoftmaxV2", "FRACTAL_NZ"),
        ("BatchMatMulV2", "NCHW"),
        ("TransData", "NC1HWC0"),
    ]
