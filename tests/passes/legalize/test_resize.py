import itertools

import numpy as np
import pytest

from tests.support.models import convert, operators, parse_model, run
from tests.support.parsed import attributes, convert_parsed, floats, ints

TRANSFORMS = ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
ROUNDINGS = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")


def resize(shape, text, opset=18, **operands):
    inputs = ", ".join(
        name if name in operands else '""' for name in ("roi", "scales", "sizes")
    ).removesuffix(', ""')
    result = ",".join("?" * len(shape.split(",")))
    text = f"<{text}>" if text else ""
    return parse_model(
        f"g (float[{shape}] x) => (float[{result}] y) {{ y = Resize{text}(x, {inputs}) }}", opset, **operands
    )


def as_the_chip_resizes(x, transform, shape):
    """Its kernel is told sizes and two flags, and nothing else."""
    for axis in (2, 3):
        steps, old, new = np.arange(shape[axis]), x.shape[axis], shape[axis]
        if transform == "align_corners":
            picked = (2 * steps * (old - 1) + new - 1) // max(2 * (new - 1), 1)
        else:
            picked = (2 * steps + transform.endswith("half_pixel")) * old // (2 * new)
        x = x.take(picked, axis)
    return x


@pytest.mark.parametrize(("transform", "rounding"), list(itertools.product(TRANSFORMS, ROUNDINGS)))
@pytest.mark.parametrize("scales", [(2, 2), (0.5, 0.5), (1.5, 3), (0.6, 0.6)])
def test_nearest_picks_the_same_neighbours_on_the_chip(transform, rounding, scales):
    text = f'coordinate_transformation_mode="{transform}", nearest_mode="{rounding}"'
    model = resize("1,1,5,4", text, scales=floats(1, 1, *scales))
    x = np.arange(20, dtype=np.float32).reshape(1, 1, 5, 4)
    _, converted = convert_parsed(model, {"x": x})
    (expected,) = run(model, {"x": x})
    for kept in attributes(converted, "Resize"):
        assert (
            as_the_chip_resizes(x, kept["coordinate_transformation_mode"], expected.shape) == expected
        ).all()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        pytest.param(resize("1,2,4,4", "", scales=floats(1, 1, 2, 2)), ["Resize"], id="default-doubling"),
        pytest.param(resize("1,2,4,4", "", scales=floats(1, 1, 0.5, 0.5)), ["Resize"], id="default-halving"),
        pytest.param(resize("1,4,4,2", "", scales=floats(1, 2, 2, 1)), ["Gather"] * 2, id="channels-last"),
        pytest.param(resize("1,2,3,3,3", "", scales=floats(1, 1, 2, 2, 2)), ["Gather"] * 3, id="volume"),
        pytest.param(
            resize("1,2,5", "", sizes=ints(1, 2, 15)), ["Unsqueeze", "Resize", "Squeeze"], id="audio"
        ),
        pytest.param(resize("1,2,4,4", 'mode="linear", axes=[3,2]', sizes=ints(7, 5)), ["Resize"], id="axes"),
        pytest.param(resize("1,2,4,4", "axes=[-1]", scales=floats(3)), ["Resize"], id="axes-scales"),
        pytest.param(
            resize(
                "1,2,4,6",
                'mode="linear", axes=[2,3], keep_aspect_ratio_policy="not_larger"',
                sizes=ints(8, 99),
            ),
            ["Resize"],
            id="aspect",
        ),
        pytest.param(
            resize("1,2,4,4", 'mode="linear", antialias=1', sizes=ints(1, 2, 7, 9)), ["Resize"], id="idle"
        ),
    ],
)
def test_respelled(model, expected):
    _, converted = convert_parsed(model)
    assert operators(converted) == expected
    assert not any({"axes", "keep_aspect_ratio_policy"} & set(a) for a in attributes(converted, "Resize"))


@pytest.mark.parametrize(
    ("text", "operands"),
    [
        ('mode="linear", antialias=1', {"sizes": ints(1, 2, 3, 4)}),
        ('mode="cubic", antialias=1', {"scales": floats(1, 1, 0.5, 0.4)}),
        ('mode="cubic", cubic_coeff_a=-0.5', {"sizes": ints(1, 2, 13, 4)}),
        ('mode="cubic", exclude_outside=1', {"scales": floats(1, 1, 2, 1.5)}),
        ('mode="linear", axes=[2,3], keep_aspect_ratio_policy="not_smaller"', {"sizes": ints(11, 3)}),
        (
            'mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0',
            {"roi": floats(0, 0, 0.3, -0.2, 1, 1, 1.3, 0.9), "sizes": ints(1, 2, 5, 5)},
        ),
    ],
)
def test_what_atc_would_not_read_is_computed_without_resize(text, operands):
    _, converted = convert_parsed(resize("1,2,8,10", text, **operands))
    assert "Resize" not in operators(converted)


@pytest.mark.parametrize(
    ("text", "scale", "severities"),
    [
        ("", 2, []),
        ('coordinate_transformation_mode="asymmetric"', 2, []),
        ("", 0.5, ["warning"]),
        ('nearest_mode="floor"', 2, ["error"]),
        ('mode="cubic", cubic_coeff_a=-0.5', 2, ["error"]),
    ],
)
def test_open_sizes(text, scale, severities):
    model = resize("1,2,h,w", text, scales=floats(1, 1, scale, scale))
    prepared, _ = convert(model, input_shape={"x": (1, 2, -1, -1)})
    assert [p.severity for p in prepared.problems if p.code == "legalize.ignored-form"] == severities


@pytest.mark.parametrize("scales", [(1, 2, 3, 1), (1, 1, 2, 1, 2)])
def test_repeating_other_axes_at_open_sizes(scales):
    model = resize(",".join("abcde"[: len(scales)]), "", scales=floats(*scales))
    _, converted = convert_parsed(model, input_shape="x:" + ",".join(["1~5"] * len(scales)))
    assert "Resize" not in operators(converted)


def test_nearest_only_when_asked():
    model = resize("1,1,2,2", 'mode="linear"', scales=floats(1, 1, 2, 2))
    assert attributes(convert(model)[1], "Resize")[0]["mode"] == "linear"
    _, converted = convert(model, enabled_rules=("resize-nearest",))
    x = floats([[[1, 2], [3, 4]]])
    assert (run(converted, {"x": x})[0] == x.repeat(2, 2).repeat(2, 3)).all()
