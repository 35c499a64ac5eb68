from itertools import permutations
from pathlib import Path

import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omforge.model.source import read_source
from omforge.scene import frames
from omforge.scene.viewer import Viewer
from omforge.views.details import NodeDetails
from omforge.views.diagram import Diagram, Item
from omforge.views.progress import ignore_progress
from omforge.views.scene import TITLE_HEIGHT, Family, Graph
from omforge.views.viewer import Folding, Move
from tests.support.scenes import (
    assert_clean_scene,
    boxes_of,
    crossings,
    labels_of,
    layers,
    look,
    show,
    strokes_of,
    viewer_of,
)

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
ALL = Folding(every=True)


def titles(sight, form):
    return [box.title for box in boxes_of(sight.scene).values() if box.form == form]


def test_a_small_model_opens_whole_and_a_large_one_as_its_outline(tmp_path):
    assert not titles(look(viewer_of(layers(3), tmp_path)), "closed")
    sight = look(viewer_of(layers(12), tmp_path))
    assert titles(sight, "open") == ["net · 12 × layer"]
    assert titles(sight, "closed") == [f"layer.{n}" for n in range(12)]
    assert titles(look(viewer_of(layers(40), tmp_path)), "closed") == ["net · 40 × layer"]


def test_repeats_are_found_where_names_say_nothing(tmp_path):
    viewer = viewer_of(layers(12, named=False), tmp_path)
    assert titles(look(viewer), "open") == ["12 × block"]
    first = look(viewer, selection="n0").box
    assert (first.title, first.caption) == ("block 1", "10 nodes")
    assert look(viewer, selection="n9").box == first != look(viewer, selection="n10").box


def test_the_exporters_metadata_names_blocks(tmp_path):
    def add_namespaces(proto):
        for number, node in enumerate(proto.graph.node[:-1]):
            path = f": m.Net/body: nn.List/body.h.{number // 10}: m.Decoder/op_{number}: aten.op"
            node.metadata_props.add(key="namespace", value=path)

    box = look(viewer_of(layers(9, named=False), tmp_path, add_namespaces), selection="n25").box
    assert (box.title, box.caption) == ("h.2", "Decoder, 10 nodes")


def test_prepared_nodes_are_in_the_blocks_of_their_origins(tmp_path):
    def move_to_metadata(proto):
        for number, node in enumerate(proto.graph.node):
            node.metadata_props.add(
                key="namespace", value=f"h.{number // 10}: m.Decoder/op_{number}: aten.op"
            )

    viewer = viewer_of(layers(12, named=False), tmp_path, move_to_metadata, soc_version="Ascend310P3")
    box = look(viewer, Graph.PREPARED, selection="n22").box
    assert (box.id, box.caption) == (look(viewer, selection="n22").box.id, "Decoder, 8 nodes")


def test_a_cycle_is_on_show_while_the_rest_keeps_its_blocks(tmp_path):
    viewer = viewer_of(
        layers(12).replace("Add(t3attention0, mask)", "Add(t3attention0, t3attention3)"), tmp_path
    )
    sight = look(viewer)
    assert titles(sight, "open")[1:] == ["layer.3", "attention", "cycle"]
    ys = [boxes_of(sight.scene)[f"/net/layer.3/attention/n{n}"].y for n in (1, 2, 3)]
    assert ys == sorted(ys)
    assert "layer.4" in titles(sight, "closed")
    assert_clean_scene(sight.scene)


def test_shape_work_is_set_aside_and_opens_only_when_asked_for(tmp_path):
    def add_shape_work(proto):
        last = proto.graph.node[-1]
        work = onnx.parser.parse_graph(
            f"""g () => () {{ [a] s = Shape({last.input[0]}) [b] t = Abs(s) [c] u = Abs(t)
            [d] r = Reshape({last.input[0]}, u) }}"""
        )
        last.input[0] = "r"
        proto.graph.node.extend(work.node)

    viewer = viewer_of(layers(12), tmp_path, add_shape_work)
    assert titles(look(viewer, folding=ALL), "closed") == ["shapes"]
    assert look(viewer, selection="b").box.caption == "3 nodes"
    assert not titles(look(viewer, folding=Folding(True, side_work=True)), "closed")
    assert look(viewer, find="abs", move=Move.MATCH).box.id == "b"


def test_a_small_stage_has_a_block_like_its_large_neighbours(tmp_path):
    names = [f"/stage.{stage}/n{n}" for stage, size in enumerate((2, 40, 3, 41)) for n in range(size)]
    body = " ".join(f'["{name}"] t{n + 1} = acme.Op{n}(t{n})' for n, name in enumerate(names))
    viewer = viewer_of(f"g (float[2] t0) => (t{len(names)}) {{ {body} }}", tmp_path)
    assert titles(look(viewer, folding=Folding(True)), "open")[-4:] == [f"stage.{n}" for n in range(4)]


def diagram_of(*rows):
    """Each row is a scope, a name and what it reads."""
    items = [
        Item(name, "Op", Family.LAYER, tuple(reads), (name,), scope=tuple(scope))
        for scope, name, reads in rows
    ]
    viewer = Viewer(lambda reply: None)
    viewer.show(Graph.COMPILED, Diagram(items, lambda name: NodeDetails("", name)), ignore_progress)
    return viewer


@pytest.mark.parametrize("order", list(permutations("abcd")))
def test_lines_do_not_cross_between_open_blocks(order):
    upper = [("", "x", ""), *(("A", name, "x") for name in "abcd")]
    lower = [("B", name.upper(), name) for name in order]
    scene = look(diagram_of(*upper, *lower, ("", "y", "ABCD")), Graph.COMPILED).scene
    assert sum(box.form == "open" for box in boxes_of(scene).values()) == 2
    assert crossings(stroke[:4] for stroke in strokes_of(scene)) == 0


def test_a_crowd_of_tensors_between_two_closed_blocks_is_one_line():
    rows = [*(("A", name, "") for name in "abcde"), *(("B", name.upper(), name) for name in "abcde")]
    scene = look(diagram_of(*rows), Graph.COMPILED, folding=Folding(False)).scene
    assert labels_of(scene) == ["5 tensors"]


def test_a_box_with_no_input_keeps_clear_of_its_frames_title():
    rows = [("", "x", ""), ("A", "a", ""), ("A", "b", "ax"), ("A", "c", "b"), ("A", "d", "c")]
    boxes = boxes_of(look(diagram_of(*rows, *(("", name, "d") for name in "efgh")), Graph.COMPILED).scene)
    frame = next(box for box in boxes.values() if box.form == "open")
    assert boxes["a"].y >= frame.y + TITLE_HEIGHT


def test_like_blocks_are_laid_out_once(tmp_path, monkeypatch):
    viewer, calls, arrange = viewer_of(layers(40), tmp_path), [], frames.arrange
    monkeypatch.setattr(frames, "arrange", lambda *given: calls.append(given) or arrange(*given))
    assert len(titles(look(viewer, folding=ALL), "open")) == 121
    assert len(calls) < 16


def test_a_block_opens_in_place_and_closes_from_inside(tmp_path):
    viewer = viewer_of(layers(12), tmp_path)
    opened = look(viewer, selection="/net/layer.3/output/n1", move=Move.TOGGLE)
    assert (opened.box.title, opened.box.form) == ("layer.3", "open")
    deep = look(viewer, selection="/net/layer.3/output/n1", move=Move.REVEAL)
    assert (deep.box.title, titles(deep, "open")[1:]) == ("Tanh", ["layer.3", "output"])
    closed = look(viewer, selection=deep.box.id, folding=deep.look.folding, move=Move.TOGGLE)
    assert (closed.box.title, closed.box.form) == ("output", "closed")


@pytest.mark.parametrize("horizontal", [False, True])
@pytest.mark.parametrize("name", ["resnet50", "inception_v1"])
def test_real_networks_are_clean_with_a_straight_trunk(name, horizontal):
    viewer = show(Viewer(lambda reply: None), read_source(LIGHT / f"light_{name}.onnx"))
    for folding in (Folding(), ALL):
        scene = look(viewer, folding=folding, horizontal=horizontal).scene
        assert_clean_scene(scene)
        first, *_, last = boxes_of(scene).values()
        middles = {box.y + box.height // 2 if horizontal else box.x + box.width // 2 for box in (first, last)}
        assert len(middles) == 1


@settings(max_examples=80, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.lists(st.integers(-2, 6), max_size=3),
            st.lists(st.sampled_from("ab"), max_size=3),
            st.sampled_from([Family.LAYER, Family.SHAPE]),
        ),
        min_size=1,
        max_size=40,
    ),
    st.booleans(),
    st.sampled_from([1, 1, 90]),
)
def test_any_scopes_draw_cleanly_even_those_that_a_path_leaves_and_reenters(nodes, horizontal, least):
    """Some have cycles, and some are long enough for blocks that no scope names."""
    nodes = nodes * -(-least // len(nodes))
    items = [
        Item(
            f"n{n}",
            "Op",
            family,
            tuple(f"t{n - back}" for back in backs),
            (f"t{n}",),
            scope=tuple(scope),
        )
        for n, (backs, scope, family) in enumerate(nodes)
    ]
    viewer, labels = Viewer(lambda reply: None), {f"t{n}": "int8 4" for n in range(len(nodes))}
    viewer.show(Graph.COMPILED, Diagram(items, lambda name: NodeDetails("", name), labels), ignore_progress)
    for folding in (Folding(False), ALL, Folding(True, side_work=True)):
        scene = look(viewer, Graph.COMPILED, folding=folding, horizontal=horizontal).scene
        assert_clean_scene(scene)
    assert {item.id for item in items} <= set(boxes_of(scene))
