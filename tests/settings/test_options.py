import json
import runpy
import subprocess
import sys
from decimal import Decimal
from enum import Enum, StrEnum
from pathlib import Path, PurePosixPath

import numpy as np
import pytest

from omforge.diagnostics import SettingsError
from omforge.settings.kinds.scalars import Choice, Switch
from omforge.settings.options import BY_ATC_FLAG, OPTIONS, Settings, parse_option
from omforge.settings.shapes import Range

REPOSITORY = Path(__file__).parents[2]
VENDOR_FLAGS = REPOSITORY.parent / "shared/reference/atc-flags.json"

# (option, as typed, its value, as printed)
READABLE = [
    ("soc_version", " ascend310p3 ", "Ascend310P3", "Ascend310P3"),
    ("soc_version", "910b", "Ascend910B", "Ascend910B"),
    ("soc_version", "Ascend 910B4-1", "Ascend910B4-1", "Ascend910B4-1"),
    ("input_shape", "x：１，3，1～8； y: ;", {"x": (1, 3, Range(1, 8)), "y": ()}, "x:1,3,1~8;y:"),
    ("input_shape", '"onnx::Add_0:[24, 2,]"', {"onnx::Add_0": (24, 2)}, "onnx::Add_0:24,2"),
    ("input_shape", "input:0:1x3x-1", {"input:0": (1, 3, -1)}, "input:0:1,3,-1"),
    ("input_shape", "图像:1 3 1 ~ 4", {"图像": (1, 3, Range(1, 4))}, "图像:1,3,1~4"),
    ("input_shape_range", "x:[1~8,-1]", {"x": (Range(1, 8), -1)}, "x:[1~8,-1]"),
    ("input_shape_map", "[-1,3]; [4];[]", ((-1, 3), (4,), ()), "[-1,3];[4];[]"),
    ("input_ranges", "x:-1~1;y:0, 2.5", {"x": (-1, 1), "y": (0, 2.5)}, "x:-1~1;y:0~2.5"),
    ("input_values", "s:[0.5, 1, 1e-3]", {"s": (0.5, 1, 0.001)}, "s:0.5,1,0.001"),
    ("dynamic_batch_size", "1、4，8,", (1, 4, 8), "1,4,8"),
    ("dynamic_image_size", "416x416; 832, 832;", ((416, 416), (832, 832)), "416,416;832,832"),
    ("dynamic_dims", "1;2", ((1,), (2,)), "1;2"),
    ("precision_mode", "Enforce-FP32", "force_fp32", "force_fp32"),
    ("precision_mode", "preferred_optimal", "allow_mix_precision", "allow_mix_precision"),
    ("output_type", "fp16", "FP16", "FP16"),
    ("output_type", "a:0:fp16; b:1:FP32;", "a:0:FP16;b:1:FP32", "a:0:FP16;b:1:FP32"),
    ("enable_small_channel", "yes", True, "1"),
    ("enable_single_stream", "0", False, "false"),
    ("is_input_adjust_hw_layout", "true, F", (True, False), "true,false"),
    (
        "aoe_mode",
        "Operator Tuning, 1",
        ("operator tuning", "subgraph tuning"),
        "operator tuning,subgraph tuning",
    ),
    ("plugin_custom_ops", "ffn, All,FFN", ("FFN", "All"), "FFN,All"),
    ("out_nodes", "a,b:0; c;", ("a,b:0", "c"), "a,b:0;c"),
    ("disabled_rules", "a; b,c", ("a", "b", "c"), "a,b,c"),
    ("node_attributes", "a::b:pads = 1,1", {"a::b": {"pads": "1,1"}}, "a::b:pads=1,1"),
    (
        "op_attrs_map",
        "FFNCust:x_thresh:1,2;FFNCust:x_thresh:3,4",
        {"FFNCust": {"x_thresh": "1,2"}},
        "FFNCust:x_thresh:1,2",
    ),
    ("enable_custom_fusion_pattern", "FFN:a, b:1", {"FFN": ("a", "b:1")}, "FFN:a,b:1"),
    (
        "build_options_map",
        "ge.dynamicDims=1;2; log = info;",
        {"ge.dynamicDims": "1;2", "log": "info"},
        "ge.dynamicDims=1;2;log=info",
    ),
    ("optimization_switch", "A:ON;B:off", {"A": "on", "B": "off"}, "A:on;B:off"),
    ("aicore_num", "24 ｜ 48", "24|48", "24|48"),
    ("keep_dtype", '"保留（1）.cfg"', Path("保留（1）.cfg"), "保留（1）.cfg"),
    ("log", "  ", None, ""),
]


@pytest.mark.parametrize(("name", "typed", "value", "printed"), READABLE)
def test_typed_text_is_read_and_printed_in_atc_syntax(name, typed, value, printed):
    assert parse_option(name, typed) == value
    assert OPTIONS[name].text(value) == printed
    assert parse_option(name, printed) == value


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("input_shape", {"x": np.array([1, 3]), "y": ["1~8", -1]}, {"x": (1, 3), "y": (Range(1, 8), -1)}),
        ("dynamic_batch_size", range(1, 3), (1, 2)),
        ("dynamic_dims", [[1.0, "2"]], ((1, 2),)),
        ("out_nodes", [12], ("12",)),
        ("node_attributes", {"softmax": {"axis": 1}}, {"softmax": {"axis": "1"}}),
        ("device_id", np.int64(3), 3),
        ("keep_dtype", Path(" spaced.cfg"), Path(" spaced.cfg")),
        ("om_file_path", PurePosixPath("om/net"), "om/net"),
        ("verify", np.False_, False),
        ("device_id", np.array(3), 3),
        ("device_id", Decimal(3), 3),
        ("out_nodes", np.array(["a:0"]), ("a:0",)),
        ("input_shape", {StrEnum("Input", "x").x: [1]}, {"x": (1,)}),
        ("precision_mode", Enum("Mode", {"half": "force_fp16"}).half, "force_fp16"),
        ("dynamic_batch_size", ["01", " 4"], (1, 4)),
        ("image_mean", [".5"], (0.5,)),
        ("is_input_adjust_hw_layout", ["yes", np.False_], (True, False)),
    ],
)
def test_python_values_are_read_as_the_option_type(name, given, value):
    assert repr(getattr(Settings(**{name: given}), name)) == repr(value)


def test_settings_are_frozen():
    settings = Settings()
    with pytest.raises(AttributeError, match="updated"):
        settings.verify = False
    assert settings.updated({"verify": False}) != settings == Settings()


def test_settings_survive_json():
    settings = Settings(**{name: typed for name, typed, _, _ in READABLE})
    assert Settings(**json.loads(json.dumps(settings.stored()))) == settings


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("soc_version", "Ascend310P", "could be any of Ascend310P1, Ascend310P3"),
        ("soc_version", "Ascend310P33", "Did you mean 'Ascend310P3'"),
        ("op_select_impl_mode", "high_preformance", "Did you mean 'high_performance'"),
        ("buffer_optimize", "l1_and_l2_optimize", "l2_optimize, l1_optimize, off_optimize"),
        ("output_type", "INT32", "FP32, FP16, UINT8, INT8"),
        ("output_type", "conv:FP16", "node:index:type"),
        ("plugin_custom_ops", "FlashAtention", "Did you mean 'FlashAttention'"),
        ("input_shape", "1,3,224,224", "no ':' after a name"),
        ("input_shape", "a:1,3,b:1,4", "without a ';'"),
        ("input_shape", "x:1,,3", "comma with no number"),
        ("input_shape", "x:1.5", "not a whole number"),
        ("input_shape", "x:-2", "neither -1 nor"),
        ("input_shape", "x:8~1", "must rise"),
        ("input_shape", "x:1;x:2", "given twice"),
        ("input_shape", ":1", "no name"),
        ("input_shape", {"x": [True]}, "not a whole number"),
        ("input_shape", {"x": [1] * 33}, "limit is 32"),
        ("input_shape", "x:99999999999", "2147483647"),
        ("input_shape", ["x"], "wrong kind of value"),
        ("input_ranges", "x:2~1", "backwards"),
        ("input_ranges", "x:1", "not two numbers"),
        ("input_values", "x:nan", "not a finite number"),
        ("input_values", {"x": [2**64]}, "64 bits"),
        ("dynamic_batch_size", "1,0", "sizes from 1"),
        ("dynamic_dims", "1,-1;2,2", "sizes from 1"),
        pytest.param("dynamic_batch_size", list(range(1, 2000)), "no chip takes more than 256", id="gears"),
        pytest.param("keep_nodes", "n;" * 100_001, "limit of 100000", id="entries"),
        pytest.param("input_shape", "x" * 4_000_001, "limit of 4000000", id="characters"),
        pytest.param("init_options_map", {f"k{n}": "" for n in range(501)}, "limit of 500", id="keys"),
        ("max_opset", 19, "from 11 to 18"),
        ("device_id", "first", "not a whole number"),
        ("verify", "maybe", "true or false"),
        ("multi_stream_parallel_mode", "LoadBalance:65", "N from 1 to 64"),
        ("build_options_map", {"a b": "1"}, "only letters"),
        ("build_options_map", {"a": "1\n[x]"}, "line break"),
        ("op_attrs_map", "FFNCust:1", "three parts"),
    ],
)
def test_a_wrong_value_names_the_option_and_what_it_takes(name, value, said):
    with pytest.raises(SettingsError) as raised:
        Settings(**{name: value})
    (problem,) = raised.value.problems
    assert problem.option == name
    assert name in problem.summary
    assert said in str(problem)


def test_every_fault_is_reported_at_once():
    with pytest.raises(SettingsError) as raised:
        Settings(log="loud", precison_mode="force_fp16")
    assert len(raised.value.problems) == 2
    assert "Did you mean 'precision_mode'" in str(raised.value)


def test_conflicts_are_kept_and_none_unsets():
    settings = Settings(precision_mode="force_fp16", precision_mode_v2="fp16", max_opset=11, out_nodes="y")
    assert settings.updated({"max_opset": None, "out_nodes": None}).changed() == {
        "precision_mode": "force_fp16",
        "precision_mode_v2": "fp16",
    }


@pytest.mark.skipif(not VENDOR_FLAGS.exists(), reason="the vendor's list of flags is not at hand")
def test_the_declaration_agrees_with_atc():
    flags = {flag["name"]: flag for flag in json.loads(VENDOR_FLAGS.read_text(encoding="utf-8"))["flags"]}
    ours_to_give = {"help", "model", "framework"}
    other_jobs = {"om", "json", "dump_mode", "singleop", "auto_tune_mode"}
    other_frameworks = {"weight", "op_name_map", "enable_scope_fusion_passes"}
    assert set(BY_ATC_FLAG) == set(flags) - ours_to_give - other_jobs - other_frameworks
    for name, option in BY_ATC_FLAG.items():
        flag, atc, kind = flags[name], option.atc, option.kind
        assert (atc.ge_key, list(atc.stages)) == (
            flag.get("ge_option"),
            flag.get("ge_option_stages") or [],
        ), name
        assert sorted(atc.products or ()) == sorted(flag.get("products") or ()), name
        assert atc.default == flag.get("default") or name in (
            "input_format",
            "debug_dir",
            "op_compiler_cache_dir",
        ), name
        if isinstance(kind, Switch):
            assert set(kind.words) == set(flag["allowed_values"]), name
        if isinstance(kind, Choice) and name not in ("mode", "input_format"):
            assert set(kind.values) == set(flag["allowed_values"]), name
            assert {value: set(products) for value, products in kind.products.items()} == {
                value: set(products) for value, products in (flag.get("value_products") or {}).items()
            }, name


def test_settings_load_no_heavy_library():
    code = "import sys, omforge.settings.checks; print(*{'numpy', 'onnx', 'PIL', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == ""


def test_the_option_reference_is_current():
    generator = runpy.run_path(str(REPOSITORY / "docs/generate_options.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["render"](), (
        "Run docs/generate_options.py"
    )


@pytest.mark.parametrize(
    ("option", "value", "twin"),
    [("precision_mode", "fp16", "precision_mode_v2"), ("precision_mode_v2", "force_fp16", "precision_mode")],
)
def test_a_value_of_the_other_precision_mode_is_pointed_there(option, value, twin):
    with pytest.raises(SettingsError, match=rf"It is one of .* \({twin}\)"):
        Settings(**{option: value})
