"""Rules that are wrong on purpose: each must be caught, named and left out."""

import numpy as np
import onnx_ir as ir
import pytest

from tests.support.exported import verified_from, write_text_model

CONV = """g (float[1,4,8,8] x, float[4,4,3,3] W) => (float[1,4,8,8] y) {
    t = Conv<pads=[1,1,1,1]>(x, W) y = Relu(t) }"""
SQUARE = "g (float[4,4,4] x) => (float[4,4,4] y) {{ {} y = Sin(t) }}"
# The output is 1 or -1 whatever the layers before it do, so long as they keep the sign.
SATURATED = "g (float[N,64] x) => (float[N,64] y) { t = Tanh(x) u = Sinh(t) y = Sign(u) }"
# Sin(u * 1e7) turns a rounding error in u into whole units.
CHAOTIC = """g (float[256] x) => (float[256] y) <float big = {10000000}> {
    t = Tanh(x) u = Sigmoid(t) m = Mul(u, big) s = Sin(m) late = Erf(s) y = Atan(late) }"""
EMBEDDING = """g (int64[2,16] ids, int64[2,16] mask, float[300,4] Table) => (float[2,16,4] y)
    <int64[1] last = {2}> {
    t = Gather(Table, ids) f = Cast<to=1>(mask) m = Unsqueeze(f, last) y = Mul(t, m) }"""
NOISY = """g (float[64] x) => (float[64] y) {
    r = RandomNormalLike(x) t = RandomNormalLike(x) d = Sub(r, t) y = Add(x, d) }"""
BRANCHING = """g (float[4] x, bool flag) => (float[4] y) { y = If(flag) <
    then_branch = a () => (float[4] s) { s = Sin(x) }, else_branch = b () => (float[4] t) { t = Cos(x) }> }"""


def becomes(operator):
    return lambda node, editor: editor.add(operator, *node.inputs)


def with_attributes(**attributes):
    return lambda node, editor: editor.rebuild(node, **attributes)


def times(factor):
    def rewrite(node, editor):
        return editor.add("Mul", editor.rebuild(node)[0], editor.constant(factor, ir.DataType.FLOAT))

    return rewrite


def bypassed(node, editor):
    return node.inputs[0]


def weight_transposed(node, editor):
    x, weight = node.inputs
    return editor.rebuild(node, [x, editor.derived(lambda w: w.swapaxes(0, 1), [weight], (4, 4, 3, 3))])


def narrowed(to, slot):
    def rewrite(node, editor):
        inputs, dtype = list(node.inputs), editor.facts(node.inputs[slot]).dtype
        inputs[slot] = editor.add("Cast", editor.add("Cast", inputs[slot], to=to.value), to=dtype.value)
        return editor.rebuild(node, inputs)

    return rewrite


def widened(node, editor):
    return editor.add("Cast", editor.rebuild(node)[0], to=ir.DataType.DOUBLE.value)


def reshaped(*target):
    return lambda node, editor: editor.add("Reshape", editor.rebuild(node)[0], editor.constant(list(target)))


def respelled_sigmoid(node, editor):
    half = editor.constant(0.5, ir.DataType.FLOAT)
    return editor.add(
        "Add", editor.add("Mul", editor.add("Tanh", editor.add("Mul", node.inputs[0], half)), half), half
    )


def codes(verified):
    return [problem.code for problem in verified.problems]


def assert_dropped(verified, *rules):
    assert verified.verification.status == "passed", verified.verification.reason
    (warning,) = (problem for problem in verified.problems if problem.code == "verify.rule-dropped")
    assert warning.remedy.changes["disabled_rules"] == list(rules)
    assert not set(rules).intersection(verified.prepared.record.counts())
    return warning


@pytest.mark.parametrize(
    ("text", "tensor", "rewrite", "options"),
    [
        pytest.param(CONV, "t", weight_transposed, {}, id="weight-layout"),
        pytest.param(CONV, "t", with_attributes(pads=[2, 1, 0, 1]), {}, id="uneven-pads"),
        pytest.param(CONV, "y", bypassed, {}, id="activation-dropped"),
        pytest.param(CONV, "t", times(1.001), {}, id="a-tenth-of-a-percent"),
        pytest.param(CONV, "t", times(np.nan), {}, id="nan"),
        pytest.param(CONV, "t", narrowed(ir.DataType.FLOAT16, 0), {}, id="through-float16"),
        pytest.param(CONV, "y", reshaped(4, 1, 8, 8), {}, id="output-shape"),
        pytest.param(CONV, "y", widened, {}, id="output-type"),
        pytest.param(CONV, "y", becomes("Frobnicate"), {}, id="cannot-be-loaded"),
        pytest.param(
            SQUARE.format("t = Transpose<perm=[1,2,0]>(x)"),
            "t",
            with_attributes(perm=[2, 0, 1]),
            {},
            id="permutation",
        ),
        pytest.param(SQUARE.format("t = Softmax<axis=1>(x)"), "t", with_attributes(axis=2), {}, id="axis"),
        pytest.param(
            "g (float[8,8] x) => (int64[8,1] y) { t = Round(x) y = ArgMax<axis=1>(t) }",
            "y",
            with_attributes(select_last_index=1),
            {},
            id="integer-output",
        ),
        pytest.param(SATURATED, "t", times(2.0), {}, id="hidden-by-saturation"),
        pytest.param(
            SATURATED, "t", times([1.0] * 63 + [2.0]), {"input_shape": "x:8192,64"}, id="sampled-column"
        ),
        pytest.param(
            SATURATED,
            "t",
            reshaped(1, -1),
            {"input_shape": "x:-1,64", "dynamic_batch_size": "1,4"},
            id="one-gear",
        ),
        pytest.param(SATURATED, "t", reshaped(2, 64), {"input_shape": "x:2~9,64"}, id="upper-end"),
        pytest.param(EMBEDDING, "t", narrowed(ir.DataType.INT8, 1), {}, id="index-overflow"),
        pytest.param(EMBEDDING, "y", bypassed, {}, id="mask-ignored"),
        pytest.param(
            NOISY, "t", lambda node, editor: editor.graph[0].outputs[0], {}, id="random-twins-merged"
        ),
        pytest.param(NOISY, "t", with_attributes(scale=2.0), {}, id="noise-scale"),
        pytest.param(BRANCHING, "t", becomes("Sin"), {}, id="else-branch"),
        pytest.param(CHAOTIC, "t", times(1.00005), {}, id="small-fault-before-chaos"),
    ],
)
def test_a_wrong_rule_is_named_and_left_out(tmp_path, plant, text, tensor, rewrite, options):
    plant(tensor, rewrite)
    assert_dropped(verified_from(write_text_model(tmp_path, text), **options), "planted")


def test_the_warning_points_at_the_first_wrong_tensor(tmp_path, plant):
    plant("t", times(2.0))
    warning = assert_dropped(verified_from(write_text_model(tmp_path, CONV)), "planted")
    assert warning.nodes == ("make_t",)
    assert "Tensor 't' differs" in warning.cause


def test_a_right_rule_is_not_blamed_for_a_sensitive_model(tmp_path, plant):
    plant("u", respelled_sigmoid, "right")
    verified = verified_from(write_text_model(tmp_path, CHAOTIC))
    assert verified.verification.status == "passed"
    assert codes(verified) == ["verify.sensitive-model"]


@pytest.mark.parametrize(("factor", "dropped"), [(1.0000001, False), (1.01, True)])
def test_one_sensitive_step_is_held_to_its_own_sensitivity(tmp_path, plant, factor, dropped):
    text = "g (float[256] x) => (float[256] y) <float c = {3000}> { m = Mul(x, c) y = Sin(m) }"

    def in_one_step(node, editor):
        x, _ = node.inputs[0].producer().inputs
        return editor.add("Sin", editor.add("Div", x, editor.constant(factor / 3000, ir.DataType.FLOAT)))

    plant("y", in_one_step)
    verified = verified_from(write_text_model(tmp_path, text, opset=22))
    assert codes(verified) == ["verify.rule-dropped" if dropped else "verify.sensitive-model"]


@pytest.mark.parametrize(("factor", "dropped"), [(1.00001, False), (1.01, True)])
def test_a_threshold_after_an_unwatched_tensor_is_judged_apart(tmp_path, plant, monkeypatch, factor, dropped):
    monkeypatch.setattr("omforge.accuracy.pair._LARGEST_WHOLE", 64)
    monkeypatch.setattr("omforge.accuracy.pair._MOST_SAMPLED", 1)
    text = """g (float[65536] x) => (float[65536] y) <float c = {300}> {
        a = Tanh(x) u = Sigmoid(a) m = Mul(u, c) f = Floor(m) y = Sub(m, f) }"""
    plant("u", times(factor))
    verified = verified_from(write_text_model(tmp_path, text))
    assert codes(verified) == ["verify.rule-dropped" if dropped else "verify.sensitive-model"]


@pytest.mark.parametrize(("factor", "said"), [(1.0000002, "floats within"), (1.001, "without the rule")])
def test_tiny_probabilities_are_held_to_their_scores(tmp_path, plant, factor, said):
    text = """g (float[65536] x) => (float[65536] y) <float far = {14}> {
        t = Tanh(x) s = Sub(t, far) y = Sigmoid(s) }"""
    plant("s", times(factor))
    verified = verified_from(write_text_model(tmp_path, text))
    assert said in " ".join(
        [*(problem.summary for problem in verified.problems), verified.verification.reason]
    )
    assert codes(verified) == ["verify.rule-dropped"] * (factor == 1.001)


def test_sensitivity_does_not_excuse_a_fault_after_it(tmp_path, plant):
    plant("u", respelled_sigmoid, "right")
    plant("late", times(1.001))
    assert_dropped(verified_from(write_text_model(tmp_path, CHAOTIC)), "planted")


def test_two_wrong_rules_are_told_from_a_right_one(tmp_path, plant):
    plant("t", times(2.0), "first")
    plant("u", respelled_sigmoid, "right")
    plant("late", becomes("Frobnicate"), "second")
    assert_dropped(verified_from(write_text_model(tmp_path, CHAOTIC)), "first", "second")


@pytest.mark.parametrize(
    ("rewrite", "words"), [(times(2.0), "differs"), (becomes("Frobnicate"), "the prepared model does not")]
)
def test_a_fault_that_no_switch_cures_fails(tmp_path, plant, rewrite, words):
    plant("t", rewrite, switchable=False)
    verified = verified_from(write_text_model(tmp_path, CONV))
    assert verified.verification.status == "failed"
    assert words in verified.verification.reason
    assert [(problem.code, problem.severity) for problem in verified.problems] == [("verify.failed", "error")]


def test_a_lossy_rule_is_measured_and_not_blamed(tmp_path, plant):
    plant("y", times(1.5), "lossy", lossy=True)
    text = "g (float[64] x) => (float[64] y) { y = Sign(x) }"
    verified = verified_from(write_text_model(tmp_path, text), enabled_rules="lossy")
    assert verified.verification.status == "passed"
    assert "lossy" in verified.prepared.record.counts()
    assert [problem.summary for problem in verified.problems] == [
        "With the rule 'lossy', output 'y' moved by up to 0.5."
    ]


def test_a_lossy_rule_hides_no_fault(tmp_path, plant):
    plant("t", times(1.5), "lossy", lossy=True)
    plant("y", times(1.001))
    verified = verified_from(write_text_model(tmp_path, CONV), enabled_rules="lossy")
    assert_dropped(verified, "planted")
    assert "lossy" in verified.prepared.record.counts()


def test_a_lossy_rule_must_still_give_a_model_that_runs(tmp_path, plant):
    plant("t", becomes("Frobnicate"), "lossy", lossy=True)
    assert_dropped(verified_from(write_text_model(tmp_path, CONV), enabled_rules="lossy"), "lossy")
