"""Which fusions the settings ask for, and the parameters that they take."""

from omforge.settings.groups.graph import ALL_FUSIONS
from omforge.settings.kinds.base import Kind
from omforge.settings.kinds.scalars import Choice, Integer, Text
from omforge.settings.options import Settings

_TWO_SIZES = Text("two smallest sizes, such as 64,320", r"[0-9]{1,9},[0-9]{1,9}")

FUSION_PARAMETERS: dict[str, dict[str, Kind]] = {
    "FlashAttention": {
        "input_layout": Choice(dict.fromkeys(("BNSD", "BSH", "BNSD_BSND"), "")),
        "seq_threshold": Integer(),
        "inner_precise": Choice(dict.fromkeys("01234", "")),
        "implement_mode": Choice(dict.fromkeys(("ascendc", "tik"), "")),
        "sparse_mode": Choice(dict.fromkeys(("0", "10"), "")),
    },
    "FFNCust": dict.fromkeys(("x_thresh", "w1_thresh", "w2_thresh"), _TWO_SIZES),
}


def chosen_fusions(settings: Settings) -> set[str]:
    """The names in plugin_custom_ops, with All spelled out."""
    named = set(settings.plugin_custom_ops)
    return (named | set(ALL_FUSIONS if "All" in named else ())) - {"All", "None"}


def read_parameter(fusion: str, name: str, text: str) -> str:
    """One value of op_attrs_map in its proper spelling. Raises ValueError."""
    kind = FUSION_PARAMETERS[fusion][name]
    value = kind.read(text)
    if value is None:
        raise ValueError("It is empty.")
    return kind.text(kind.check(value))
