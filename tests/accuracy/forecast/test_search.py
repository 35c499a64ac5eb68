import math

import pytest

from omforge.accuracy.forecast.search import minimal_set


@pytest.mark.parametrize("count", [64, 4096])
@pytest.mark.parametrize("places", [[0.0], [0.99], [0.1, 0.5, 0.51, 0.9]], ids=str)
def test_the_search_takes_a_logarithmic_number_of_runs_for_each_fault(count, places):
    nodes = [f"n{at}" for at in range(count)]
    needed, runs = {nodes[int(place * count)] for place in places}, []
    found, least = minimal_set(nodes, lambda kept: runs.append(kept) or needed <= kept, 999)
    assert (set(found), least) == (needed, True)
    assert len(runs) <= 2 * math.log2(count) * (len(needed) + 1)


def test_the_search_drops_a_node_that_was_needed_only_beside_another():
    def passes(kept):
        return "c" in kept and ("a" in kept or "b" not in kept)

    assert minimal_set(["a", "b", "c"], passes, 99) == (("c",), True)


def test_a_search_that_runs_out_of_trials_keeps_enough_and_says_so():
    nodes = [f"n{at}" for at in range(100)]
    found, least = minimal_set(nodes, set(nodes[::2]).issubset, 10)
    assert (set(nodes[::2]) < set(found), least) == (True, False)


def test_a_search_that_is_cut_short_has_dropped_the_bulk():
    nodes = [f"n{at}" for at in range(1024)]
    found, least = minimal_set(nodes, set(nodes[:64:2]).issubset, 10)
    assert (len(found), least) == (64, False)
