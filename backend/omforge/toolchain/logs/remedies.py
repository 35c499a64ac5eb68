"""The settings that may mend a failure of atc."""

import re
from collections.abc import Mapping

from omforge.chips.operators import PARSER_OPSETS, has_plugin
from omforge.diagnostics import Remedy
from omforge.settings.options import BY_ATC_FLAG, OPTIONS
from omforge.settings.remedies import remedy, unset

_PARSER_KEY = re.compile(r"ai\.onnx::(\d{1,3})::(\w+)")
# Each try costs a compile, so the way down takes long strides.
_OPSETS_TO_TRY = (16, 13, PARSER_OPSETS[0])
_STRICT_PRECISION = {
    "precision_mode": ("must_keep_origin_dtype", "force_fp32", "cube_fp16in_fp32out"),
    "precision_mode_v2": ("origin", "cube_fp16in_fp32out"),
}
_CLEARED = ("unknown-flag", "flags-conflict", "wrong-value")
_NEEDED = ("soc_version", "input_shape")


def option_of(flag: str) -> str | None:
    return BY_ATC_FLAG[flag].name if flag in BY_ATC_FLAG else None


def remedy_for(kind: str, values: Mapping[str, str], flags: Mapping[str, str]) -> Remedy | None:
    """`values` are those in atc's message, and `flags` what it was run with."""
    if kind == "no-plugin":
        return _lower_opset(values.get("op", ""))
    if kind in ("no-kernel", "engine-refused"):
        strict = (name for name, modes in _STRICT_PRECISION.items() if flags.get(name) in modes)
        return next(map(unset, strict), None)
    if kind == "fusion-pass" and re.fullmatch(r"\w+", values.get("fusion", "")):
        switches = dict(re.findall(r"(\w+):(\w+)", flags.get("optimization_switch", "")))
        return remedy(
            f"Turn off {values['fusion']}", optimization_switch=switches | {values["fusion"]: "off"}
        )
    option = option_of(values.get("flag", ""))
    return unset(option) if kind in _CLEARED and option in OPTIONS and option not in _NEEDED else None


def _lower_opset(key: str) -> Remedy | None:
    """Offered only where the operator is known to have a plugin at the lower opset."""
    parts = _PARSER_KEY.fullmatch(key)
    if parts is None:
        return None
    lower = (opset for opset in _OPSETS_TO_TRY if opset < int(parts[1]) and has_plugin(parts[2], opset))
    return next((remedy(f"Try opset {opset}", max_opset=opset) for opset in lower), None)
