"""atc's command line: spellings, values and the flags that exclude or need each other."""

import os
import re
from pathlib import Path

from tests.standin.refusal import Refusal, SyntaxFault, invalid

BIT = "0|1"
BOOL = "(?i:true|false|1|0|t|f|y|n|yes|no)"
BOOLS = "(true|false)(,(true|false))*"
TEXT = "(?s:.*)"
MIXED = "allow_mix_precision(_fp16|_bf16)?|mixed_(float16|bfloat16|hif8)"

FILES = """model weight om raw_ge_options singleop insert_op_conf op_name_map fusion_switch_file keep_dtype
    cluster_config hccl_sub_comm_config compress_weight_conf compression_optimize_conf op_precision_mode
    modify_mixlist customize_dtypes op_debug_config cal_conf"""
BITS = """virtual_type disable_reuse_memory ac_parallel_enable tiling_schedule_optimize quant_dumpable
    sparsity enable_small_channel is_weight_clip dump_mode status_check display_model_info deterministic
    atomic_clean_policy"""
BOOLEANS = """raw_ge_options_ignore_unsupported enable_single_stream enable_compress_weight allow_hf32
    enable_attr_compression oo_constant_folding oo_dead_code_elimination save_original_model"""
TEXTS = """help input_shape input_shape_range dynamic_batch_size dynamic_image_size dynamic_dims output
    output_type check_report json soc_version out_nodes input_fp16_nodes enable_scope_fusion_passes
    mdl_bank_path op_bank_path optypelist_for_implmode debug_dir op_compiler_cache_dir build_config
    device_id target"""
VALUES = {
    **dict.fromkeys(f"{FILES} {TEXTS}".split(), TEXT),
    **dict.fromkeys(BITS.split(), BIT),
    **dict.fromkeys(BOOLEANS.split(), BOOL),
    "aicore_num": r"[1-9]\d*(\|[1-9]\d*)?",
    "auto_tune_mode": "",
    "buffer_optimize": "(l1|l2|off)_optimize",
    "core_type": "AiCore|VectorCore",
    "deterministic_level": "[0-3]",
    "export_compile_stat": "[0-2]",
    "external_weight": "[0-2]",
    "framework": "5",
    "h2d_overlapped_with_compute": r"0|1|\d+,|\d+(,\d+)+",
    "host_env_cpu": "x86_64|aarch64|arm64|arm",
    "host_env_os": "linux|minios",
    "input_format": "NCHW|NCDHW|ND",
    "input_hint_shape": r"(\d+:\[[\d, ]*\];?)+",
    "is_input_adjust_hw_layout": BOOLS,
    "is_output_adjust_hw_layout": BOOLS,
    "jit_compile": "[0-2]",
    "log": "debug|info|warning|error|null",
    "mode": "0|30",
    "multi_stream_parallel_mode": r"cv|(LoadBalance|MainStream):([1-9]|[1-5]\d|6[0-4])",
    "oo_level": "O1|O3",
    "op_compiler_cache_mode": "disable|enable|force",
    "op_debug_level": "[0-4]",
    "op_select_implmode": "high_(performance|precision)(_for_all)?",
    "optimization_switch": "([^:;]+:(on|off);?)+",
    "precision_mode": "force_fp(16|32)|cube_fp16in_fp32out|allow_fp32_to_(fp|bf)16|must_keep_origin_dtype"
    "|allow_mix_precision(_fp16|_bf16)?",
    "precision_mode_v2": "fp16|origin|cube_fp16in_fp32out|cube_hif8|mixed_(float16|bfloat16|hif8)",
    "shape_generalized_build_mode": "shape_(precise|generalized)",
    "static_model_ops_lower_limit": r"-1|\d+",
    "topo_sorting_mode": "[0-3]",
}

GEARS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")
EXCLUSIVE = (
    ("E10009", (*GEARS, "input_shape_range")),
    ("E10001", (*GEARS, "input_hint_shape")),
    ("E10001", ("dynamic_dims", "insert_op_conf")),
    ("E10056", ("precision_mode", "precision_mode_v2")),
    ("E10001", ("framework", "singleop")),
)
FAMILIES = {
    "310": "310",
    "310B": "310B[1-4]",
    "310P": "310P[1357]",
    "910": "910(A|B|PremiumA|ProA|ProB)",
    "A2": "910B(1|2|2C|3|4|4-1)",
    "A3": "910_93(6[23]|72|8[12]|9[12])",
    "950": "950(DT|PR)_95[0-9A][0-9a-z]x?",
    "IPV350": "035[AB]?",
}


def parse_flags(arguments):
    """One or two dashes, hyphens for underscores, any unambiguous prefix, and `=` or a separate value."""
    flags, words = {}, iter(arguments)
    for word in words:
        if not word.startswith("-"):
            raise SyntaxFault(f"Non-option parameter: {word}")
        spelling, equals, value = re.sub("^--?", "", word).partition("=")
        name = _full_name(spelling)
        if not equals:
            value = "true" if name in ("help", "raw_ge_options_ignore_unsupported") else next(words, None)
        if value is None:
            raise SyntaxFault(f"flag '--{name}' is missing its argument")
        flags[name] = value
    return flags


def _full_name(spelling):
    name = "help" if spelling == "h" else spelling.replace("-", "_")
    matches = [name] if name in VALUES else [known for known in VALUES if known.startswith(name)]
    if len(matches) != 1:
        raise SyntaxFault(f"unknown command line flag '{spelling}'")
    return matches[0]


def check_flags(flags):
    for name, value in flags.items():
        if not re.fullmatch(VALUES[name], value, re.ASCII):
            raise invalid(name, value, "The value is not supported.")
    for name in ("framework", "model", "output", "soc_version"):
        if not flags.get(name):
            raise Refusal("E10007", f"--{name} is required.")
    for code, group in EXCLUSIVE:
        if len(given := [f"--{name}" for name in group if flags.get(name)]) > 1:
            raise Refusal(code, f"{' and '.join(given)} are mutually exclusive.")
    if (flags.get("mode") == "30") != (chip_family(flags) == "IPV350"):
        raise invalid("mode", flags.get("mode", "0"), "Mode 30 and the Ascend035 chips go only together.")
    _check_companions(flags)
    _check_precision(flags)
    _check_paths(flags)


def chip_family(flags):
    for family, pattern in FAMILIES.items():
        if re.fullmatch(f"Ascend{pattern}", flags["soc_version"]):
            return family
    raise invalid("soc_version", flags["soc_version"], "No such chip is installed.")


def is_on(flags, name):
    return flags.get(name, "").lower() in ("true", "t", "yes", "y", "1")


def _check_companions(flags):
    for switch, other in (
        ("enable_single_stream", "multi_stream_parallel_mode"),
        ("enable_compress_weight", "compress_weight_conf"),
    ):
        if is_on(flags, switch) and flags.get(other):
            raise Refusal("E10047", f"--{switch} and --{other} are mutually exclusive.")
    level = flags.get("deterministic_level")
    if level and (level != "0") != is_on(flags, "deterministic"):
        raise invalid("deterministic_level", level, "It contradicts --deterministic.")
    if flags.get("insert_op_conf") and flags.get("input_format", "NCHW") != "NCHW":
        raise invalid("input_format", flags["input_format"], "AIPP needs NCHW.")
    if flags.get("optypelist_for_implmode") and flags.get("op_select_implmode", "").endswith("_for_all"):
        raise invalid("op_select_implmode", flags["op_select_implmode"], "It takes no operator list.")


def _check_precision(flags):
    flag = "precision_mode" if "precision_mode" in flags else "precision_mode_v2"
    mode, family = flags.get(flag, "fp16"), chip_family(flags)
    if flags.get("modify_mixlist") and not re.fullmatch(MIXED, mode):
        raise invalid(flag, mode, "--modify_mixlist needs a mixed precision mode.")
    lacks_bfloat16 = family in ("310", "310P", "910")
    if (re.search("bf(loat)?16", mode) and lacks_bfloat16) or ("hif8" in mode and family != "950"):
        raise invalid(flag, mode, "The chip lacks this type.")


def _check_characters(flag, path):
    if not re.fullmatch("[A-Za-z0-9._/\u4e00-\u9fa5-]+", path):
        raise invalid(flag, path, "The path can only contain 'a-z' 'A-Z' '0-9' '-' '.' '_' and Chinese.")


def _check_paths(flags):
    for name in FILES.split():
        if path := flags.get(name):
            if not Path(path).is_file():
                raise Refusal("E10410", f"File {path} does not exist.")
            _check_characters(name, os.path.realpath(path))
    for name in ("debug_dir", "op_bank_path", "mdl_bank_path"):
        if flags.get(name) and not Path(flags[name]).is_dir():
            raise Refusal("E13026", f"Input path {flags[name]} is invalid.")
    _check_characters("output", flags["output"])
    if flags["output"].endswith("/"):
        raise Refusal("E10022", f"Path {flags['output']} for parameter --output has no file name.")
