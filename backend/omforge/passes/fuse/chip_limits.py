"""Where the vendor's operators exist, and in which types."""

import onnx_ir as ir

from omforge.chips.operators import PARSER_OPSETS, plugin_opsets
from omforge.chips.socs import PRODUCT_TITLES, Chip, find_chip
from omforge.model.analysis.dims import MAX_SIZE, Dim, high
from omforge.settings.options import Settings
from omforge.settings.precision_modes import FP32, ORIGIN, precision_mode, stated_mode

PROMPT_ATTENTION = "NPUPromptFlashAttention"
TIK_ATTENTION = "FlashAttentionTik"
HALF_ONLY = (PROMPT_ATTENTION, TIK_ATTENTION)

_PRODUCTS = {
    PROMPT_ATTENTION: ("310P", "A2", "A3"),
    "NPUGeglu": ("310P", "A2", "A3", "950"),
    "NPUGroupNormSilu": ("310P", "A2", "A3", "950"),
    "LayerNormalization": ("310", "310B", "310P", "910", "A2", "A3", "950"),
}
_TIK_CHIP = "Ascend310P3"
_WITH_BFLOAT16 = ("A2", "A3", "950")


def chip_of(settings: Settings) -> Chip:
    assert settings.soc_version is not None
    return find_chip(settings.soc_version)


def opsets_of(operator: str) -> range:
    """Those at which atc's parser knows the operator."""
    known = set(PARSER_OPSETS).intersection(plugin_opsets(operator) or ())
    return range(min(known), max(known) + 1)


def missing_on_chip(operator: str, settings: Settings) -> str:
    """Why the chip cannot run the operator at all, if so."""
    if settings.soc_version is None:
        return "No chip is chosen."
    chip = chip_of(settings)
    if operator == TIK_ATTENTION and chip.name != _TIK_CHIP:
        return f"{operator} exists only on {_TIK_CHIP}."
    if operator in _PRODUCTS and chip.product not in _PRODUCTS[operator]:
        titles = ", ".join(PRODUCT_TITLES[product] for product in _PRODUCTS[operator])
        return f"{chip.name} has no {operator}. It exists on: {titles}."
    return ""


def wrong_type(operator: str, dtype: ir.DataType | None, settings: Settings) -> str:
    if dtype == ir.DataType.FLOAT:
        if operator in HALF_ONLY and precision_mode(settings) in (FP32, ORIGIN):
            mode = stated_mode(settings)
            return f"{operator} computes only in 16 bits, and the precision mode {mode} keeps float32."
        return ""
    if dtype == ir.DataType.FLOAT16:
        return ""
    if dtype == ir.DataType.BFLOAT16 and chip_of(settings).product in _WITH_BFLOAT16:
        return ""
    return f"{operator} does not take {dtype.numpy() if dtype else 'this type'} on {settings.soc_version}."


def over_limit(operator: str, what: str, size: Dim, limit: int) -> str:
    if high(size) <= limit:
        return ""
    found = "it has no upper bound" if high(size) >= MAX_SIZE else f"it reaches {high(size)}"
    return f"{operator} takes {what} of at most {limit}, and here {found}."
