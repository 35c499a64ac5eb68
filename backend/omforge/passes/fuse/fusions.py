"""Each name of plugin_custom_ops as a rule, with the conditions that all of them share."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import onnx_ir as ir

from omforge.model.graphs import name_of
from omforge.passes.editor import Editor
from omforge.passes.fuse import attention, geglu, group_norm, layer_norm, matmul
from omforge.passes.fuse.chip_limits import HALF_ONLY, opsets_of
from omforge.passes.fuse.match import Finder, Match
from omforge.passes.rule import Declined, Outcome, Rule, rule
from omforge.settings.fusions import chosen_fusions
from omforge.settings.options import Settings
from omforge.settings.side_files.names import named_nodes

ERF_AS_TANH = "geglu-erf-as-tanh"
ONLY_APPROXIMATE = "It uses the exact GELU, and NPUGeglu only the tanh approximation, which changes results."
_NORM_ENDS = ("Add", "Mul", "Div")
_GROUP_NORM_ENDS = ("Add", "Mul", "Cast", "Reshape")


@dataclass(frozen=True)
class Fusion:
    """`name` is the one in plugin_custom_ops, and `ends` are the operators with which its pattern can end."""

    name: str
    rule_name: str
    find: Finder
    ends: tuple[str, ...]

    def match(self, node: ir.Node, editor: Editor) -> Match | None:
        """The pattern that ends at this node, unless it goes on."""
        match = self._find(node, editor)
        readers = (reader for reader in node.outputs[0].consumers() if match)
        longer = (self._find(reader, editor) for reader in readers)
        return None if any(other and node in other.nodes for other in longer) else match

    def refusal(self, match: Match, editor: Editor) -> str:
        """Why the match must be left, whatever the opset."""
        return self._filtered_out(match, editor) or match.refusal or _in_the_way(match, editor)

    def as_rule(self) -> Rule:
        @functools.wraps(self.find)
        def rewrite(node: ir.Node, editor: Editor) -> Outcome:
            match = self.match(node, editor)
            if match is None:
                return None
            refusal = self.refusal(match, editor) or _wrong_opset(match, editor)
            if refusal or match.approximate:
                return Declined(refusal or ONLY_APPROXIMATE)
            return match.replacement(editor)

        return rule(self.rule_name, *self.ends)(rewrite)

    def _find(self, node: ir.Node, editor: Editor) -> Match | None:
        return (
            self.find(node, editor) if node.outputs and editor.producer(node.outputs[0], *self.ends) else None
        )

    def _filtered_out(self, match: Match, editor: Editor) -> str:
        wanted = editor.settings.enable_custom_fusion_pattern.get(self.name)
        barred = editor.settings.disable_custom_fusion_pattern.get(self.name)
        if not wanted and not barred:
            return ""
        names = _all_origins((*match.nodes, *match.context), editor)
        if wanted and not names.isdisjoint(wanted):
            return ""
        if barred:
            return "" if names.isdisjoint(barred) else "disable_custom_fusion_pattern names one of its nodes."
        return "enable_custom_fusion_pattern names none of its nodes."


# Where two match the same nodes, the earlier is tried first.
FUSIONS = (
    Fusion("FlashAttentionTik", "fuse-flash-attention-tik", attention.find_tik_attention, ("MatMul",)),
    Fusion("FlashAttention", "fuse-flash-attention", attention.find_flash_attention, ("MatMul",)),
    Fusion("FlashAttention", "fuse-leaky-relu", attention.find_leaky_relu, ("Max",)),
    Fusion("FFN", "fuse-ffn", geglu.find_feed_forward, ("Mul",)),
    Fusion("FFNCust", "fuse-ffn-cust", geglu.find_large_feed_forward, ("Mul",)),
    Fusion("AddLayerNorm", "fuse-add-layer-norm", layer_norm.find_add_layer_norm, _NORM_ENDS),
    Fusion("LayerNormV3", "fuse-layer-norm", layer_norm.find_layer_norm, _NORM_ENDS),
    Fusion("GeGluV2", "fuse-geglu", geglu.find_geglu, ("Mul",)),
    Fusion("GNSNZ", "fuse-gnsnz", group_norm.find_group_norm, _GROUP_NORM_ENDS),
    Fusion("GroupNormSilu", "fuse-group-norm-silu", group_norm.find_group_norm, _GROUP_NORM_ENDS),
    Fusion("BatchMatmulToMatmul", "batch-matmul-to-matmul", matmul.find_batched_product, ("MatMul",)),
)


def active_fusions(settings: Settings) -> list[Fusion]:
    """FFNCust gives way to FFN. GNSNZ gives way to a named GroupNormSilu, and replaces that of All."""
    names, listed = chosen_fusions(settings), settings.plugin_custom_ops
    if "FFN" in names:
        names.discard("FFNCust")
    if "GNSNZ" in names:
        names.discard("GNSNZ" if "GroupNormSilu" in listed else "GroupNormSilu")
    return [fusion for fusion in FUSIONS if fusion.name in names]


@rule(ERF_AS_TANH, "Mul", lossy=True)
def erf_as_tanh(node: ir.Node, editor: Editor) -> Outcome:
    """Lets GeGluV2, FFN and FFNCust fuse a gate that uses the exact GELU, by its tanh approximation."""
    for fusion in active_fusions(editor.settings):
        match = fusion.match(node, editor)
        if match and match.approximate and not (fusion.refusal(match, editor) or _wrong_opset(match, editor)):
            return match.replacement(editor)
    return None


def fusion_rules() -> tuple[Rule, ...]:
    return (*(fusion.as_rule() for fusion in FUSIONS), erf_as_tanh)


def _all_origins(nodes: Iterable[ir.Node], editor: Editor) -> set[str]:
    return {origin for node in nodes for origin in editor.record.origins(name_of(node))}


def _in_the_way(match: Match, editor: Editor) -> str:
    inside = set(match.nodes)
    for node in inside - {match.nodes[0]}:
        for value in node.outputs:
            if value.is_graph_output() or not inside.issuperset(value.consumers()):
                return (
                    "A tensor inside it is also read from outside, and the fused operator does not give it."
                )
    if match.operator in HALF_ONLY and editor.facts(match.nodes[0].outputs[0]).dtype == ir.DataType.FLOAT:
        kept = named_nodes(editor.settings).get("keep_dtype", ())
        if kept and not _all_origins(match.nodes, editor).isdisjoint(kept):
            return f"keep_dtype keeps one of its nodes in float32, and {match.operator} has only 16 bits."
    return ""


def _wrong_opset(match: Match, editor: Editor) -> str:
    opsets = opsets_of(match.operator)
    if editor.opset in opsets:
        return ""
    span = f"{opsets[0]} to {opsets[-1]}"
    reason = f"atc knows {match.operator} only at opsets {span}, and the model is at {editor.opset}."
    if editor.settings.max_opset < opsets[0]:
        return f"{reason} max_opset allows no more than {editor.settings.max_opset}."
    if editor.opset < opsets[0] and "FlashAttention" in chosen_fusions(editor.settings):
        return f"{reason} FlashAttention needs 16 or lower, and comes first."
    return reason
