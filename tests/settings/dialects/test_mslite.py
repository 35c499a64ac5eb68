from pathlib import Path

import pytest

from omforge.diagnostics import Severity
from omforge.settings.dialects.files import read_settings_file, read_settings_text
from omforge.settings.dialects.mslite import export_mslite
from omforge.settings.options import Settings

FOLDER = Path("/configs").absolute()
CONTEXT, PARAM = "[ascend_context]\n", "[acl_option_cfg_param]\n"
INIT, BUILD = "[acl_init_options]\n", "[acl_build_options]\n"


def read(text):
    return read_settings_text(text, FOLDER)


@pytest.mark.parametrize(
    "text",
    [
        f"{CONTEXT}input_shape=x:[1,3];y:[2]\nprecision_mode=enforce_fp32\n",
        f'{PARAM}input_shape="x:1,3;y:2"\nprecision_mode=enforce_fp32',
        f"{BUILD}input_shape=x:1,3;y:2\n{INIT}ge.exec.precision_mode=force_fp32",
        "\ufeff[ascend_context]\r\n\tinput_shape\t= x:[1, 3]; y:[2]\r\nprecision_mode = enforce_fp32\r\n",
        f"# 配置\n{CONTEXT}  # a=b\n; c\n"
        "input_shape=x:[1,3];y:[2]  # 形状\n"
        f"{CONTEXT}precision_mode=enforce_fp32",
        "【ascend_context】\n＃ 注释\ninput_shape＝“x：【1，3】；y：［2］”\n"
        "precision_mode＝enforce_fp32\u3000",
    ],
)
def test_every_syntax_reads_the_same(text):
    imported = read(text)
    assert imported.settings == Settings(input_shape="x:1,3;y:2", precision_mode="force_fp32")
    assert (imported.problems, imported.faulty) == ((), False)


@pytest.mark.parametrize(
    ("shapes", "profiles", "option", "gears"),
    [
        ("x:[-1,3,8,8]", "[1~4],[8]", "dynamic_batch_size", "1,2,3,4,8"),
        ("x:[1,3,-1,-1]", "[64,64],[96,128]", "dynamic_image_size", "64,64;96,128"),
        ("x:[1,3,-1,-1]", "[64~65,32~33]", "dynamic_image_size", "64,32;64,33;65,32;65,33"),
        ("a:[-1,3,8,8];b:[-1,1,8,8]", "[1],[2];[1],[2]", "dynamic_batch_size", "1,2"),
        ("a:[-1,3,8,8];b:[4]", "[1],[2];[],[]", "dynamic_batch_size", "1,2"),
        ("a:[-1,-1];b:[1,-1]", "[1,16],[2,32];[8],[9]", "dynamic_dims", "1,16,8;2,32,9"),
    ],
)
def test_context_profiles_become_gears(shapes, profiles, option, gears):
    imported = read(f"{CONTEXT}dynamic_dims={profiles}\ninput_shape={shapes}")
    assert imported.settings == Settings(input_shape=shapes, **{option: gears})
    assert imported.faulty == (option == "dynamic_dims")


def test_the_context_wins_over_the_parameters_and_those_over_the_maps():
    imported = read(
        f"{CONTEXT}input_format=ND\n{PARAM}input_format=NCHW\noutput_type=FP16\n"
        f"{BUILD}ge.outputDatatype=FP32\nlog=info\n{INIT}log=error"
    )
    assert imported.settings == Settings(input_format="ND", output_type="FP16", log="info")
    assert [problem.summary[:7] for problem in imported.problems] == ["Line 4:", "Line 7:", "Line 10"]


def test_keys_reach_their_options():
    imported = read(
        f"{CONTEXT}custom_fusion_pattern=FlashAttention:a,b:enable;FFN:c:disable\n"
        "op_attrs=FlashAttention:input_layout:BSH\ninsert_op_config_file_path=aipp.cfg\n"
        f'aoe_mode="subgraph tuning, operator tuning"\n{PARAM}input_shape_vector="[1,3];[4]"\n'
        f"{BUILD}ge.exec.exclude_engines=AiCore\n[aoe_tuning_options]\ninput_shape=x:1"
    )
    assert imported.settings.changed() == {
        "enable_custom_fusion_pattern": {"FlashAttention": ("a", "b")},
        "disable_custom_fusion_pattern": {"FFN": ("c",)},
        "op_attrs_map": {"FlashAttention": {"input_layout": "BSH"}},
        "insert_op_config_file_path": FOLDER / "aipp.cfg",
        "aoe_mode": ("subgraph tuning", "operator tuning"),
        "input_shape_map": ((1, 3), (4,)),
        "build_options_map": {"ge.exec.exclude_engines": "AiCore"},
        "aoe_tuning_options_map": {"input_shape": "x:1"},
    }


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        (f"{BUILD}ge.outputDataType=FP16", "mslite.misspelt-key", {"output_type": "FP16"}),
        (
            f"{CONTEXT}op-attrs=FFNCust:x_thresh:1,2",
            "mslite.misspelt-key",
            {"op_attrs_map": "FFNCust:x_thresh:1,2"},
        ),
        ("\n[Ascend_Context]\ndevice_id=1", "mslite.misspelt-section", {"device_id": 1}),
        (f"{CONTEXT}dynamic_batch_size=1,2", "mslite.wrong-section", {"dynamic_batch_size": "1,2"}),
        (
            f"{PARAM}buffer_optimize=off_optimise",
            "settings.misspelt-value",
            {"buffer_optimize": "off_optimize"},
        ),
        (f"{CONTEXT}input_shape=x:1,3", "mslite.context-shape", {"input_shape": "x:1,3"}),
        (f"{CONTEXT}input_shape=x:[1~8]", "mslite.context-shape", {"input_shape": "x:1~8"}),
        (f"{CONTEXT}input_shape=x:[-1,3,8,8]", "mslite.context-shape", {"input_shape": "x:-1,3,8,8"}),
        (
            f"{CONTEXT}input_shape=x:[-1,128]\ndynamic_dims=[1],[2]",
            "mslite.context-shape",
            {"input_shape": "x:-1,128", "dynamic_batch_size": "1,2"},
        ),
        (f"{PARAM}dynamic_dims=1;2", "mslite.ignored-key", {"dynamic_dims": "1;2"}),
        (f"{CONTEXT}provider=ge", "settings.not-carried", {}),
        (f"{CONTEXT}dump_config_file=absent.json", "settings.not-carried", {}),
        (f"{CONTEXT}[gpu_context]\ndevice_id=1", "settings.not-carried", {}),
        (f"\ndevice_id=1\n{CONTEXT}", "mslite.no-section", {}),
        ("[ascend_context]\ndevice_id=1\ndevice_id=2", "mslite.repeated-key", {"device_id": 2}),
    ],
)
def test_what_is_mended_or_left_behind_is_said(text, code, values):
    imported = read(text)
    (problem,) = imported.problems
    assert problem.code == code
    assert problem.severity is not Severity.ERROR
    assert imported.settings == Settings(**values)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            f"{CONTEXT}precision_mode=fast",
            "precision_mode: 'fast' is not an allowed value. It takes force_fp16",
        ),
        (f"{PARAM}colour=red", "no key 'colour'"),
        (f"{PARAM}device_id: 1", "not a key with a value"),
        (f"{PARAM}[ascend_context", "not a section line"),
        (f"{CONTEXT}custom_fusion_pattern=FFN:a:on", "enable"),
        (f"{CONTEXT}dynamic_dims=[1],[2]", "needs an input_shape"),
        (f"{CONTEXT}dynamic_dims=1;2\ninput_shape=x:[-1,3,8,8]", "square brackets"),
        (f"{CONTEXT}dynamic_dims=[1,2]\ninput_shape=x:[-1,3,8,8]", "one for each -1"),
        (f"{CONTEXT}dynamic_dims=[1~99999,1~99999]\ninput_shape=x:[1,3,-1,-1]", "more than any chip takes"),
    ],
)
def test_a_fault_names_its_line(text, words):
    (problem,) = read(text).problems
    assert problem.severity is Severity.ERROR
    assert str(problem).startswith("Line 2: ")
    assert words in str(problem)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ({}, CONTEXT),
        ({"soc_version": "Ascend310P3"}, f"{INIT}ge.socVersion=Ascend310P3\n"),
        ({"input_shape": "x:-1", "dynamic_dims": "1;2"}, f"{BUILD}input_shape=x:-1\nge.dynamicDims=1;2\n"),
        (
            {"input_shape": "x:-1", "dynamic_batch_size": "1,2"},
            f"{PARAM}input_shape=x:-1\ndynamic_batch_size=1,2\n",
        ),
        ({"precision_mode": "force_fp32"}, f"{CONTEXT}precision_mode=enforce_fp32\n"),
        ({"precision_mode": "allow_fp32_to_bf16"}, f"{BUILD}ge.exec.precision_mode=allow_fp32_to_bf16\n"),
        ({"output_type": "INT8"}, f"{BUILD}ge.outputDatatype=INT8\n"),
        ({"device_id": 2}, f"{CONTEXT}device_id=2\n"),
        ({"aoe_global_options_map": {"bare": ""}}, '[aoe_global_options]\nbare=" "\n'),
    ],
)
def test_an_export_uses_the_spelling_that_works(values, text):
    exported = export_mslite(Settings(**values))
    assert (exported.text, exported.problems) == (text, ())


@pytest.mark.parametrize(
    "values",
    [
        {"keep_dtype": "keep.cfg"},
        {"rank_id": 1},
        {"dump_path": "/dump"},
        {"input_shape": {"a=b": [1]}},
        {"enable_custom_fusion_pattern": {"FFN": ["onnx::Add_1"]}},
    ],
)
def test_an_export_says_what_it_cannot_carry(values):
    exported = export_mslite(Settings(**values))
    assert (exported.text, [problem.option for problem in exported.problems]) == (CONTEXT, list(values))


def test_a_dump_folder_travels_in_its_json_file(tmp_path):
    settings = Settings(dump_path="/data/dump")
    (tmp_path / "dump.json").write_text('{"dump": {"dump_path": "/data/dump"}}', encoding="utf-8")
    (tmp_path / "a.cfg").write_text(
        export_mslite(settings, {"dump_path": "dump.json"}).text, encoding="utf-8"
    )
    assert read_settings_file(tmp_path / "a.cfg").settings == settings


def test_a_key_without_a_value_is_said_to_fail_in_lite():
    imported = read_settings_text("```ini\n[ascend_context]\nprecision_mode=\n```", FOLDER)
    assert [(p.code, p.summary[:7]) for p in imported.problems] == [("mslite.empty-value", "Line 3:")]
