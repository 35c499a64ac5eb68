"""The target chip, and what goes into the model."""

from pathlib import Path

from omforge.settings.declaration import (
    BUILD,
    INIT,
    NOT_IPV350,
    PARAM,
    PARAM_AND_CONTEXT,
    Atc,
    Group,
    Lite,
    OptionGroup,
    option,
)
from omforge.settings.kinds.scalars import ChipName, Choice, File, Switch
from omforge.settings.kinds.sizes import BatchGears, FixedValues, Gears, Shapes, ValueRanges
from omforge.settings.shapes import Shape


class TargetOptions(OptionGroup):
    group = Group.TARGET

    soc_version: str | None = option(
        "Target chip",
        "The exact chip that will run the model. An .om loads only on the chip it was built for.",
        ChipName(),
        Atc("ge.socVersion", INIT),
    )


class InputOptions(OptionGroup):
    group = Group.INPUTS

    input_shape: dict[str, Shape] = option(
        "Input shapes",
        "The shape of each input. A size of -1 is taken from the gears, or without gears may be anything; "
        "1~8 is a range. An input left out keeps the model's shape, with an open batch set to 1.",
        Shapes("x:1,3,224,224;mask:1,1~512"),
        Atc("input_shape", BUILD),
        Lite(PARAM_AND_CONTEXT, "input_shape"),
    )
    input_ranges: dict[str, tuple[float, float]] = option(
        "Value ranges",
        "The lowest and highest value that an input takes. Verification draws its samples from this range, "
        "and rewrites may rely on it, so the prepared model can be wrong outside it.",
        ValueRanges(),
    )
    input_values: dict[str, tuple[int | float, ...]] = option(
        "Fixed values",
        "Turns an input into a constant, so that the compiled model no longer takes it. "
        "Give every element, or one number to fill the tensor.",
        FixedValues(),
    )
    dynamic_batch_size: tuple[int, ...] = option(
        "Batch gears",
        "Compiles the model once for each of these batch sizes. The first size of an input is then -1. "
        "The compiled model takes the batch size as one more input, "
        "and needs the memory of the largest gear.",
        BatchGears(),
        Atc("ge.dynamicBatchSize", BUILD, products=NOT_IPV350),
        Lite(PARAM, "dynamic_batch_size"),
    )
    dynamic_image_size: tuple[tuple[int, ...], ...] = option(
        "Image size gears",
        "Compiles the model once for each height and width. Both are then -1 in the input's shape.",
        Gears("416,416;832,832"),
        Atc("ge.dynamicImageSize", BUILD, products=NOT_IPV350),
        Lite(PARAM, "dynamic_image_size"),
    )
    dynamic_dims: tuple[tuple[int, ...], ...] = option(
        "Dimension gears",
        "Compiles the model once for each set of sizes. A gear has one size for every -1 in the input "
        "shapes, in the order in which they are written.",
        Gears("1,128;4,256"),
        Atc("ge.dynamicDims", BUILD, products=NOT_IPV350),
        Lite(PARAM, "dynamic_dims"),
    )
    input_format: str | None = option(
        "Input layout",
        "How the axes of the inputs are labelled; no data is moved. Unset, it is NCHW, "
        "or ND with dimension gears.",
        Choice(
            {
                "NCHW": "batch, channels, height, width",
                "NCDHW": "batch, channels, depth, height, width",
                "ND": "any axes",
                "NHWC": "channels last, which atc refuses for ONNX",
            }
        ),
        Atc("input_format", BUILD),
        Lite(PARAM_AND_CONTEXT, "input_format"),
    )


class PreprocessingOptions(OptionGroup):
    group = Group.PREPROCESSING

    insert_op_config_file_path: Path | None = option(
        "AIPP file",
        "Has the chip crop, convert and normalise images, so that the compiled model takes raw 8-bit pixels.",
        File("*.cfg *.config *.conf *.aippconfig"),
        Atc("ge.insertOpFile", BUILD, products=NOT_IPV350, flag="insert_op_conf"),
        Lite(PARAM_AND_CONTEXT, "insert_op_config_file_path"),
    )
    enable_small_channel: bool | None = option(
        "Optimise convolutions with few channels",
        "Speeds up a convolution that reads four channels or fewer, above all behind static AIPP.",
        Switch("0", "1"),
        Atc("ge.enableSmallChannel", INIT, "0"),
    )
