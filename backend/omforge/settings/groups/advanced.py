"""Advanced: raw keys, the other ways to give shapes, and the finer points of types."""

from pathlib import Path

from omforge.settings.declaration import (
    BUILD,
    INIT,
    INIT_AND_BUILD,
    PARAM,
    UP_TO_A3,
    Atc,
    Group,
    Lite,
    OptionGroup,
    option,
)
from omforge.settings.kinds.lists import Attributes, Names, OptionMap, Subject, Switches
from omforge.settings.kinds.scalars import Choice, File, Switch
from omforge.settings.kinds.sizes import ShapeList, Shapes
from omforge.settings.shapes import Shape


class PlanOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Device plan"

    operator_registry: dict[str, dict[str, str]] = option(
        "Operator registry",
        "Adds to or overrides what the device plan knows of an operator, for a custom one or a newer CANN. "
        "The keys are op, engine, class, dtypes and formats.",
        Attributes(Subject.OPERATOR, "="),
    )


class RawOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Raw keys"

    init_options_map: dict[str, str] = option(
        "GE init options",
        "Keys for the graph engine as a whole. Each becomes the atc flag that stands for it.",
        OptionMap("init"),
        lite=Lite(("acl_init_options",)),
    )
    build_options_map: dict[str, str] = option(
        "GE build options",
        "Keys for the build of this model. Each becomes the atc flag that stands for it.",
        OptionMap("build"),
        lite=Lite(("acl_build_options",)),
    )
    raw_ge_options: Path | None = option(
        "GE options file",
        "A JSON file of graph engine keys that atc reads itself. Flags win over it.",
        File("*.json"),
        Atc(),
    )
    raw_ge_options_ignore_unsupported: bool | None = option(
        "Skip unknown keys in that file",
        "Has atc only warn about keys of the GE options file that it does not know.",
        Switch(),
        Atc(default="false"),
    )


class AdvancedShapeOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Shapes and layouts"

    input_shape_map: tuple[Shape, ...] = option(
        "Shapes by position",
        "One shape for each input, in the model's order. A shape given by name wins over it.",
        ShapeList(),
        lite=Lite(PARAM, "input_shape_vector"),
    )
    input_shape_range: dict[str, Shape] = option(
        "Shape ranges, old style",
        "The older way to give ranges. They are passed on as input shapes, which have replaced it.",
        Shapes("x:[1~8,3,224,-1]", bracketed=True),
        Atc("input_shape_range", BUILD, status="deprecated"),
    )
    input_hint_shape: dict[str, Shape] = option(
        "Typical shapes",
        "The shapes that dynamic inputs usually have, by the input's position from 0.",
        Shapes("0:[1,3,224,224];1:[1,77]", bracketed=True),
        Atc("ge.inputHintShape", BUILD, status="undocumented"),
    )
    shape_generalized_build_mode: str | None = option(
        "Kernel shapes",
        "Whether kernels are built for the exact shapes, or for any shape like them.",
        Choice({"shape_precise": "exact", "shape_generalized": "general"}),
        Atc("ge.shape_generalized_build_mode", BUILD, "shape_precise", status="deprecated"),
    )
    is_input_adjust_hw_layout: tuple[bool, ...] = option(
        "Inputs in the chip's layout",
        "Which of the float16 inputs the application supplies as NC1HWC0.",
        Switches("input_fp16_nodes"),
        Atc("is_input_adjust_hw_layout", default="false"),
    )
    is_output_adjust_hw_layout: tuple[bool, ...] = option(
        "Outputs in the chip's layout",
        "Which of the chosen outputs are returned as float16 in NC1HWC0.",
        Switches("out_nodes"),
        Atc("is_output_adjust_hw_layout", default="false"),
    )


class AdvancedTypeOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Types and compression"

    optypelist_for_implmode: tuple[str, ...] = option(
        "Operators for the variant",
        "Limits the operator variant to these vendor operator types, such as SoftmaxV2.",
        Names(Subject.OPERATOR, ","),
        Atc("ge.optypelistForImplmode", INIT, status="deprecated"),
    )
    allow_hf32: bool | None = option(
        "HF32 for float32",
        "Lets convolutions and matrix products use the shorter HF32. Unset, only convolutions do.",
        Switch(),
        Atc("ge.exec.allow_hf32", INIT_AND_BUILD, products=("A2", "A3", "950"), status="reserved"),
    )
    is_weight_clip: bool | None = option(
        "Clip weights to their new type",
        "A weight that is too large for the narrower type becomes its largest value, and not infinity.",
        Switch("0", "1"),
        Atc("ge.is_weight_clip", default="1"),
    )
    sparsity: bool | None = option(
        "Use sparse weights",
        "Skips the zeros of weights that were pruned to two in every four.",
        Switch("0", "1"),
        Atc("ge.enableSparseMatrixWeight", INIT, "0", ("310B", "A2", "A3")),
    )
    enable_compress_weight: bool | None = option(
        "Compress all weights",
        "Stores the weights compressed.",
        Switch(),
        Atc("ge.enableCompressWeight", INIT, "false", status="undocumented"),
    )
    compress_weight_conf: Path | None = option(
        "Compress weights of",
        "A file of the nodes whose weights are stored compressed.",
        File(),
        Atc("compress_weight_conf", INIT, status="undocumented"),
    )
    compression_optimize_conf: Path | None = option(
        "Quantise while compiling",
        "A file that sets up calibration, or quantises the first layer. The build machine needs AMCT.",
        File("*.cfg"),
        Atc("ge.compressionOptimizeConf", INIT, products=UP_TO_A3),
    )
    cal_conf: Path | None = option(
        "Calibration file",
        "Calibration settings that atc hands to the graph engine.",
        File(),
        Atc("ge.calibrationConfFile", status="undocumented"),
    )
