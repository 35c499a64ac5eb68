import random
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omforge.scene.layout.arrange import arrange
from omforge.scene.layout.parts import Block, Net
from tests.support import scenes

PLAIN = Block(width=100, height=40, room=100, weight=1, footer=16)


def nets_of(edges):
    targets = {}
    for source, target in edges:
        if source != target:
            targets.setdefault(source, {})[target] = None
    return [Net(source, tuple(found)) for source, found in targets.items()]


def lay_out(edges, blocks=None):
    blocks = blocks or [PLAIN] * (max(map(max, edges)) + 1)
    return arrange(blocks, nets_of(edges), {}, lambda: None)


def crossings(placed):
    return scenes.crossings(path for paths in placed.routes for path in paths)


def assert_sound(blocks, edges):
    placed = lay_out(edges, blocks)
    boxes = [(x, y, x + b.width, y + b.height) for (x, y), b in zip(placed.corners, blocks, strict=True)]
    scenes.assert_clean(
        boxes, [path for paths in placed.routes for path in paths], placed.width, placed.height
    )
    for net, paths in zip(nets_of(edges), placed.routes, strict=True):
        for target, path in zip(net.targets, paths, strict=True):
            for (left, top, right, bottom), (x, y) in (
                (boxes[net.source], path[:2]),
                (boxes[target], path[-2:]),
            ):
                assert left <= x <= right
                assert y in (top, bottom)
    assert placed == lay_out(edges, blocks)
    return placed


@st.composite
def graphs(draw):
    sizes = st.tuples(
        st.integers(44, 130), st.integers(20, 120), st.integers(0, 60), st.sampled_from([0, 1, 8])
    )
    blocks = [
        Block(2 * w, h, 2 * (w + more), k) for w, h, more, k in draw(st.lists(sizes, min_size=1, max_size=24))
    ]
    index = st.integers(0, len(blocks) - 1)
    return blocks, draw(st.lists(st.tuples(index, index), max_size=50))


@given(graphs())
@settings(max_examples=100, deadline=None, database=None)
def test_any_graph_is_drawn_clean_even_with_cycles(graph):
    assert_sound(*graph)


@pytest.mark.parametrize("seed", range(6))
def test_long_graphs_with_far_edges_are_clean_and_run_downwards(seed):
    chance = random.Random(seed)
    blocks = [PLAIN._replace(width=w, room=w) for w in chance.choices([88, 120, 700], [30, 30, 1], k=350)]
    edges = [(max(i - chance.randint(1, 3), 0), i) for i in range(1, 350)]
    edges += [tuple(sorted(chance.sample(range(350), 2))) for _ in range(25)]
    placed = assert_sound(blocks, edges)
    assert all(placed.corners[source][1] < placed.corners[target][1] for source, target in edges)


def chain(count):
    return [(i, i + 1) for i in range(count - 1)]


@pytest.mark.parametrize(
    "edges",
    [
        pytest.param(chain(31) + [(i, i + 3) for i in range(0, 30, 3)], id="residual"),
        pytest.param(chain(20) + [(i, 19 - i) for i in range(9)], id="u-net"),
        pytest.param(chain(20) + [(i, i + 2) for i in range(18)], id="overlapping-skips"),
        pytest.param([(i // 2, i) for i in range(1, 32)], id="tree"),
        pytest.param([e for i in range(1, 9) for e in ((0, i), (i, i + 8), (i + 8, 17))], id="branches"),
        pytest.param(
            chain(31) + [(i, i + 3) for i in range(0, 30, 3)] + [(31, i) for i in range(1, 30, 3)], id="mask"
        ),
    ],
)
def test_common_shapes_have_no_crossing(edges):
    assert crossings(lay_out(edges)) == 0


def test_a_graph_that_must_cross_is_counted_so():
    assert crossings(lay_out([(a, b) for a in range(3) for b in range(3, 6)])) > 0


def test_the_data_path_is_straight_although_shape_work_is_longer():
    blocks = [PLAIN] * 8
    blocks[2] = PLAIN._replace(weight=0)
    placed = lay_out([*chain(8), (1, 6)], blocks)
    xs = [x for x, _ in placed.corners]
    assert xs[0] == xs[1] == xs[6] == xs[7] != xs[3]


def test_a_mask_that_every_layer_reads_takes_one_lane():
    few, many = (lay_out(chain(n) + [(n, i) for i in range(1, n)]) for n in (10, 2000))
    assert many.width == few.width


def test_a_long_lane_comes_back_in_after_a_wide_place():
    blocks = [PLAIN] * 300
    blocks[20] = PLAIN._replace(width=3000, room=3000)
    placed = lay_out([*chain(300), (0, 299)], blocks)
    lane_xs = [abs(x - placed.corners[0][0]) for x in placed.routes[0][1][::2]]
    assert max(lane_xs) > 1400
    assert lane_xs[-3] < 200


@pytest.mark.parametrize("targets", list(permutations((1, 2, 3))))
def test_the_outputs_of_a_split_do_not_cross(targets):
    nets = [Net(0, (target,), offset, 30) for target, offset in zip(targets, (-30, 0, 30), strict=True)]
    assert crossings(arrange([PLAIN] * 4, nets, {}, lambda: None)) == 0
