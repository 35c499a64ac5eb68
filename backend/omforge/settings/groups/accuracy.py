"""The accuracy forecast, its sample inputs, and exact rescaling."""

from pathlib import Path

from omforge.settings.declaration import Group, OptionGroup, option
from omforge.settings.kinds.accuracy import Exponents, PerChannel, Samples, Similarity
from omforge.settings.kinds.scalars import Choice, Integer, Switch


class AccuracyOptions(OptionGroup):
    group = Group.ACCURACY

    forecast: bool = option(
        "Forecast accuracy",
        "Emulates the chip's rounding on this computer. "
        "Unless a precision mode is set, it also mends what would overflow.",
        Switch(),
        default=True,
    )
    tolerance: float = option(
        "Least similarity",
        "The cosine similarity that every output must reach. "
        "An output that is off in size by as much as this allows in direction fails too.",
        Similarity(),
        default=0.999,
    )
    samples: Path | None = option(
        "Sample inputs",
        "An .npy, .npz, .bin or image file, or a folder of them. Without any, the inputs are synthetic.",
        Samples(),
    )
    sample_count: int = option(
        "Most samples", "How many samples of a folder are run, in order of name.", Integer(1, 1000), default=8
    )
    image_fit: str = option(
        "Image fit",
        "How a sample image is brought to the input's size.",
        Choice(
            {
                "stretch": "resize each side by itself",
                "crop": "fill the input, and cut off what is left over",
                "letterbox": "fit inside the input, and pad with grey",
            }
        ),
        default="stretch",
    )
    image_channels: str = option(
        "Image channels",
        "The order in which the model takes a sample image's colours.",
        Choice({"RGB": "red first", "BGR": "blue first, as OpenCV reads"}),
        default="RGB",
    )
    image_mean: tuple[float, ...] = option(
        "Image mean",
        "Subtracted from a sample image's values of 0 to 255, in the model's channel order. Not with AIPP.",
        PerChannel(),
        default=(0.0,),
    )
    image_std: tuple[float, ...] = option(
        "Image divisor",
        "What the image's values are then divided by. Not with AIPP.",
        PerChannel(zero=False),
        default=(255.0,),
    )
    bundle_samples: bool = option(
        "Samples in the bundle",
        "Adds the forecast's samples and the source's outputs to the bundle, for 'omforge compare'.",
        Switch(),
        default=False,
    )
    rescale: dict[str, int] = option(
        "Exact rescaling",
        "Halves the results of these nodes of the prepared model so many times, and makes up for it where "
        "they are read. The forecast offers the entries where that is enough.",
        Exponents(),
    )
