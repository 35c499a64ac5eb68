from pathlib import Path

import numpy as np
import onnx
import pytest
from pydantic import TypeAdapter

from omforge.model.record import Rewrite, RewriteRecord
from omforge.model.source import read_source
from omforge.scene.build import build_scene
from omforge.scene.changes import changes_in
from omforge.views.progress import Cancelled, ignore_progress
from omforge.views.scene import Changes, Family, Scene, shown_name
from tests.support.scenes import assert_clean_scene, model_of, scene_of

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
SIGNATURE = "g (float[N,4] x) => (float[N,4] y)"


def edges(scene):
    names = [shown_name(box.id) for box in scene.boxes]
    return {f"{names[wire.source]}>{names[route.target]}" for wire in scene.wires for route in wire.routes}


def box(scene, name):
    return next(box for box in scene.boxes if box.id == name)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param("[a] t = Relu(x) [b] y = Add(t, t)", "x>a a>b b>y", id="read-twice"),
        pytest.param("[k] c = Constant<value_float=2.0>() [a] y = Mul(x, c)", "x>a a>y", id="constant"),
        pytest.param("[k] y = Constant<value_float=2.0>()", "k>y", id="constant-output"),
        pytest.param("[x] y = Relu(x)", "x>x x>y", id="node-named-as-input"),
        pytest.param("[a] y = acme.Mystery(x)", "x>a a>y", id="unknown-operator"),
        pytest.param("[a] y = Add(x, lost)", "x>a lost>a a>y", id="dangling-input"),
        pytest.param("[a] t = Relu(x)", "x>a y>y", id="dangling-output"),
        pytest.param("[a] t = Add(x, y) [b] y = Relu(t)", "x>a a>b b>a b>y", id="cycle"),
        pytest.param("[a] y = Add(x, y)", "x>a a>y", id="self-loop"),
        pytest.param("[a] y = Conv()", "a>y", id="inputs-left-out"),
        pytest.param("[k] c = Constant<value=3>() [a] y = Add(x, c)", "x>a a>y", id="wrong-attribute-kind"),
        pytest.param("[a] p, q = Split<num_outputs=2>(x) [b] y = Add(p, q)", "x>a a>b b>y", id="two-outputs"),
        pytest.param(
            """[a] t = Relu(x) [c] flag = Cast<to=9>(x)
            [if] y = If<then_branch=p () => (r) { u = Neg(t) r = Abs(u) },
                        else_branch=q () => (s) { s = Identity(x) }>(flag)""",
            "x>a x>c c>if a>if x>if if>y",
            id="captured",
        ),
    ],
)
def test_what_is_joined(body, expected, tmp_path):
    scene = scene_of(f"{SIGNATURE} {{ {body} }}", tmp_path)
    assert edges(scene) == set(expected.split())
    assert len({box.id for box in scene.boxes}) == len(scene.boxes)
    assert_clean_scene(scene)


def test_a_function_that_calls_itself_still_draws(tmp_path):
    function = '<domain: "acme", opset_import: ["acme" : 1]> F (p) => (q) { q = acme.F(p) }'
    assert edges(scene_of(f"{SIGNATURE} {{ [a] y = acme.F(x) }} {function}", tmp_path)) == {"x>a", "a>y"}


def test_weights_and_constants_are_lines_of_their_reader(tmp_path):
    def add_weight(proto):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((4, 4096), "f"), "w"))

    body = '[k] c = Constant<value_float=0.1>() ["/block.0/fc/Gemm_1"] y = Gemm(x, w, c)'
    gemm = box(scene_of(f"g (float[N,4] x) => (y) {{ {body} }}", tmp_path, add_weight), "/block.0/fc/Gemm_1")
    assert gemm.lines == ("block.0/fc", "B (4×4096)", "C = 0.1")
    assert (gemm.members, gemm.family) == (("k",), Family.LAYER)


def test_wires_carry_shapes_that_the_file_does_not_store_and_the_model_is_left_alone(tmp_path):
    model = model_of(f"{SIGNATURE} {{ t = Transpose(x) n = NonZero(t) y = acme.Mystery(n) }}", tmp_path)
    labels = {wire.name: wire.label for wire in build_scene(model, ignore_progress).wires}
    assert (labels["t"], labels["n"]) == ("float32 4×N", "int64 2×?")
    assert model.graph[0].outputs[0].shape is None


@pytest.mark.parametrize("name", ["resnet50", "inception_v1", "shufflenet"])
def test_real_networks_are_clean_and_survive_the_pipe(name):
    scene = build_scene(read_source(LIGHT / f"light_{name}.onnx").model, ignore_progress)
    assert_clean_scene(scene)
    assert scene.boxes[0].x + scene.boxes[0].width // 2 == scene.boxes[-1].x + scene.boxes[-1].width // 2
    adapter = TypeAdapter(Scene)
    assert adapter.validate_json(adapter.dump_json(scene)) == scene


def test_a_deep_graph_draws_and_can_be_cancelled_part_way(tmp_path):
    body = " ".join(f"t{i + 1} = Add(t{i}, mask)" for i in range(3000))
    model = model_of(f"g (float[4] t0, float[4] mask) => (float[4] t3000) {{ {body} }}", tmp_path)
    events = []
    assert len(build_scene(model, events.append).boxes) == 3003
    assert [event.finished for event in events] == [False] * (len(events) - 1) + [True]

    def cancel(event):
        if events.pop() and len(events) < 50:
            raise Cancelled

    assert len(events) > 100
    with pytest.raises(Cancelled):
        build_scene(model, cancel)


def test_changes_name_only_nodes_of_the_two_graphs(tmp_path):
    model = model_of(f"{SIGNATURE} {{ [a] t = Relu(x) [twin] u = Relu(x) [b] y = Add(t, u) }}", tmp_path)
    record = RewriteRecord(["a", "twin", "b"])
    record.add(Rewrite("merge", ("twin",), ("a",)))
    record.add(Rewrite("first", ("b",), ("passing",)))
    record.add(Rewrite("second", ("passing",), ("last",)))
    assert changes_in(record, model) == Changes({"twin": "merge", "b": "first"}, {"last": "second"})
