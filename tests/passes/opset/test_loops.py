import numpy as np
import pytest

from tests.support.models import convert, convert_checked, operators, parse_model, run
from tests.support.opsets import ints, opset_of

TRUE = "go = Constant<value = bool {1}>()"
STEP = "f = Cast<to = 1>(i) scaled = Mul(s, x) next = Add(scaled, f) item = Neg(next)"
PASS_ON = "again = Identity(c)"


def loop(start, inputs, condition=PASS_ON, step=STEP, opset=21):
    return parse_model(
        f"""g (float[2] x, int64 count) => (float[2] y, float[?,2] all) {{
            {start}
            y, all = Loop<body = b (int64 i, bool c, float[2] s)
                    => (bool again, float[2] next, float[2] item) {{
                {step} {condition}
            }}>({inputs}, x)
        }}""",
        opset,
    )


@pytest.mark.parametrize(
    ("start", "inputs", "condition"),
    [
        pytest.param(ints(n=3), 'n, ""', PASS_ON, id="count-alone"),
        pytest.param(ints(n=3) + TRUE, "n, go", PASS_ON, id="condition-passed-on"),
        pytest.param(ints(n=3) + TRUE, "n, go", "again = Cast<to = 9>(go)", id="pytorch"),
        pytest.param(ints(n=2**63 - 1, two=2) + TRUE, "n, go", "again = Less(i, two)", id="while"),
        pytest.param(ints(two=2) + TRUE, '"", go', "again = Less(i, two)", id="no-count"),
    ],
)
def test_a_loop_of_fixed_count_is_unrolled(start, inputs, condition):
    _, converted = convert_checked(loop(start, inputs, condition))
    assert "Loop" not in operators(converted)
    assert operators(converted).count("Mul") == 3


@pytest.mark.parametrize(
    ("start", "inputs", "condition"),
    [
        pytest.param(TRUE, "count, go", PASS_ON, id="count-is-an-input"),
        pytest.param(ints(n=3) + TRUE, "n, go", "again = Less(i, count)", id="ends-on-data"),
        pytest.param(ints(n=3, one=1), 'n, ""', "again = Less(i, one)", id="runtimes-disagree"),
        pytest.param(ints(n=1025) + TRUE, "n, go", PASS_ON, id="too-long"),
    ],
)
def test_any_other_loop_stays_and_its_body_is_converted(start, inputs, condition):
    model = loop(start, inputs, condition, "t = Gelu(s) next = Sin(t) item = Neg(next)")
    _, converted = convert_checked(model, feeds={"count": np.array(2)})
    assert "Loop" in operators(converted)
    assert opset_of(converted) == 18


@pytest.mark.parametrize("seed", ["", "<seed = 1.0>"])
def test_each_turn_draws_its_own_random_numbers(seed):
    model = loop(ints(n=3), 'n, ""', step=f"item = RandomUniformLike{seed}(x) next = Add(s, item)")
    _, converted = convert(model)
    _, drawn = run(converted, {"x": np.zeros(2, np.float32), "count": np.array(0)})
    assert operators(converted).count("RandomUniformLike") == 3
    assert len(set(drawn.ravel())) == 6


@pytest.mark.parametrize(("count", "loops_left"), [(2, 0), (1000, 1)])
def test_nested_loops_are_judged_by_their_whole_size(count, loops_left):
    inner = "b2 (int64 j, bool d, float[2] t) => (bool on, float[2] u) { on = Identity(d) u = Sin(t) }"
    step = f"next = Loop<body = {inner}>(n, go, s) item = Neg(next)"
    _, converted = convert(loop(ints(n=count) + TRUE, "n, go", step=step))
    assert operators(converted).count("Loop") == loops_left
    assert operators(converted).count("Sin") == 4 * (1 - loops_left)


@pytest.mark.parametrize(
    ("shapes", "attributes", "lengths", "opset"),
    [
        (("2", "3,2", "3,2"), "", "", 9),
        (("2", "2,3", "3,2"), "scan_input_axes = [-1], scan_input_directions = [1],", "", 16),
        (("2", "3,2", "2,3"), "scan_output_axes = [1], scan_output_directions = [1],", "", 21),
        (("4,2", "4,3,2", "4,3,2"), "directions = [1],", '"", ', 8),
    ],
)
def test_a_scan_is_unrolled(shapes, attributes, lengths, opset):
    state, source, collected = shapes
    model = parse_model(
        f"""g (float[{state}] s0, float[{source}] x) => (float[{state}] y, float[{collected}] all) {{
            y, all = Scan<{attributes} num_scan_inputs = 1,
                body = b (float[2] s, float[2] e) => (float[2] next, float[2] item) {{
                    next = Sub(e, s) item = Mul(next, e)
                }}>({lengths}s0, x)
        }}""",
        opset,
    )
    _, converted = convert_checked(model)
    assert "Scan" not in operators(converted)
