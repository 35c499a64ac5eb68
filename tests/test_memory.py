import gc

import pytest

from omforge import memory
from omforge.model.source import read_source
from tests.support.models import parse_model, save

THREE_NODES = "g (float[2] x) => (float[2] y) { a = Neg (x)  b = Abs (a)  y = Exp (b) }"


@pytest.fixture
def thresholds(monkeypatch):
    monkeypatch.setattr(memory, "_ALLOCATIONS_PER_NODE", 1_000_000)
    before = gc.get_threshold()
    yield before
    gc.set_threshold(*before)


def test_a_large_model_makes_the_shells_collections_rarer(thresholds, tmp_path):
    memory.collect_seldom()
    read_source(save(parse_model(THREE_NODES), tmp_path))
    assert gc.get_threshold()[0] == 3_000_000


def test_a_program_that_uses_the_api_keeps_its_collector_as_it_was(thresholds, tmp_path):
    read_source(save(parse_model(THREE_NODES), tmp_path))
    assert (gc.get_threshold(), gc.isenabled()) == (thresholds, True)
