"""Every pass on random graphs, with verification off."""

import random

import onnx
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.models import assert_same_arrays, convert, run
from tests.support.random_graphs import GraphMaker


def check_random_graph(seed, steps):
    maker = GraphMaker(random.Random(seed))
    model = maker.build(steps)
    sizes = ",".join(map(str, maker.shape))
    dynamic = [
        {"input_shape": f"x:-1,{sizes}", "dynamic_batch_size": "1,2,3"},
        {"input_shape": f"x:1~3,{sizes}"},
    ]
    _, converted = convert(model, **(maker.random.choice(dynamic) if maker.dynamic else {}))
    onnx.shape_inference.infer_shapes(converted, check_type=True)
    assert [port.name for port in converted.graph.output] == [port.name for port in model.graph.output]
    for feed in maker.feeds:
        results = run(converted, feed)
        assert_same_arrays(results, run(model, feed), atol=1e-4)
        for port, result in zip(converted.graph.output, results, strict=True):
            for dim, size in zip(port.type.tensor_type.shape.dim, result.shape, strict=False):
                assert dim.dim_value in (0, size)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), steps=st.integers(3, 30))
def test_random_graphs_keep_their_results(seed, steps):
    check_random_graph(seed, steps)
