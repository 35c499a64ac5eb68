"""What is done to the graph: fusions, and omforge's own passes."""

from pathlib import Path

from omforge.settings.declaration import (
    BUILD,
    CONTEXT,
    INIT,
    PARAM_AND_CONTEXT,
    Atc,
    Group,
    Lite,
    OptionGroup,
    option,
)
from omforge.settings.kinds.lists import Attributes, Choices, Names, NodesByFusion, Subject
from omforge.settings.kinds.scalars import Choice, File, Integer, Switch

FUSIONS = {
    "FlashAttention": "attention as one operator",
    "LayerNormV3": "layer normalisation that was exported in pieces",
    "AddLayerNorm": "a sum and the layer normalisation after it",
    "GeGluV2": "a GELU gate",
    "GroupNormSilu": "group normalisation and its activation",
    "FFN": "a gated feed-forward block",
    "BatchMatmulToMatmul": "a batched product with a weight, as a plain matrix product",
    "FFNCust": "a gated feed-forward block with its last bias; needs a custom operator package",
    "GNBMM": "group normalisation and the product after it; needs a custom operator package",
    "GNSNZ": "group normalisation; needs a custom operator package",
    "FlashAttentionTik": "attention on Ascend310P3; needs a custom operator package",
}
ALL_FUSIONS = ("FlashAttention", "LayerNormV3", "GeGluV2", "GroupNormSilu")


class FusionOptions(OptionGroup):
    group = Group.FUSION

    plugin_custom_ops: tuple[str, ...] = option(
        "Fused operators",
        "Patterns to replace with one vendor operator each, before atc sees the model.",
        Choices({"All": "just " + ", ".join(ALL_FUSIONS), "None": "no fused operators", **FUSIONS}),
        lite=Lite(CONTEXT, "plugin_custom_ops"),
    )
    enable_custom_fusion_pattern: dict[str, tuple[str, ...]] = option(
        "Fuse only at",
        "Limits a fusion to the matches that contain one of these nodes. It does not turn the fusion on.",
        NodesByFusion(),
        lite=Lite(CONTEXT, "custom_fusion_pattern"),
    )
    disable_custom_fusion_pattern: dict[str, tuple[str, ...]] = option(
        "Never fuse at",
        "Keeps a fusion away from the matches that contain one of these nodes.",
        NodesByFusion(),
        lite=Lite(CONTEXT, "custom_fusion_pattern"),
    )
    op_attrs_map: dict[str, dict[str, str]] = option(
        "Fusion parameters",
        "Parameters of the FlashAttention and FFNCust fusions, "
        "such as the layout or the shortest sequence to fuse.",
        Attributes(Subject.OPERATOR, ":"),
        lite=Lite(CONTEXT, "op_attrs"),
    )
    fusion_switch_config_file_path: Path | None = option(
        "atc's fusion switches",
        "A file that turns atc's own fusion passes on or off by name.",
        File("*.cfg *.json"),
        Atc("ge.fusionSwitchFile", INIT, flag="fusion_switch_file"),
        Lite(PARAM_AND_CONTEXT, "fusion_switch_config_file_path"),
    )
    buffer_optimize: str | None = option(
        "Buffer optimisation",
        "Lets atc keep data in the chip's cache from one operator to the next.",
        Choice(
            {
                "l2_optimize": "use the L2 cache",
                "l1_optimize": "at present the same as off",
                "off_optimize": "off",
            }
        ),
        Atc("ge.bufferOptimize", INIT, "l2_optimize"),
        Lite(PARAM_AND_CONTEXT, "buffer_optimize"),
    )


class PassOptions(OptionGroup):
    group = Group.PASSES

    verify: bool = option(
        "Verify the prepared model",
        "Runs the source and the prepared model on the same inputs, and compares their outputs.",
        Switch(),
        default=True,
    )
    max_opset: int = option(
        "Highest opset",
        "The newest ONNX opset that the prepared model may use. Lower it for an older CANN.",
        Integer(11, 18),
        default=18,
    )
    out_nodes: tuple[str, ...] = option(
        "Outputs",
        "Ends the model at these tensors, each given by its name or as node:index in the source model.",
        Names(Subject.TENSOR),
        Atc("ge.outputNodeName", BUILD),
    )
    cut_inputs: tuple[str, ...] = option(
        "Start at",
        "Makes these tensors inputs, and drops whatever only served to compute them.",
        Names(Subject.TENSOR),
    )
    keep_nodes: tuple[str, ...] = option(
        "Pinned nodes",
        "Nodes that no rule may fold, merge or rewrite. A name that ends in / stands for that whole scope.",
        Names(Subject.NODE),
    )
    node_attributes: dict[str, dict[str, str]] = option(
        "Attribute overrides",
        "Replaces attributes of nodes in the source model. "
        "Each value is checked against the operator's schema.",
        Attributes(Subject.NODE, "="),
    )
    disabled_rules: tuple[str, ...] = option(
        "Rules", "Rewrite rules to leave out. The others all run.", Names(Subject.RULE, ",")
    )
    enabled_rules: tuple[str, ...] = option(
        "Optional rules",
        "Rules that run only when asked for, most of them because they change the results a little.",
        Names(Subject.OPT_IN_RULE, ","),
    )
