"""The syntax of the files that atc's flags name. Bytes are read as they are: a BOM or a CR is data."""

import json
import re
from pathlib import Path

from tests.standin.refusal import Refusal

INTEGER, NUMBER = r"-?\d+", r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?f?"
AIPP_FIELDS = {
    "aipp_mode": "static|dynamic",
    "input_format": "YUV420SP_U8|XRGB8888_U8|RGB888_U8|YUV400_U8",
    "crop|padding|resize|support_rotation|single_line_mode|(rbuv_swap|ax_swap|csc)_switch": "true|false",
    "related_input_rank|max_src_image_size|(src_image_size|load_start_pos|crop_size)_[wh]": r"\d+",
    "(left|right|top|bottom)_padding_size": r"\d+",
    "matrix_r[0-2]c[0-2]|(in|out)put_bias_[0-2]|mean_chn_[0-3]": INTEGER,
    "(min|var_reci)_chn_[0-3]|padding_value": NUMBER,
}
DTYPES = r"(?i:float|float16|float32|bfloat16|bf16|double|bool|u?int(4|8|16|32|64))"
PORTS = rf"{DTYPES}(, ?{DTYPES})*"
LINES = {
    "keep_dtype": "OpType::[A-Z][a-zA-Z0-9]*|(?!OpType::|\ufeff).*",
    "customize_dtypes": rf"(OpType::\w+:|[^:\ufeff]+::)"
    rf"(InputDtype:{PORTS}(, ?OutputDtype:{PORTS})?|OutputDtype:{PORTS})",
    "op_precision_mode": r"|#.*|\[By(OpType|NodeName)\]|[^=\ufeff]+=\s*\w+",
    "fusion_switch_file": r"|[^:\ufeff]+:\s*(on|off)",
}


def check_side_files(flags, inputs):
    texts = {
        flag: Path(flags[flag]).read_bytes().decode("utf-8")
        for flag in (*LINES, "modify_mixlist", "insert_op_conf")
        if flags.get(flag)
    }
    for flag, text in texts.items():
        if flag == "insert_op_conf":
            _check_aipp(flags, text, inputs)
        elif flag == "modify_mixlist":
            _check_json(flags[flag], text, _is_mix_list)
        elif flag == "fusion_switch_file" and (text.lstrip().startswith("{") or not text.strip()):
            _check_json(flags[flag], text, _is_switch_table)
        else:
            _check_lines(flags[flag], text, LINES[flag])


def _check_lines(path, text, pattern):
    for line in text.removesuffix("\n").split("\n") if text else ():
        if "\r" in line or len(line.encode()) >= 1024 or not re.fullmatch(pattern, line.strip()):
            raise Refusal("E20003", f"Configuration item {line} in configuration file {path} is invalid.")


def _check_json(path, text, is_valid):
    try:
        valid = is_valid(json.loads(text))
    except (ValueError, AttributeError):
        valid = False
    if not valid:
        raise Refusal("E21002", f"Failed to parse file {path}.")


def _is_mix_list(lists):
    return all(
        colour in ("black-list", "white-list", "gray-list")
        and all(edit in ("to-add", "to-remove") and isinstance(types, list) for edit, types in edits.items())
        for colour, edits in lists.items()
    )


def _is_switch_table(table):
    return all(
        family in ("GraphFusion", "UBFusion") and all(state in ("on", "off") for state in passes.values())
        for family, passes in table.get("Switch", {}).items()
    )


def _aipp_blocks(path, text):
    text = re.sub("#.*", "", text)
    block, field = r"aipp_op\s*:?\s*\{([^{}]*)\}", r"(\w+)\s*:\s*([^\s,;]+)[,;]?"
    bodies = re.findall(block, text)
    blocks = [re.findall(field, body) for body in bodies]
    leftovers = re.sub(block, "", text) + "".join(re.sub(field, "", body) for body in bodies)
    known = all(
        any(re.fullmatch(keys, key) and re.fullmatch(values, value) for keys, values in AIPP_FIELDS.items())
        for fields in blocks
        for key, value in fields
    )
    if not blocks or leftovers.strip() or not known or any(len(dict(b)) < len(b) for b in blocks):
        raise Refusal("E13005", f"Failed to parse file {path}.")
    return [dict(fields) for fields in blocks]


def _check_aipp(flags, text, inputs):
    blocks = _aipp_blocks(flags["insert_op_conf"], text)
    ranks = [int(block.get("related_input_rank", 0)) for block in blocks]
    needs = {"static": "input_format", "dynamic": "max_src_image_size"}
    sized = any(
        block.get(key, "0") not in ("0", "false")
        for block in blocks
        for key in ("crop", "padding", "src_image_size_w", "src_image_size_h")
    )
    for broken, reason in (
        (
            any(needs.get(block.get("aipp_mode")) not in block for block in blocks),
            "a required field is unset",
        ),
        (len({block.get("aipp_mode") for block in blocks}) > 1, "static and dynamic are mixed"),
        (len(set(ranks)) < len(ranks) or max(ranks) >= len(inputs), "related_input_rank is invalid"),
        (sized and flags.get("dynamic_image_size"), "image gears allow no crop, padding or source size"),
    ):
        if broken:
            raise Refusal("E10052", f"AIPP configuration is invalid. Reason: {reason}.")
    for name in (list(inputs)[rank] for rank in ranks):
        if name in flags.get("input_fp16_nodes", "").split(";"):
            raise Refusal(
                "E10034", f"Nodes (for example, {name}) connected to AIPP must not be of type FP16."
            )
