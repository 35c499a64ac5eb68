import pytest

from omforge.diagnostics import SettingsError
from omforge.settings.input_shapes import resolve_shapes
from omforge.settings.options import OPTIONS, Settings
from tests.support.summaries import summary_of

BERT = "ids:batch,seq;mask:batch,seq"
IMAGE = "x:N,3,H,W"
DECODER = "ids:1,new;mask:1,total;k:1,2,past,8;v:1,2,past,8"


def resolve(inputs, **options):
    return resolve_shapes(Settings(**options), summary_of(inputs))


def as_text(shapes):
    return OPTIONS["input_shape"].text(shapes)


@pytest.mark.parametrize(
    ("inputs", "options", "declared", "batch_noted"),
    [
        ("x:1,3;s:", {}, "x:1,3;s:", False),
        ("x:N,3", {}, "x:1,3", True),
        ("x:?,3", {}, "x:1,3", True),
        ("x:unk__1,3;n:unk__1", {}, "x:1,3;n:1", True),
        ("x:batch,3;state:2,batch,8", {}, "x:1,3;state:2,1,8", True),
        (BERT, {"input_shape": "mask:4,16"}, "ids:4,16;mask:4,16", False),
        (BERT, {"input_shape": "ids:1,1~8"}, "ids:1,1~8;mask:1,1~8", False),
        (BERT, {"input_shape_map": "[2,8];[2,8]"}, "ids:2,8;mask:2,8", False),
        (BERT, {"input_shape_range": "ids:[1~2,8]", "input_shape": "ids:1,8"}, "ids:1~2,8;mask:1~2,8", False),
        (BERT, {"build_options_map": {"input_shape": "ids:2,4"}}, "ids:2,4;mask:2,4", False),
        ("x:N,3;k:3", {"dynamic_batch_size": "1,2"}, "x:-1,3;k:3", False),
        (IMAGE, {"dynamic_image_size": "8,8;16,16"}, "x:1,3,-1,-1", True),
        ("x:1,3;scales:?", {"input_values": "scales:1,2,3"}, "x:1,3;scales:3", False),
        ("x:*", {"input_shape": "x:2,2"}, "x:2,2", False),
    ],
)
def test_sizes_that_are_filled_in(inputs, options, declared, batch_noted):
    shapes = resolve(inputs, **options)
    assert as_text(shapes.declared) == declared
    assert [problem.code for problem in shapes.problems] == ["input.batch-of-one"] * batch_noted


@pytest.mark.parametrize(
    ("inputs", "options", "asked"),
    [
        (BERT, {}, '"ids:1,<seq>"'),
        pytest.param("a:1,s;b:1,t", {"input_shape": "a:1,2"}, '"a:1,2;b:1,<t>"', id="keeps-what-was-given"),
        ("x:1,?", {}, "axis 1 of 'x'"),
        ("x:*", {}, "whole shape of 'x'"),
        pytest.param("audio:?", {}, "axis 0", id="only-axis"),
        pytest.param("x:T,batch,8", {}, "x:<T>,1,8", id="time-first"),
        pytest.param("x:num_boxes,4", {}, "'num_boxes'", id="named-as-a-count"),
        pytest.param("adjacency:n,n", {}, "'n'", id="square"),
        pytest.param("x:n,4;y:2,n", {}, "'n'", id="also-on-another-axis"),
        pytest.param("x:?,4;y:?,4", {"input_shape": "x:8,4"}, "axis 0 of 'y'", id="other-batch-given"),
        pytest.param("a:1,s;b:1,s;c:1,s", {"input_shape": "a:1,2;b:1,3"}, "c:1,<s>", id="disputed"),
    ],
)
def test_sizes_that_are_asked_for(inputs, options, asked):
    with pytest.raises(SettingsError) as raised:
        resolve(inputs, **options)
    (problem,) = raised.value.problems
    assert problem.code == "input.open-size"
    assert asked in str(problem)


@pytest.mark.parametrize(
    ("inputs", "options", "cases"),
    [
        ("x:N,3", {}, {"static": "x:1,3"}),
        ("x:N,3", {"dynamic_batch_size": "1,8"}, {"batch 1": "x:1,3", "batch 8": "x:8,3"}),
        (
            IMAGE,
            {"dynamic_image_size": "8,4;2,6"},
            {"image size 8x4": "x:1,3,8,4", "image size 2x6": "x:1,3,2,6"},
        ),
        (
            BERT,
            {"input_shape": "mask:-1,-1", "dynamic_dims": "1,8;2,4"},
            {"gear 1,8": "ids:1,8;mask:1,8", "gear 2,4": "ids:2,4;mask:2,4"},
        ),
        ("x:N,3", {"input_shape": "x:0~8,3"}, {"smallest sizes": "x:1,3", "largest sizes": "x:8,3"}),
        (
            IMAGE,
            {"input_shape": "x:-1,3,-1,32"},
            {"small sizes": "x:1,3,64,32", "moderate sizes": "x:3,3,128,32"},
        ),
        (
            BERT,
            {"input_shape": "ids:1,-1;mask:1,2~5"},
            {"small sizes": "ids:1,2;mask:1,2", "moderate sizes": "ids:1,5;mask:1,5"},
        ),
    ],
)
def test_cases(inputs, options, cases):
    assert {case.label: as_text(case.shapes) for case in resolve(inputs, **options).cases} == cases


@pytest.mark.parametrize(
    ("inputs", "new", "total", "past", "ends"),
    [
        (DECODER, "-1", "-1", "-1", [(16, 80, 64), (48, 176, 128)]),
        (DECODER, "1~8", "1~40", "0~32", [(1, 2, 1), (8, 40, 32)]),
        (DECODER, "1~64", "1~64", "0~63", [(1, 2, 1), (63, 64, 1)]),
        (DECODER, "1", "1~64", "1~99", [(1, 2, 1), (1, 64, 63)]),
        pytest.param(DECODER, "4", "1~2", "1~9", [(4, 1, 1), (4, 2, 9)], id="no-sum-fits"),
        pytest.param(
            DECODER.replace("total", "new"), "1~8", "1~8", "1~4", [(1, 1, 1), (8, 8, 4)], id="no-cache"
        ),
    ],
)
def test_a_decoders_mask_is_probed_as_long_as_its_cache_and_new_tokens(inputs, new, total, past, ends):
    cases = resolve(inputs, input_shape=f"ids:1,{new};mask:1,{total};k:1,2,{past},8").cases
    assert [(case.shapes["ids"][1], case.shapes["mask"][1], case.shapes["v"][2]) for case in cases] == ends


def test_only_lengths_without_bounds_have_larger_probes():
    shapes = resolve("x:b,n,c", input_shape="x:-1,-1,2~5")
    assert [case.shapes["x"] for case in shapes.larger_cases[-1]] == [(1, 1024, 2), (3, 3072, 5)]


def test_no_size_is_asked_for_an_input_that_is_no_tensor():
    assert resolve_shapes(Settings(), summary_of("x:*", "sequence")).declared == {"x": ()}


@pytest.mark.parametrize(
    ("inputs", "options", "applied"),
    [
        pytest.param(
            "a:1,p;b:1,q;c:1,p",
            {"input_shape": "b:1,-1;a:1,-1", "dynamic_dims": "10,1;20,2"},
            {"input_shape": "a:1,-1;b:1,-1;c:1,-1", "dynamic_dims": "1,10,1;2,20,2", "input_format": "ND"},
            id="gears-follow-the-model-order",
        ),
        ("x:N,3", {"input_shape_map": "[2,3]"}, {"input_shape": "x:2,3"}),
        ("x:N,3", {"input_shape_range": "x:[1~2,3]"}, {"input_shape": "x:1~2,3"}),
        pytest.param(
            "k:1;x:N,3",
            {"input_values": "k:1", "input_shape": "x:-1,3", "input_hint_shape": "1:[2,3]"},
            {"input_values": "k:1", "input_shape": "x:-1,3", "input_hint_shape": "0:[2,3]"},
            id="fixed-input-leaves",
        ),
        pytest.param("input-1:N,3", {}, {}, id="name-that-would-make-the-model-dynamic"),
    ],
)
def test_apply(inputs, options, applied):
    settings = resolve(inputs, **options).apply(Settings(**options))
    assert {name: OPTIONS[name].text(value) for name, value in settings.changed().items()} == applied
