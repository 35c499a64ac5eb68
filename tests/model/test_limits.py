"""A small file that stands for a vast model is refused by a process with little memory and time."""

import sys

import onnx
import pytest
from onnx import helper

from omforge.diagnostics import OmforgeError
from omforge.model import limits, wire
from omforge.model.source import read_source
from omforge.wire_fields import field_header
from tests.support.capped import run_capped
from tests.support.models import convert_checked, operators, parse_model, save

PLAIN = "g (float[N,2] x, float[N,2] k) => (float[N,2] y) { y = Add (x, k) }"
LONG_RESIZE = (
    """g (float[1,1,4,4] x) => (y) <int64[4] s = {1, 1, 4, 2000000000}> { y = Resize (x, "", "", s) }"""
)
LONG_POOL = "g (float[1,1,4,2000000000] x) => (y, i) { y, i = MaxPool <kernel_shape = [2, 2]> (x) }"
WIDE_POOL = """g (float[1,2000000000,4,4] x) => (y) {
    y = AveragePool <kernel_shape = [2, 2], dilations = [2, 2]> (x) }"""


def nested_functions(levels, calls):
    def function(level):
        callee = f"local.F{level - 1}" if level else "Sin"
        body = " ".join(f"t{index + 1} = {callee} (t{index})" for index in range(calls))
        return (
            f'<domain: "local", opset_import: ["": 17, "local": 1]> F{level} (t0) => (t{calls}) {{ {body} }}'
        )

    graph = f"g (float[2] x) => (float[2] y) {{ y = local.F{levels - 1} (x) }}"
    return parse_model(graph + "\n".join(map(function, range(levels))), domains={"local": 1})


def nested_branches(levels):
    model = parse_model("g (float[2] x, bool c) => (float[2] y) { y = Neg (x) }")
    graph = model.graph
    for level in range(levels):
        del graph.node[:]
        node = graph.node.add(op_type="If", input=["c"], output=[graph.output[0].name])
        for name in ("else_branch", "then_branch"):
            graph = node.attribute.add(name=name, type=onnx.AttributeProto.GRAPH).g
            graph.name = graph.output.add(name=f"{name}{level}").name
            graph.node.add(op_type="Neg", input=["x"], output=[graph.name])
    return model


def gears(count):
    return "--dynamic-batch-size=" + ",".join(map(str, range(1, count + 1)))


def sparse_weights():
    model = parse_model(PLAIN)
    for index in range(64):
        values = helper.make_tensor(f"s{index}", onnx.TensorProto.DOUBLE, [1], [1])
        places = helper.make_tensor("", onnx.TensorProto.INT64, [1], [0])
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [1 << 26]))
    return model


def declared_weight(*shape):
    model = parse_model(PLAIN)
    model.graph.initializer.add(name="w", data_type=1, dims=shape)
    return model


def capped(path, *flags):
    return run_capped("check", path, "--soc-version=Ascend310P3", *flags)


@pytest.mark.parametrize(
    ("build", "flags", "cause"),
    [
        (lambda: nested_functions(10, 10), [], "more than 1,000,000 nodes"),
        (lambda: nested_functions(3000, 1), [], "nested more than 32 deep"),
        (lambda: nested_branches(33), [], "nested more than 32 deep"),
        (lambda: nested_branches(200), [], "nested more than 32 deep"),
        (lambda: declared_weight(*[1] * 33), [], "'w' has the shape"),
        (lambda: parse_model(LONG_RESIZE), [], "A Resize needs a table"),
        (lambda: parse_model(LONG_POOL), [], "A MaxPool needs a table"),
        (lambda: parse_model(WIDE_POOL, 19), [], "An AveragePool needs a table"),
        (sparse_weights, [], "sparse tensors have more than"),
        (lambda: declared_weight(1 << 18, 1 << 18), [], "'w'"),
        (lambda: declared_weight(0, 1 << 62), [], "'w' has the shape"),
        (
            lambda: parse_model(PLAIN),
            ["--input-shape=x:1,2;k:1000000000,2", "--input-values=k:0"],
            "fixed input",
        ),
        (lambda: parse_model(PLAIN.replace("N", str(1 << 40))), [], "is too large"),
        (lambda: parse_model(PLAIN.replace("N", "1," * 99 + "1")), [], "the limit is 32"),
        (lambda: parse_model(PLAIN), [gears(9998)], "9998 gears"),
        (lambda: parse_model(PLAIN), [gears(101)], "takes at most 100"),
        (lambda: parse_model(PLAIN), [gears(257), "--soc-version=Ascend950PR_9599"], "takes at most 256"),
    ],
)
def test_past_a_limit(tmp_path, build, flags, cause):
    done = capped(save(build(), tmp_path), *flags)
    assert done.returncode in (1, 2)
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


VAST = 2_000_000_000
FUSING = ["--soc-version=Ascend910B3", "--plugin-custom-ops=All"]
SIZED_BY_DECLARATION = [
    (
        f"(float[{VAST}] x, float[{VAST}] s) => (y) "
        "{ y = QuantizeLinear <axis = 0, output_dtype = 3> (x, s) }",
        [],
    ),
    (
        f"(float[1,{VAST},2] x, float[2] s) => (y) "
        f"{{ y = GroupNormalization <num_groups = {VAST}> (x, s, s) }}",
        [],
    ),
    (
        f"(float[T,1,2] x, float[1,9,2] w, float[1,1,{VAST}] r) => (y) {{ y = RNN (x, w, r) }}",
        ["--input-shape=x:1~9,1,2"],
    ),
    (
        f"""(float[1,{VAST}] x) => (y) <float e = {{0.00001}}, float two = {{2}}, int64[1] k = {{-1}}> {{
            m = ReduceMean (x, k)  d = Sub (x, m)  p = Pow (d, two)  v = ReduceMean (p, k)
            a = Add (v, e)  q = Sqrt (a)  y = Div (d, q) }}""",
        FUSING,
    ),
    (
        f"""(float[1,{VAST},1,2] x) => (y)
            <int64[3] s = {{0,2,-1}}, int64[4] t = {{1,{VAST},1,2}}, float[2] o = {{1,1}}> {{
            r = Reshape (x, s)  n = InstanceNormalization (r, o, o)  u = Reshape (n, t)
            k = Sigmoid (u)  y = Mul (u, k) }}""",
        FUSING,
    ),
]


@pytest.mark.parametrize(("graph", "flags"), SIZED_BY_DECLARATION, ids=range(5))
def test_a_constant_sized_by_a_declared_dimension(tmp_path, graph, flags):
    assert "needs a table" in capped(save(parse_model(f"g {graph}", 21), tmp_path), *flags).stderr


def test_too_many_nodes(tmp_path):
    nodes = field_header(1, 0) * (limits.MAX_NODES + 1)
    (tmp_path / "m.onnx").write_bytes(field_header(7, len(nodes)) + nodes)
    assert "more than 1,000,000 nodes" in capped(tmp_path / "m.onnx").stderr


def test_too_many_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "MAX_FIELDS", 1000)
    (tmp_path / "m.onnx").write_bytes(field_header(14, 0) * 2000)
    with pytest.raises(OmforgeError, match="more than 1,000 nodes, tensors"):
        read_source(tmp_path / "m.onnx")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a sparse file")
def test_a_vast_text_is_not_read(tmp_path):
    with (tmp_path / "m.onnx").open("wb") as file:
        file.truncate(file.write(field_header(6, 3 << 30)) + (3 << 30))
    assert "more than 2 GB" in capped(tmp_path / "m.onnx").stderr


def test_a_vast_constant_is_not_folded(tmp_path):
    model = parse_model(
        """g (float[1] x) => (float[1] y) <int64[2] s = {200000, 200000}> {
            c = ConstantOfShape (s)  e = Exp (c)  r = ReduceSum <keepdims = 0> (e)  y = Add (x, r) }"""
    )
    done = capped(save(model, tmp_path), "--no-verify")
    assert "4 in the source, 4 prepared" in done.stdout


def test_subgraphs_nested_up_to_the_limit_are_read(tmp_path):
    assert (
        "65 in the source" in capped(save(nested_branches(limits.MAX_DEPTH), tmp_path), "--no-verify").stdout
    )


def test_functions_nested_up_to_the_limit_are_written_out():
    assert operators(convert_checked(nested_functions(limits.MAX_DEPTH, 1))[1]) == ["Sin"]
