"""Findings name a cost and a confidence, never block, and offer remedies that work."""

import numpy as np
import pytest

from omforge.diagnostics import Severity, errors_in
from omforge.model.source import read_source
from omforge.settings.checks import check_settings
from omforge.settings.options import Settings
from tests.support.models import parse_model, save
from tests.support.sheets import planned

OLD_CHIP = "Ascend310B4"
REMAINDER = parse_model("g (int64[300] n, int64[300] d) => (int64[300] r) { [mod] r = Mod<fmod=1>(n, d) }")
SMALL_INTEGERS = parse_model(
    "g (uint8[300] n) => (int32[300] r) { w = Cast<to=7>(n) s = Mul(w, w) r = Cast<to=6>(s) }"
)
MASK = parse_model("g (int64[1,300] n) => (float[300] y) { f = Squeeze(n) y = Cast<to=1>(f) }")
DOUBLES = parse_model(
    "g (double[300] x) => (double[300] y) { a = Mul(x, x) b = Sqrt(a) c = Exp(b) y = Sub(c, x) }"
)
IMAGE = parse_model("g (float[1,3,640,640] x) => (float[1,16,?,?] y) { y = Conv(x, w) }", w=(16, 3, 3, 3))
SHUFFLE = parse_model("g (float[512,512] x) => (float[512,512] y) { y = Transpose(x) }")
ZOOM = parse_model(
    'g (float16[1,16,128,128] x) => (float16[1,16,?,?] y) { y = Resize<mode="linear">(x, , s) }',
    s=np.array([1, 1, 4, 4], np.float32),
)
HUGE = parse_model("g (float[batch,1024,1024] x) => (float[batch,1024,1024] y) { y = Erf(x) }")
SEARCH = parse_model("g (float[batch,8] x) => (float[?,?] y) { [find] n = NonZero(x) y = Cast<to=1>(n) }")
CUSTOM = parse_model("g (float[8] x) => (float[8] y) { y = acme.Blur(x) }", domains={"acme": 1})
ZIGZAG = parse_model(
    "g (float[2048,2048] x) => (float[2048,2048] y) "
    "{ [a] a = Softmax(x) b = Softmax(a) [c] c = Softmax(b) y = Softmax(c) }"
)
POOL = parse_model("g (float[1,4,8,8] x) => (float[1,4,7,7] y) { y = MaxPool<kernel_shape=[2,2]>(x) }")
GEARS = {"input_shape": "x:-1,1024,1024", "dynamic_batch_size": "1,2,4096"}

FINDINGS = [
    ("ai-cpu", REMAINDER, {"soc_version": OLD_CHIP}, "One int64 Mod falls to the AI CPU"),
    ("layout-conversions", IMAGE, {}, "2 TransData kernels take an estimated"),
    ("input-casts", IMAGE, {"soc_version": OLD_CHIP}, "Casting the input to float16 takes an estimated"),
    ("output-casts", IMAGE, {}, "Casting the results back"),
    ("few-channels", IMAGE, {"soc_version": OLD_CHIP}, "four channels or fewer"),
    ("slow-operator", SHUFFLE, {"soc_version": OLD_CHIP}, "One Transpose takes"),
    ("does-not-fit", HUGE, GEARS, "24.0 GB of Ascend310P3 at batch 4096"),
    ("dynamic-shapes", SEARCH, {"input_shape": "x:-1,8", "dynamic_batch_size": "1,2"}, "even within a gear"),
    ("open-shapes", HUGE, {"input_shape": "x:1~4,1024,1024"}, "slower than the plan estimates"),
    ("precision-conversions", ZIGZAG, {"fp32_nodes": ["a", "c"]}, "Cast kernels take an estimated"),
    ("no-kernel", POOL, {"precision_mode_v2": "origin"}, "so atc may refuse the model"),
    ("unknown", CUSTOM, {"custom_opp_path": "/opt/acme"}, "1 node (Blur)"),
]


@pytest.mark.parametrize(("code", "model", "options", "words"), FINDINGS, ids=[row[0] for row in FINDINGS])
def test_a_finding_says_what_and_how_sure(code, model, options, words):
    _, found = planned(model, **options)
    assert words in found[code].summary
    assert "Confidence: " in found[code].cause
    assert not errors_in(found.values())


@pytest.mark.parametrize(
    ("code", "model", "options"),
    [
        ("ai-cpu", REMAINDER, {"input_ranges": "n:0~9;d:1~9", "disabled_rules": ["int64-to-int32"]}),
        ("ai-cpu", SMALL_INTEGERS, {"disabled_rules": ["int64-to-int32"]}),
        ("ai-cpu", MASK, {}),
        ("ai-cpu", DOUBLES, {}),
        ("input-casts", IMAGE, {"soc_version": OLD_CHIP}),
        ("output-casts", IMAGE, {}),
        ("few-channels", IMAGE, {"soc_version": OLD_CHIP}),
        ("does-not-fit", HUGE, GEARS),
    ],
)
def test_a_remedy_is_valid_and_saves_time(code, model, options, tmp_path):
    before, found = planned(model, **options)
    mended = {**options, **found[code].remedy.changes}
    summary = read_source(save(model, tmp_path)).summary
    assert not errors_in(check_settings(Settings(**{"soc_version": "Ascend310P3", **mended}), summary))
    assert planned(model, **mended)[0].largest.time.point < before.largest.time.point


@pytest.mark.parametrize("model", [REMAINDER, parse_model("g (double[9] x) => (double[9] y) { y = Exp(x) }")])
def test_no_remedy_is_offered_that_would_only_add_casts(model):
    assert planned(model)[1]["ai-cpu"].remedy is None


def test_a_slow_linear_resize_offers_nearest_and_warns_of_the_results():
    problem = planned(ZOOM, soc_version=OLD_CHIP)[1]["slow-operator"]
    assert "changes the results" in problem.fix
    plan, _ = planned(ZOOM, soc_version=OLD_CHIP, **problem.remedy.changes)
    assert any("Nearest" in kernel.op for kernel in plan.largest.kernels)


@pytest.mark.parametrize(("chip", "is_old"), [("Ascend310P3", True), ("Ascend910B3", False)])
def test_it_says_when_it_rests_on_the_old_tables(chip, is_old):
    problem = planned(DOUBLES, soc_version=chip)[1]["ai-cpu"]
    assert ("unofficial tables of 2022" in problem.cause) == is_old


def test_many_nodes_of_one_kind_make_one_finding():
    body = " ".join(f"[n{i}] r{i + 1} = Mod<fmod=1>(r{i}, d)" for i in range(50))
    _, found = planned(parse_model(f"g (int64[9] r0, int64[9] d) => (int64[9] r50) {{ {body} }}"))
    assert list(found) == ["ai-cpu"]
    assert found["ai-cpu"].severity is Severity.WARNING
    assert found["ai-cpu"].nodes == tuple(f"n{i}" for i in range(50))


@pytest.mark.parametrize("model", [parse_model("g (float[8] x) => (float[8] y) { y = Relu(x) }"), CUSTOM])
def test_nothing_is_said_of_a_trifle_or_of_what_an_error_covers(model):
    assert not planned(model)[1]


def test_a_node_with_no_float32_kernel_is_offered_float16():
    options = {"precision_mode_v2": "origin"}
    assert not planned(POOL, **options | planned(POOL, **options)[1]["no-kernel"].remedy.changes)[1]
