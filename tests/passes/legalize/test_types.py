import numpy as np
import onnx
import pytest

from tests.support.models import assert_same_arrays, convert, operators, parse_model, run
from tests.support.parsed import attributes, convert_parsed, floats, ints, operand_types

SMALL = {"x": (0, 1000)}


def integers(body, outputs="int64[100] y", **weights):
    constants = {"k": np.int64(7), "zero": np.int64(0), "huge": np.int64(2**30), **weights}
    return parse_model(f"g (int64[100] x) => ({outputs}) {{ {body} }}", **constants)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        pytest.param(integers("a = Mul(x, x) y = Div(a, k)"), "Cast Mul Div Cast", id="one-region"),
        pytest.param(
            integers("a = Add(x, k) y = Less(a, x)", "bool[100] y"), "Cast Add Less", id="comparison"
        ),
        pytest.param(integers("a = Add(x, k) y = Cast<to=1>(a)", "float[100] y"), "Cast Add Cast", id="cast"),
        pytest.param(
            integers("a = Mod(x, k) y = Gather(t, a)", "float[100] y", t=(7,)), "Cast Mod Gather", id="index"
        ),
        pytest.param(
            integers(
                "a = Mod(x, k) b = Unsqueeze(a, one) y = GatherND(t, b)", "float[100] y", t=(7,), one=ints(1)
            ),
            "Cast Mod Cast Unsqueeze GatherND",
            id="port-fixed-at-int64",
        ),
        pytest.param(
            integers("a = Add(x, k) y = Mul(a, huge)"), "Cast Add Cast Mul", id="overflow-stays-wide"
        ),
        pytest.param(integers("a = Mul(x, huge) y = Mod(a, k)"), "Mul Mod", id="small-result-of-wide"),
        pytest.param(integers("y = Gather(t, x)", "float[100] y", t=(1001,)), "Gather", id="nothing-to-gain"),
        pytest.param(
            integers("a = Add(x, k) y = CumSum(a, zero)", "int64[100] y, int64[100] a"),
            "Cast Add Cast CumSum Cast",
            id="inner-output",
        ),
    ],
)
def test_int64_regions(model, expected):
    feeds = {"x": np.linspace(0, 1000, 100).astype(np.int64)}
    _, converted = convert_parsed(model, feeds, input_ranges=SMALL)
    assert operators(converted) == expected.split()
    assert converted.graph.input == model.graph.input
    assert converted.graph.output == model.graph.output


def test_a_mask_needs_no_declaration_and_no_more_nodes():
    model = parse_model(
        (
            "g (bool[2,100] m) => (float[2,100] y)"
            "{ a = Cast<to=7>(m) b = CumSum(a, one) c = Mul(a, b) y = Gather(t, c) }"
        ),
        one=np.int64(1),
        t=(101,),
    )
    prepared, converted = convert_parsed(model)
    assert operators(converted) == operators(model)
    assert operand_types(prepared, "Mul") == ["INT32"]


def test_an_undeclared_input_stays_wide_and_gets_a_note():
    model = integers("[add] a = Add(x, k) y = Gather(t, a)", "float[100] y", t=(20,))
    prepared, converted = convert_parsed(model)
    (note,) = prepared.problems
    assert operators(converted) == ["Add", "Gather"]
    assert (note.severity, note.option, note.nodes) == ("note", "input_ranges", ("add",))


def test_sizes_and_pinned_nodes_are_left():
    sizes = parse_model(
        "g (float[n,4] x) => (float[?,?] y) { s = Shape(x) t = Add(s, s) y = ConstantOfShape(t) }"
    )
    assert "Cast" not in operators(convert_parsed(sizes, input_shape="x:1~9,4")[1])
    _, converted = convert_parsed(integers("[add] y = Add(x, k)"), input_ranges=SMALL, keep_nodes=("add",))
    assert operators(converted) == ["Add"]


@pytest.mark.parametrize(
    ("body", "outputs", "casts"),
    [
        ("y = Add(i, other)", "int64[3] y", [7]),
        ("y = Mod(i, k)", "int64[3] y", [6, 7]),
        ("y = Gather(x, i)", "float[3] y", []),
        ("y = Neg(v)", "float[3] y, int64[3] i", [7]),
    ],
)
def test_topk_indices_never_meet_int64_uncast(body, outputs, casts):
    graph = f"g (float[9] x, int64[3] other) => ({outputs}) {{ v, i = TopK(x, k) {body} }}"
    _, converted = convert_parsed(parse_model(graph, k=ints(3)))
    assert [cast["to"] for cast in attributes(converted, "Cast")] == casts


def test_int32_inputs_and_outputs_when_asked():
    model = parse_model(
        "g (int64[4] ids, float[4,5] x) => (int64[4] y, int64[4] wide)"
        "{ e = Gather(t, ids) s = Add(e, x) y = ArgMax<axis=1, keepdims=0>(s) wide = Mul(y, huge) }",
        t=(3, 5),
        huge=np.int64(2**40),
    )
    prepared, converted = convert(model, enabled_rules=("int32-inputs-outputs",))
    onnx.checker.check_model(converted, full_check=True)
    ports = [
        (p.name, p.type.tensor_type.elem_type) for p in (*converted.graph.input, *converted.graph.output)
    ]
    assert ports == [("ids", 6), ("x", 1), ("y", 6), ("wide", 7)]
    assert operators(converted).count("Cast") == 1
    assert [p.code for p in prepared.problems] == ["legalize.stays-int64"]
    ids, x = ints(2, 0, 1, 2), np.eye(4, 5, dtype=np.float32)
    y, wide = run(model, {"ids": ids, "x": x})
    assert_same_arrays(run(converted, {"ids": ids.astype(np.int32), "x": x}), [y.astype(np.int32), wide])


def test_float64_only_when_asked():
    model = parse_model(
        "g (float[4] x, double[4] d) => (double[4] y, float[4] z)"
        "{ a = Cast<to=11>(x) b = Mul(a, d) y = Clip(b, low) c = Sqrt(y) z = Cast<to=1>(c) }",
        low=np.float64(0.1),
    )
    assert operand_types(convert_parsed(model)[0], "Mul") == ["DOUBLE"]
    prepared, converted = convert_parsed(model, enabled_rules=("float64-to-float32",))
    assert sorted(operators(converted)) == ["Cast", "Cast", "Clip", "Mul", "Sqrt"]
    assert operand_types(prepared, "Mul") == operand_types(prepared, "Sqrt") == ["FLOAT"]


@pytest.mark.parametrize("lowest", [np.finfo(np.float32).min, -np.inf, -1e9])
@pytest.mark.parametrize(("last", "clamped"), [("Softmax", True), ("Tanh", False)])
def test_masks_are_clamped_only_before_a_softmax(lowest, last, clamped):
    graph = (
        f"g (float[3] x, bool[3] m) => (float[3] y) {{ a = Where(m, zero, low) b = Add(a, x) y = {last}(b) }}"
    )
    model = parse_model(graph, zero=floats(0), low=floats(lowest))
    feeds = {"m": np.array([True, False, True])}
    _, converted = convert_parsed(model, feeds, enabled_rules=("clamp-mask-constants",))
    least = min(onnx.numpy_helper.to_array(tensor).min() for tensor in converted.graph.initializer)
    assert (least >= -65504) == clamped
