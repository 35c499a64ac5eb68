import numpy as np
import pytest

from omforge.accuracy.compare import Deviation, deviation

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        pytest.param([1.0, 2.0], [1.00001, 2.0], True, id="rounding"),
        pytest.param([1.0, 2.0], [1.01, 2.0], False, id="one-percent"),
        pytest.param([1e-9, 2e-9], [2e-9, 2e-9], False, id="tiny-values-are-still-compared"),
        pytest.param([1e9, 2e9], [1e9 + 100, 2e9], True, id="huge-values-round-more"),
        pytest.param([5.0, 1e-7], [5.0, -1e-7], True, id="cancellation-beside-ordinary-values"),
        pytest.param([0.0, 0.0], [0.0, 1e-3], False, id="zeros"),
        pytest.param([0.5, -3e38], [0.6, -3e38], False, id="a-mask-hides-nothing"),
        pytest.param([0.5, -INF], [0.500001, -INF], True, id="same-infinity"),
        pytest.param([0.5, -INF], [0.5, INF], False, id="other-infinity"),
        pytest.param([0.5, 1.0], [0.5, NAN], False, id="new-nan"),
        pytest.param([0.5, NAN], [0.5, 0.0], True, id="nan-in-the-source"),
        pytest.param([0.5, NAN], [0.7, NAN], False, id="fault-beside-a-nan"),
        pytest.param([1.0], [[1.0]], False, id="shape"),
        pytest.param([2**62, 1], [2**62 + 1, 1], False, id="integers-are-exact"),
        pytest.param([True, False], [True, True], False, id="booleans"),
        pytest.param(["a", "b"], ["a", "c"], False, id="strings"),
        pytest.param([], [], True, id="empty"),
    ],
)
def test_what_counts_as_the_same(expected, actual, same):
    assert deviation(np.array(expected), np.array(actual)).within(1e-4) == same


def test_one_element_that_flips_by_chance_does_not_excuse_an_error_in_all():
    flip = Deviation(worst=0.5, mean=1e-5)
    assert Deviation(worst=0.5, mean=2e-5).within(1e-5, flip, 10)
    assert not Deviation(worst=0.1, mean=0.05).within(1e-5, flip, 10)
