from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from omforge.diagnostics import SettingsError, Severity, errors_in
from omforge.settings.checks import check_settings, why_unavailable
from omforge.settings.options import OPTIONS, Settings
from tests.support.bundles import AIPP
from tests.support.summaries import summary_of

IMAGE = summary_of("x:N,3,H,W")
FIXED = summary_of("x:1,3,8,8")
PAIR = summary_of("ids:batch,8;k:", "int64")
QUANTISED = summary_of("x:N,3,8,8", quantised=True)
BATCHES = {"input_shape": "x:-1,3,8,8", "dynamic_batch_size": "1,2"}
SIZES = {"input_shape": "x:1,3,-1,-1", "dynamic_image_size": "8,8;16,16"}
DIMS = {"input_shape": "x:1,3,-1,8", "dynamic_dims": "8;16"}
WITH_AIPP = {"insert_op_config_file_path": "aipp.cfg"}
EDGE, A2, IPV350 = ({"soc_version": chip} for chip in ("Ascend310B1", "Ascend910B3", "Ascend035"))
ATTENTION = {"plugin_custom_ops": "FlashAttention"}
MANY_GEARS = {"dynamic_batch_size": list(range(1, 102))}

# (options, model, code, option at fault)
ERRORS = [
    ({"soc_version": None}, FIXED, "chip.not-chosen", "soc_version"),
    (BATCHES | {"dynamic_dims": "1;2"}, IMAGE, "gears.several-kinds", "dynamic_dims"),
    (BATCHES | {"input_shape_range": "x:[1~2,3,8,8]"}, None, "gears.several-kinds", "input_shape_range"),
    ({"dynamic_batch_size": "1,2"}, None, "gears.no-open-size", "dynamic_batch_size"),
    ({"dynamic_batch_size": "1,2"}, FIXED, "gears.no-open-size", "dynamic_batch_size"),
    ({"dynamic_image_size": "1,2;2,2"}, FIXED, "gears.no-open-size", "dynamic_image_size"),
    ({"dynamic_dims": "1;2"}, FIXED, "gears.no-open-size", "dynamic_dims"),
    (BATCHES | {"input_shape": "x:-1,3,8~9,8"}, IMAGE, "gears.with-range", "input_shape"),
    ({"dynamic_batch_size": "1,2"}, summary_of("a~b:N,3"), "input.unusable-name", "input_shape"),
    ({"input_shape": {"a;b": [-1]}}, None, "input.unusable-name", "input_shape"),
    (BATCHES | {"dynamic_batch_size": "4"}, IMAGE, "gears.too-few", "dynamic_batch_size"),
    (BATCHES | {"dynamic_batch_size": "1,4,1"}, IMAGE, "gears.repeated", "dynamic_batch_size"),
    (DIMS | {"dynamic_dims": "1;2,3"}, IMAGE, "gears.uneven", "dynamic_dims"),
    (SIZES | {"dynamic_image_size": "8;16"}, IMAGE, "gears.uneven", "dynamic_image_size"),
    (BATCHES | MANY_GEARS, IMAGE, "gears.too-many", "dynamic_batch_size"),
    (BATCHES | {"input_shape": "x:1,3,-1,8"}, IMAGE, "gears.misplaced", "dynamic_batch_size"),
    (SIZES | {"input_shape": "x:-1,3,-1,-1"}, IMAGE, "gears.misplaced", "dynamic_image_size"),
    (SIZES | {"input_format": "ND"}, IMAGE, "input.wrong-layout", "input_format"),
    (DIMS | {"dynamic_dims": "1,2;3,4"}, IMAGE, "gears.wrong-width", "dynamic_dims"),
    (DIMS | {"input_format": "NCHW"}, IMAGE, "input.wrong-layout", "input_format"),
    ({"input_format": "NHWC"}, FIXED, "input.wrong-layout", "input_format"),
    (DIMS | WITH_AIPP, IMAGE, "settings.conflict", "insert_op_config_file_path"),
    (BATCHES | {"input_hint_shape": "0:[1,3,8,8]"}, IMAGE, "settings.conflict", "input_hint_shape"),
    ({"input_hint_shape": "1:[1]"}, FIXED, "input.wrong-hint", "input_hint_shape"),
    (EDGE | {"input_shape": "x:1~4,3,8,8"}, IMAGE, "chip.no-dynamic-shapes", "input_shape"),
    (EDGE | {"input_shape_map": "[-1,3]"}, None, "chip.no-dynamic-shapes", "input_shape"),
    ({"input_shape": "x:0,3,8,8"}, IMAGE, "input.empty", "input_shape"),
    ({"input_shape": "x:99999,3,99999,99999"}, IMAGE, "input.too-large", "input_shape"),
    ({}, IMAGE, "input.open-size", "input_shape"),
    ({"input_shape": "image:1,3,8,8"}, IMAGE, "input.unknown", "input_shape"),
    ({"input_fp16_nodes": "y"}, FIXED, "input.unknown", "input_fp16_nodes"),
    ({"input_shape": "x:1,3"}, IMAGE, "input.wrong-rank", "input_shape"),
    ({"input_shape_map": "[1];[2]"}, FIXED, "input.wrong-count", "input_shape_map"),
    ({"input_shape": "x:2~4,3,8,8"}, FIXED, "input.outside-model", "input_shape"),
    ({"dynamic_batch_size": "1,2"}, PAIR, "gears.scalar-input", "dynamic_batch_size"),
    ({"input_values": "k:1.5"}, PAIR, "input.wrong-value", "input_values"),
    ({"input_values": "ids:1,2"}, PAIR, "input.wrong-value", "input_values"),
    ({"input_values": "ids:1", "input_shape": "ids:1~2,8"}, PAIR, "input.wrong-value", "input_values"),
    ({"input_values": "x:1"}, FIXED, "input.none-left", "input_values"),
    ({"input_ranges": "ids:0.2~0.8"}, PAIR, "input.wrong-range", "input_ranges"),
    (
        {"precision_mode": "force_fp16", "precision_mode_v2": "fp16"},
        None,
        "settings.conflict",
        "precision_mode_v2",
    ),
    ({"modify_mixlist": "lists.json"}, None, "settings.needs-other", "modify_mixlist"),
    ({"precision_mode": "allow_fp32_to_bf16"}, None, "chip.unsupported", "precision_mode"),
    ({"output_type": "a:0:HIF8", "out_nodes": "a:0"}, None, "chip.unsupported", "output_type"),
    ({"output_type": "a:0:FP16", "out_nodes": "b:0"}, None, "output.not-chosen", "output_type"),
    (WITH_AIPP | {"input_format": "ND"}, FIXED, "input.wrong-layout", "input_format"),
    (BATCHES, QUANTISED, "model.quantised", "dynamic_batch_size"),
    ({"precision_mode_v2": "origin"}, QUANTISED, "model.quantised", "precision_mode_v2"),
    (IPV350, None, "chip.needs-mode", "mode"),
    (IPV350 | BATCHES | {"mode": 30}, None, "chip.unsupported", "dynamic_batch_size"),
    (IPV350 | WITH_AIPP | {"mode": 30}, None, "chip.unsupported", "insert_op_config_file_path"),
    ({"soc_version": "Ascend950PR_9599", "op_bank_path": "bank"}, None, "chip.unsupported", "op_bank_path"),
    (A2 | {"aicore_num": "20"}, None, "chip.core-count", "aicore_num"),
    ({"aicore_num": "9"}, None, "chip.core-count", "aicore_num"),
    ({"input_shape": "x:1", "build_options_map": "input_shape=x:2"}, None, "map.clash", "build_options_map"),
    ({"init_options_map": "ge.socVersion=Ascend310"}, None, "map.clash", "init_options_map"),
    ({"build_options_map": "ge.outputDataType=FP16"}, None, "map.misspelt-key", "build_options_map"),
    ({"build_options_map": "precision_mode=force_fp32"}, None, "map.misspelt-key", "build_options_map"),
    ({"init_options_map": "ge.bufferOptimize=fast"}, None, "map.wrong-value", "init_options_map"),
    ({"aoe_global_options_map": "job_type=3"}, None, "map.wrong-value", "aoe_global_options_map"),
    ({"dump_path": "a", "profiling_path": "b"}, None, "settings.conflict", "profiling_path"),
    ({"deterministic_level": 2}, None, "settings.conflict", "deterministic_level"),
    (
        {"enable_single_stream": True, "multi_stream_parallel_mode": "cv"},
        None,
        "settings.conflict",
        "multi_stream_parallel_mode",
    ),
    (
        {"out_nodes": "a;b", "is_output_adjust_hw_layout": "true"},
        None,
        "settings.wrong-count",
        "is_output_adjust_hw_layout",
    ),
    ({"h2d_overlapped_with_compute": "8,4"}, None, "settings.wrong-value", "h2d_overlapped_with_compute"),
    ({"op_debug_config": "absent.cfg"}, None, "file.missing", "op_debug_config"),
    ({"plugin_custom_ops": "None,FFN"}, None, "fusion.cannot-apply", "plugin_custom_ops"),
    (ATTENTION | {"op_attrs_map": "flashattention:seq_threshold:1"}, None, "fusion.unknown", "op_attrs_map"),
    (
        ATTENTION | {"op_attrs_map": "FlashAttention:layout:BSH"},
        None,
        "fusion.wrong-parameter",
        "op_attrs_map",
    ),
    (
        ATTENTION | {"op_attrs_map": "FlashAttention:inner_precise:9"},
        None,
        "fusion.wrong-parameter",
        "op_attrs_map",
    ),
    (
        ATTENTION | A2 | {"op_attrs_map": "FlashAttention:sparse_mode:10"},
        None,
        "fusion.wrong-parameter",
        "op_attrs_map",
    ),
    (
        ATTENTION | {f"{word}_custom_fusion_pattern": "FlashAttention:n" for word in ("enable", "disable")},
        None,
        "fusion.contradiction",
        "disable_custom_fusion_pattern",
    ),
]
WARNINGS = [
    (BATCHES | {"dynamic_batch_size": "1,4096"}, IMAGE, "gears.large-batch", "dynamic_batch_size"),
    (
        BATCHES,
        summary_of("x:N,3,8,8", operators={"NonZero": 1}),
        "gears.shape-from-data",
        "dynamic_batch_size",
    ),
    (
        DIMS | {"input_shape": {"x": [-1]} | {f"i{n}": [1] * 4 for n in range(32)}},
        None,
        "gears.total-rank",
        "dynamic_dims",
    ),
    ({"input_shape": "a:1,2;b:1,3"}, summary_of("a:1,s;b:1,s"), "input.unequal-sizes", "input_shape"),
    ({"input_fp16_nodes": "ids"}, PAIR, "input.not-float", "input_fp16_nodes"),
    (A2 | {"core_type": "VectorCore"}, None, "chip.unsupported", "core_type"),
    (
        {"mdl_bank_path": "b", "buffer_optimize": "off_optimize"},
        None,
        "settings.needs-other",
        "mdl_bank_path",
    ),
    ({"op_compiler_cache_dir": "c"}, None, "settings.needs-other", "op_compiler_cache_dir"),
    ({"bundle_samples": True, "verify": False}, None, "settings.needs-other", "bundle_samples"),
    ({"bundle_samples": True, "forecast": False}, None, "settings.needs-other", "bundle_samples"),
    (
        {"op_compiler_cache_mode": "enable", "op_debug_level": 3},
        None,
        "settings.ill-matched",
        "op_compiler_cache_mode",
    ),
    ({"dump_path": "acl.json"}, None, "settings.folder-expected", "dump_path"),
    ({"log": "info", "build_options_map": "log=debug"}, None, "map.clash", "build_options_map"),
    ({"build_options_map": "ge.dynamicDim=1;2"}, None, "map.unknown-key", "build_options_map"),
    ({"build_options_map": "ge.exec.exclude_engines=AiCpu"}, None, "map.no-flag", "build_options_map"),
    ({"aoe_tuning_options_map": "device=1"}, None, "map.no-tuning", "aoe_tuning_options_map"),
    (
        {"aoe_mode": "1", "aoe_tuning_options_map": "devcie=1"},
        None,
        "map.doubtful-key",
        "aoe_tuning_options_map",
    ),
    ({"plugin_custom_ops": "FFN,FFNCust"}, None, "fusion.cannot-apply", "plugin_custom_ops"),
    (
        ATTENTION | {"disable_custom_fusion_pattern": "FFN:n"},
        None,
        "fusion.not-chosen",
        "disable_custom_fusion_pattern",
    ),
]


@pytest.fixture(autouse=True)
def _side_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "aipp.cfg").write_text(AIPP, encoding="utf-8")
    (tmp_path / "lists.json").write_text('{"black-list": {"to-add": ["Add"]}}', encoding="utf-8")


def for_chip(options):
    return Settings(**{"soc_version": "Ascend310P3"} | options)


@pytest.mark.parametrize(
    ("severity", "options", "summary", "code", "option"),
    [
        pytest.param(severity, *row, id=row[2])
        for severity, rows in ((Severity.ERROR, ERRORS), (Severity.WARNING, WARNINGS))
        for row in rows
    ],
)
def test_a_broken_rule_is_reported_and_its_remedy_mends_it(severity, options, summary, code, option):
    settings = for_chip(options)
    problems = check_settings(settings, summary)
    (problem,) = [problem for problem in problems if problem.severity is severity]
    assert (problem.code, problem.option) == (code, option)
    assert problem.fix
    assert problems[0] == problem
    if problem.remedy:
        assert code not in [
            left.code for left in check_settings(settings.updated(problem.remedy.changes), summary)
        ]


@pytest.mark.parametrize(
    ("options", "summary"),
    [
        (BATCHES, IMAGE),
        (SIZES, IMAGE),
        (DIMS, IMAGE),
        (DIMS, None),
        (EDGE | BATCHES, FIXED),
        (WITH_AIPP, FIXED),
        ({"soc_version": "Ascend310"} | BATCHES, IMAGE),
        ({"soc_version": "Ascend950PR_9599"} | BATCHES | MANY_GEARS, IMAGE),
        ({"input_shape": "x:4,3,8,8"}, FIXED),
        ({"input_shape": "x:1~4,3,8,8"}, FIXED),
        ({"dynamic_batch_size": "1,2", "input_values": "k:3"}, PAIR),
        (EDGE | {"deterministic": False, "precision_mode": "allow_mix_precision_bf16"}, None),
        ({"modify_mixlist": "lists.json", "precision_mode_v2": "mixed_float16"}, None),
        ({"optypelist_for_implmode": "Gelu"}, None),
        (A2 | {"aicore_num": "20|40"}, None),
        ({"soc_version": None, "init_options_map": "ge.socVersion=Ascend310P3"}, None),
        (
            {"input_shape": "x:-1,3,8,8", "build_options_map": "input_shape=x:-1,3,8,8;ge.dynamicDims=1;2"},
            IMAGE,
        ),
        ({"plugin_custom_ops": "All", "op_attrs_map": "FlashAttention:implement_mode:TIK"}, None),
        (BATCHES | {"enabled_rules": "dequantise", "precision_mode_v2": "origin"}, QUANTISED),
    ],
)
def test_sound_settings_pass(options, summary):
    assert errors_in(check_settings(for_chip(options), summary)) == []


@pytest.mark.parametrize(
    ("options", "name", "value", "reason"),
    [
        ({}, "sparsity", None, "Not available on Ascend310P3."),
        ({"soc_version": None}, "sparsity", None, None),
        ({}, "precision_mode", "allow_fp32_to_bf16", "Not available on Ascend310P3."),
        ({"precision_mode_v2": "fp16"}, "precision_mode", None, "Not together with 'Precision mode v2'."),
        ({"op_select_impl_mode": "high_precision"}, "op_precision_mode", None, None),
        ({}, "modify_mixlist", None, "Needs a mixed precision mode."),
        ({"precision_mode": "preferred_optimal"}, "modify_mixlist", None, None),
        (DIMS, "input_format", "NCHW", "Dimension gears need ND."),
        ({}, "dynamic_image_size", None, "Not for a quantised model."),
    ],
)
def test_why_unavailable(options, name, value, reason):
    assert why_unavailable(name, for_chip(options), QUANTISED, value) == reason


@budget(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([row[0] for row in ERRORS + WARNINGS]), max_size=4),
    st.dictionaries(st.sampled_from(list(OPTIONS)), st.text("xk:;,=~-012", max_size=8), max_size=2),
    st.sampled_from([None, IMAGE, FIXED, PAIR, summary_of("x:*")]),
)
def test_any_mixture_is_checked_without_raising_and_every_remedy_is_valid(mixture, typed, summary):
    settings = for_chip({name: value for options in mixture for name, value in options.items()})
    with suppress(SettingsError):
        settings = settings.updated(typed)
    for problem in check_settings(settings, summary):
        assert problem.option in OPTIONS
        if problem.remedy:
            assert settings.updated(problem.remedy.changes) != settings


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({"aoe_tuning_options_map": "job_type=1"}, ["map.no-tuning"]),
        ({"aoe_global_options_map": "--job_type=1"}, []),
        ({"aoe_global_options_map": "--job_type=3"}, ["map.wrong-value"]),
    ],
)
def test_the_aoe_maps_are_checked_as_the_command_reads_them(options, codes):
    problems = check_settings(Settings(soc_version="Ascend310P3", **options), None)
    assert [problem.code for problem in problems] == codes


@pytest.mark.parametrize(
    ("gears", "mended"),
    [("8;16", ((8, 8), (16, 16))), ("8,8;16", ((8, 8), (16, 16))), ("8,9,9;16,16,16", None)],
)
def test_a_gear_of_one_size_is_offered_for_every_open_size(gears, mended):
    settings = Settings(soc_version="Ascend310P3", input_shape="x:1,3,-1,-1", dynamic_dims=gears)
    (problem,) = errors_in(check_settings(settings, IMAGE))
    assert (problem.remedy and settings.updated(problem.remedy.changes).dynamic_dims) == mended


def test_the_flag_offered_for_pasting_runs_nothing_from_a_name():
    (problem,) = errors_in(check_settings(Settings(soc_version="Ascend310P3"), summary_of("$(id):1,n")))
    assert problem.fix.endswith("--input-shape '$(id):1,<n>'")
