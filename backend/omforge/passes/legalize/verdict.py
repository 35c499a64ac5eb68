"""What to tell the user about quantised operators, for which atc has no plugins."""

from collections.abc import Sequence

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Remedy
from omforge.passes.legalize.quantised import DEQUANTISE_OP, MICROSOFT, QUANTISE_OP
from omforge.settings.options import Settings
from omforge.settings.remedies import switching_on
from omforge.settings.rules.model import DEQUANTISE
from omforge.settings.typed_text import listing

_DYNAMIC, _OPERATORS, _WEIGHTS, _PAIRS = (
    "dynamically",
    "in QOperator form",
    "in its weights only",
    "in QDQ form",
)
_STYLES = {
    **dict.fromkeys(("DynamicQuantizeLinear", "DynamicQuantizeLSTM", "DynamicQuantizeMatMul"), _DYNAMIC),
    **dict.fromkeys(
        ("ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "QAttention", "QGemm"), _OPERATORS
    ),
    **dict.fromkeys(("GatherBlockQuantized", "MatMulBnb4", "MatMulNBits"), _WEIGHTS),
    **dict.fromkeys((QUANTISE_OP, DEQUANTISE_OP), _PAIRS),
}


def quantisation_style(node: ir.Node) -> str | None:
    if node.domain not in ("", MICROSOFT):
        return None
    return _OPERATORS if node.op_type.startswith("QLinear") else _STYLES.get(node.op_type)


def quantised_model(nodes: Sequence[ir.Node], names: tuple[str, ...], settings: Settings) -> Diagnostic:
    styles = set(map(quantisation_style, nodes))
    style = next(style for style in (_DYNAMIC, _OPERATORS, _WEIGHTS, _PAIRS) if style in styles)
    changes = {
        "enabled_rules": list(dict.fromkeys((*settings.enabled_rules, DEQUANTISE))),
        "disabled_rules": [name for name in settings.disabled_rules if name != DEQUANTISE],
    }
    return Diagnostic(
        code="legalize.quantised",
        summary=f"The model is quantised {style}, and atc is expected to refuse it.",
        cause=f"atc has no plugin for {listing(sorted({node.op_type for node in nodes}))}: "
        "it takes int8 only as the Ascend operators that Huawei's AMCT writes.",
        fix="Start from the float model, and quantise that with AMCT if you need int8. "
        f"Or {switching_on(DEQUANTISE)}, "
        "which goes back to float and changes results slightly.",
        option="enabled_rules",
        nodes=names,
        remedy=Remedy("Go back to float", changes),
    )
