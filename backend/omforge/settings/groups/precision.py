"""The types in which the model computes."""

from pathlib import Path

from omforge.settings.declaration import (
    BUILD,
    INIT,
    INIT_AND_BUILD,
    PARAM_AND_CONTEXT,
    WITH_BF16,
    Atc,
    Group,
    Lite,
    OptionGroup,
    option,
)
from omforge.settings.kinds.lists import Names, Subject
from omforge.settings.kinds.scalars import Choice, File, OutputType

LITE_PRECISION_MODES = {
    "enforce_fp16": "force_fp16",
    "enforce_fp32": "force_fp32",
    "enforce_origin": "must_keep_origin_dtype",
    "preferred_fp32": "allow_fp32_to_fp16",
    "preferred_optimal": "allow_mix_precision",
}


class PrecisionOptions(OptionGroup):
    group = Group.PRECISION

    precision_mode: str | None = option(
        "Precision mode",
        "Which float type the operators compute in, by the older of two sets of names.",
        Choice(
            {
                "force_fp16": "float16 throughout: fastest, but it can overflow",
                "force_fp32": "float32, though matrix operators still read float16",
                "cube_fp16in_fp32out": "the same as force_fp32",
                "allow_fp32_to_fp16": "float32 where an operator has it, float16 for matrices",
                "must_keep_origin_dtype": "the model's own types, even on the slow AI CPU",
                "allow_mix_precision": "float16 for the operators listed as safe",
                "allow_mix_precision_fp16": "the same as allow_mix_precision",
                "allow_mix_precision_bf16": "bfloat16 for the operators listed as safe",
                "allow_fp32_to_bf16": "float32 where an operator has it, else bfloat16",
            },
            LITE_PRECISION_MODES,
            {"allow_mix_precision_bf16": WITH_BF16, "allow_fp32_to_bf16": WITH_BF16},
        ),
        Atc("ge.exec.precision_mode", INIT_AND_BUILD, "force_fp16"),
        Lite(PARAM_AND_CONTEXT, "precision_mode"),
    )
    precision_mode_v2: str | None = option(
        "Precision mode v2",
        "The same choice in the names that newer CANN releases prefer. Set one of the two.",
        Choice(
            {
                "fp16": "float16 throughout: fastest, but it can overflow",
                "origin": "the model's own types, even on the slow AI CPU",
                "cube_fp16in_fp32out": "float32, though matrix operators still read float16",
                "mixed_float16": "float16 for the operators listed as safe",
                "mixed_bfloat16": "bfloat16 for the operators listed as safe",
                "cube_hif8": "hifloat8 for matrix operators",
                "mixed_hif8": "hifloat8 for the operators listed as safe",
            },
            products={"mixed_bfloat16": WITH_BF16, "cube_hif8": ("950",), "mixed_hif8": ("950",)},
        ),
        Atc("ge.exec.precision_mode_v2", INIT_AND_BUILD, "fp16"),
    )
    output_type: str | None = option(
        "Output type",
        "The element type that the compiled model returns, "
        "for all outputs or for each of the chosen outputs.",
        OutputType(
            {
                "FP32": "float32",
                "FP16": "float16",
                "UINT8": "unsigned 8-bit integers",
                "INT8": "signed 8-bit integers",
                "HIF8": "hifloat8",
                "HIF4": "hifloat4, which the vendor does not document",
                "FP8E5M2": "8-bit floats with 5 exponent bits",
                "FP8E4M3FN": "8-bit floats with 4 exponent bits",
            },
            {"float32": "FP32", "float16": "FP16"},
            {"HIF8": ("950",), "FP8E5M2": ("950",), "FP8E4M3FN": ("950",)},
        ),
        Atc("ge.outputDatatype", BUILD),
        Lite(PARAM_AND_CONTEXT, "output_type"),
    )
    op_select_impl_mode: str | None = option(
        "Operator variant",
        "Chooses between the fast and the precise kernel of operators that have both.",
        Choice(
            {
                "high_performance": "the fast kernels",
                "high_precision": "the precise kernels",
                "high_performance_for_all": "fast, for a list that grows with each CANN release",
                "high_precision_for_all": "precise, for a list that grows with each CANN release",
            }
        ),
        Atc("ge.opSelectImplmode", INIT, "high_performance", status="deprecated", flag="op_select_implmode"),
        Lite(PARAM_AND_CONTEXT, "op_select_impl_mode"),
    )
    op_precision_mode: Path | None = option(
        "Variants by operator",
        "A file that picks the fast or the precise kernel by operator type or by node. "
        "It overrides the operator variant.",
        File("*.ini"),
        Atc("ge.exec.op_precision_mode", BUILD),
    )
    keep_dtype: Path | None = option(
        "Keep original type",
        "A file of the nodes and operator types that stay in the model's own type, "
        "whatever the precision mode.",
        File("*.cfg *.txt"),
        Atc("keep_dtype"),
    )
    fp32_nodes: tuple[str, ...] = option(
        "Pinned to fp32",
        "Nodes that keep the model's own type. They are added to the bundle's keep-dtype file. "
        "A name that ends in a slash stands for every node in that scope.",
        Names(Subject.NODE),
    )
    fp16_nodes: tuple[str, ...] = option(
        "Pinned to fp16",
        "Nodes that compute in float16 whatever the precision mode. "
        "They are added to the bundle's file of types by operator.",
        Names(Subject.NODE),
    )
    modify_mixlist: Path | None = option(
        "Mixed precision lists",
        "A file that moves operator types on or off the lists that a mixed precision mode goes by.",
        File("*.json"),
        Atc("ge.exec.modify_mixlist", INIT_AND_BUILD),
    )
    customize_dtypes: Path | None = option(
        "Types by operator",
        "A file that dictates the input and output types of single nodes or operator types.",
        File("*.cfg *.txt"),
        Atc("ge.customizeDtypes", BUILD),
    )
    input_fp16_nodes: tuple[str, ...] = option(
        "Float16 inputs",
        "Inputs that the application will supply as float16, which saves a cast on the chip.",
        Names(Subject.INPUT),
        Atc("ge.INPUT_NODES_SET_FP16", BUILD),
    )
