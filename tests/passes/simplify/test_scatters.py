"""Assignment to a slice, in the spellings of both PyTorch exporters."""

import numpy as np
import pytest

from tests.support.models import convert_checked, operators, parse_model
from tests.support.opsets import ints

SHAPE = (6, 20, 30)
ALL = range(6), range(20), range(30)


def listed(*axes):
    return np.stack(np.meshgrid(*map(np.array, axes), indexing="ij"), axis=-1).astype(np.int64)


def assigned(indices, attributes=""):
    patch = ",".join(map(str, (*indices.shape[:-1], *SHAPE[indices.shape[-1] :])))
    graph = f"g (float[6,20,30] x, float[{patch}] u) => (y) {{ y = ScatterND{attributes}(x, k, u) }}"
    return operators(convert_checked(parse_model(graph, k=indices), disabled_rules=["pieces-as-split"])[1])


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        (listed(*ALL[:2], range(4)), "Slice Concat"),
        (listed(*ALL[:2], range(2, 6)), "Slice Slice Concat"),
        (listed(*ALL[:2], range(-4, 0)), "Slice Concat"),
        (listed([2], *ALL[1:])[0], "Reshape Slice Slice Concat"),
        (listed(range(3), ALL[1], range(20, 30)), "Slice Concat Slice Concat"),
        (listed(*ALL), "Identity"),
    ],
    ids=["front", "middle", "from-the-end", "one-place", "two-axes", "everything"],
)
def test_a_listed_slice_needs_no_indices(indices, expected):
    assert assigned(indices) == expected.split()


@pytest.mark.parametrize(
    ("indices", "attributes"),
    [
        (listed(*ALL[:2], range(0, 8, 2)), ""),
        (listed(*ALL[:2], range(3, -1, -1)), ""),
        (listed(*ALL[:2], range(-2, 2)), ""),
        (listed(*ALL[:2], range(6)).swapaxes(0, 2), ""),
        (listed(*ALL[:2], range(4)), '<reduction="add">'),
        (listed(range(2)), ""),
    ],
    ids=["strided", "backwards", "round-the-end", "another-order", "adding", "short-table"],
)
def test_other_scatters_stay(indices, attributes):
    assert assigned(indices, attributes) == ["ScatterND"]


@pytest.mark.parametrize(("rows", "stays"), [("Unsqueeze(r, last)", False), ("Unsqueeze(b, last)", True)])
def test_indices_that_are_computed_for_an_open_size(rows, stays):
    constants = ints(zero=0, one=1, nine=9, last=[-1], start=[2], end=[5], axis=[1])
    body = f"""{constants} s = Shape(x) n = Gather(s, zero) r = Range(zero, n, one) m = Sub(n, one)
        b = Sub(m, r) all = Range(zero, nine, one) c = Slice(all, start, end) rows = {rows}
        t = Slice(x, start, end, axis) u = Exp(t) box = Shape(u) i = Expand(rows, box) j = Expand(c, box)
        i1 = Unsqueeze(i, last) j1 = Unsqueeze(j, last) k = Concat<axis=-1>(i1, j1) y = ScatterND(x, k, u)"""
    model = parse_model(f"g (float[n,9] x) => (y) {{ {body} }}")
    left = operators(convert_checked(model, input_shape="x:1~4,9")[1])
    assert ("ScatterND" in left, "Range" in left) == (stays, stays)


def test_the_transposes_of_the_dynamo_exporter_go_too():
    body = """a = Transpose<perm=[2,0,1]>(x) b = Transpose<perm=[2,0,1]>(u) t = ScatterND(a, k, b)
        y = Transpose<perm=[1,2,0]>(t)"""
    model = parse_model(f"g (float[n,3,5] x, float[n,3,2] u) => (y) {{ {body} }}", k=listed(range(2)))
    _, converted = convert_checked(model, input_shape="x:-1,3,5;u:-1,3,2", dynamic_batch_size="1,2")
    assert operators(converted) == ["Slice", "Concat"]
