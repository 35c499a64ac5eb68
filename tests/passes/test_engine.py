"""Promises that hold whichever rules run."""

import numpy as np
import onnx
import pytest

from omforge.diagnostics import OmforgeError, SettingsError
from tests.support.models import assert_same_arrays, convert, convert_checked, operators, parse_model, run


def ints(*numbers):
    return np.array(numbers, np.int64)


def test_random_nodes_are_never_folded_merged_or_dropped():
    model = parse_model(
        """g (float[4] x) => (float[4] y) {
            a = RandomUniformLike(w)  b = RandomUniformLike(w)  unread = RandomNormalLike(x)
            c = Dropout(w, half, training)  d = Sum(a, b, c, x)  y = Relu(d) }""",
        w=(4,),
        half=np.float32(0.5),
        training=np.array(True),
    )
    left = operators(convert(model)[1])
    assert [left.count(op) for op in ("RandomUniformLike", "RandomNormalLike", "Dropout")] == [2, 1, 1]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("t = Expand(w, size) y = MatMul(x, t)", id="expand"),
        pytest.param("t = ConstantOfShape<value=float[1] {2}>(size) y = MatMul(x, t)", id="fill"),
        pytest.param("t = Transpose(big) u = MatMul(x, big) y = MatMul(u, t)", id="tied-weight"),
        pytest.param("t = Cast<to=1>(small) y = MatMul(x, t)", id="widening-cast"),
    ],
)
def test_folding_does_not_bloat_the_file(body):
    weights = {"w": (512,), "size": ints(512, 512), "big": (512, 512), "small": np.ones((512, 512), np.int8)}
    used = {name: weight for name, weight in weights.items() if f"({name}" in body or f" {name})" in body}
    model = parse_model(f"g (float[1,512] x) => (float[1,512] y) {{ {body} }}", **used)
    assert convert_checked(model)[1].ByteSize() < model.ByteSize() + 2000


def test_a_large_weight_is_folded_where_it_replaces_its_source():
    model = parse_model(
        """g (float[1,256] x) => (y) {
            t = Transpose(w)  a, b = Split<axis=1>(t, sizes)  p = MatMul(x, a)  y = Concat<axis=1>(p, q)
            q = MatMul(x, b) }""",
        w=(512, 256),
        sizes=ints(384, 128),
    )
    assert operators(convert_checked(model)[1]) == ["MatMul", "MatMul", "Concat"]


def test_equal_weights_are_stored_once_and_lookalikes_are_not():
    weight = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    other = weight.copy()
    other[-1, -1] += 1
    model = parse_model(
        "g (float[1,64] x) => (y) { p = MatMul(x, a) q = MatMul(p, b) y = MatMul(q, c) }",
        a=weight,
        b=weight,
        c=other,
    )
    assert [tensor.name for tensor in convert_checked(model)[1].graph.initializer] == ["a", "c"]


def test_an_initializer_listed_as_an_input_is_a_constant():
    model = parse_model("g (float[4] x, float[4] w) => (float[4] y) { t = Neg(w) y = Add(x, t) }", w=(4,))
    _, converted = convert_checked(model)
    assert [port.name for port in converted.graph.input] == ["x"]
    assert operators(converted) == ["Add"]


def test_stale_shapes_in_the_file_are_not_believed():
    model = parse_model(
        """g (float[n,4] x) => (int64[2] y, float[1,4] t) <float[1,4] u> {
            u = Relu(x)  y = Shape(u)  t = Neg(u) }"""
    )
    _, converted = convert(model, input_shape="x:5,4")
    assert run(converted, {"x": np.ones((5, 4), np.float32)})[0].tolist() == [5, 4]
    assert converted.graph.output[1].type.tensor_type.shape.dim[0].dim_value == 5


def test_local_functions_are_inlined_with_their_attributes():
    model = parse_model(
        """g (float[4] x) => (float[4] y) { t = local.Outer<slope=0.5>(x)  y = local.Outer(t) }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        Outer <slope: float = 0.25> (a) => (b) { c = local.Inner<alpha: float = @slope>(a)  b = Neg(c) }
        <domain: "local", opset_import: ["": 17]>
        Inner <alpha> (a) => (b) { b = LeakyRelu<alpha: float = @alpha>(a) }""",
        domains={"local": 1},
    )
    prepared, converted = convert_checked(model)
    assert operators(converted) == ["LeakyRelu", "Neg", "LeakyRelu", "Neg"]
    assert not converted.functions
    assert [entry.domain for entry in converted.opset_import] == [""]
    assert prepared.record.origins(converted.graph.node[2].name) == ("Outer_1",)


def test_rules_reach_into_branches_and_keep_what_those_read():
    model = parse_model(
        """g (float[4] x, bool c) => (float[4] y) { e = Exp(x)  y = If<
            then_branch = a () => (float[4] r) { t = Identity(e)  n = Neg(w)  r = Add(t, n) },
            else_branch = b () => (float[4] r) { t = Neg(x)  u = Neg(t)  r = Abs(u) } >(c) }""",
        w=(4,),
    )
    for condition in (True, False):
        _, converted = convert_checked(model, {"c": np.array(condition)})
    branches = [[node.op_type for node in attr.g.node] for attr in converted.graph.node[1].attribute]
    assert branches == [["Add"], ["Abs"]]


def test_a_long_chain_meets_no_recursion_limit():
    body = " ".join(f"t{i + 1} = {'Sin' if i % 2 else 'Identity'}(t{i})" for i in range(4000))
    _, converted = convert(parse_model(f"g (float[4] t0) => (float[4] t4000) {{ {body} }}"))
    assert operators(converted) == ["Sin"] * 2000


def test_a_gear_that_cannot_work_is_named_with_its_node():
    model = parse_model(
        "g (float[n,6] x) => (y) { t = Relu(x) [fold] y = Reshape(t, rows) }", rows=ints(4, -1)
    )
    with pytest.raises(SettingsError) as caught:
        convert(model, input_shape="x:-1,6", dynamic_batch_size="2,3,4")
    (problem,) = caught.value.problems
    assert "batch 3" in problem.summary
    assert (problem.nodes, problem.option) == (("fold",), "dynamic_batch_size")


@pytest.mark.parametrize("shape", ["x:1,9", "x:1,2~9"])
def test_a_length_past_a_table_is_named_with_its_node(shape):
    model = parse_model(
        """g (float[1,s] x) => (y) {
            h = Shape(x)  n = Gather(h, one)  r = Range(zero, n, one)
            [lookup] p = Gather(table, r)  y = Add(x, p) }""",
        table=(8,),
        zero=np.int64(0),
        one=np.int64(1),
    )
    with pytest.raises(SettingsError) as caught:
        convert(model, input_shape=shape)
    assert caught.value.problems[0].nodes == ("lookup",)


def test_gears_stay_dynamic_in_the_prepared_model():
    model = parse_model("g (float[n,6] x) => (y) { s = Shape(x) y = Cast<to=1>(s) }")
    _, converted = convert_checked(model, input_shape="x:-1,6", dynamic_batch_size="1,4")
    assert converted.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "n"


def test_a_node_retyped_for_atc_is_left_with_a_warning():
    model = parse_model("g (float[4] x) => (float[4] y) { y = Add(x, k) }", k=np.int32(1))
    prepared, converted = convert(model)
    assert operators(converted) == ["Add"]
    assert "model.invalid-node" in [problem.code for problem in prepared.problems]


def test_an_opset_from_before_broadcasting_is_refused():
    with pytest.raises(OmforgeError, match="opset 6"):
        convert(parse_model("g (float[4] x) => (float[4] y) { y = Relu(x) }", opset=6))


def test_the_exporters_stack_traces_stay_behind():
    model = parse_model("g (float[4] x) => (float[4] y) { y = Relu(x) }")
    model.graph.node[0].doc_string = "/home/someone/secret.py"
    model.graph.node[0].metadata_props.add(key="stack_trace", value="/home/someone/secret.py")
    onnx.helper.set_model_props(model, {"names": "cat, dog"})
    _, converted = convert(model)
    assert b"secret" not in converted.SerializeToString()
    assert converted.metadata_props[0].value == "cat, dog"


def test_the_result_is_the_same_every_time():
    model = parse_model(
        "g (float[2,4] x) => (y) { a = MatMul(x, w) b = Mul(a, s) y = Add(b, s) }", w=(4, 4), s=(4,)
    )
    first, second = convert(model)[1], convert(model)[1]
    assert first.SerializeToString() == second.SerializeToString()
    feeds = {"x": np.ones((2, 4), np.float32)}
    assert_same_arrays(run(first, feeds), run(model, feeds))


def test_axes_that_only_share_a_name_may_differ():
    model = parse_model("g (float[len] a, float[len] b) => (y) { p = Shape(a) q = Shape(b) y = Sub(p, q) }")
    _, converted = convert(model, input_shape="a:-1;b:-1")
    assert run(converted, {"a": np.ones(5, np.float32), "b": np.ones(3, np.float32)})[0].tolist() == [2]


def test_a_gear_is_checked_inside_a_local_function():
    model = parse_model(
        """g (float[n,6] x) => (y) { [call] y = local.Rows(x) }
        <domain: "local", opset_import: ["": 17]>
        Rows (a) => (b) { s = Constant<value_ints=[4,-1]>()  b = Reshape(a, s) }""",
        domains={"local": 1},
    )
    with pytest.raises(SettingsError, match="batch 3") as caught:
        convert(model, input_shape="x:-1,6", dynamic_batch_size="2,3")
    assert caught.value.problems[0].nodes == ("call",)


def test_layers_with_equal_weights_and_inputs_are_merged():
    weight = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    body = "p = MatMul(x, a) q = MatMul(x, b) y = Mul(p, q)"
    model = parse_model(f"g (float[1,64] x) => (y) {{ {body} }}", a=weight, b=weight)
    assert operators(convert_checked(model)[1]) == ["MatMul", "Mul"]
