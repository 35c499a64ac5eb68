import numpy as np
import pytest

from omforge import api
from omforge.diagnostics import ExitStatus, errors_in
from omforge.settings.options import Settings
from tests.support.atc import build_bundle
from tests.support.models import convert, parse_model, save
from tests.support.parsed import ints

BARE = "g (float[2,3] x) => (float[3,2] y) { [turn] y = Transpose(x) }"
CUSTOM = "g (float[2] x) => (float[2] y) { [one] a = my.Op(x) [two] y = my.Op(a) }"


def only_problem(model, **options):
    (problem,) = [
        p for p in convert(model, **options)[0].problems if p.code.startswith(("legalize", "opset"))
    ]
    return problem


@pytest.mark.parametrize(
    ("graph", "opset", "code", "words"),
    [
        (
            (
                "(float[3] x, int64[2,1] i, float[2] u) => (float[3] y)"
                '{ [n] y = ScatterND<reduction="mul">(x, i, u) }'
            ),
            16,
            "refused-form",
            "named twice",
        ),
        (
            "(float[1,1,2,2,2,2] x) => (float[1,1,1,1,1,1] y) { [n] y = Conv<kernel_shape=[2,2,2,2]>(x, x) }",
            17,
            "refused-form",
            "three spatial axes",
        ),
        (
            (
                "(float[1,1,4,4] x, int64[4] s) => (float[?,?,?,?] y)"
                '{ [n] y = Resize<mode="cubic", exclude_outside=1>(x, "", "", s) }'
            ),
            18,
            "ignored-form",
            "exclude_outside",
        ),
        ("(string[2] x) => (string[?] y) { [n] y = StringNormalizer(x) }", 17, "no-plugin", "opset 17"),
        (
            "(float[2] x, int64 count) => (float[2] y)"
            "{ [n] y = Loop(count, , x) <body = b (int64 i, bool c, float[2] v)"
            "=> (bool d, float[2] w) { d = Identity(c) w = Sin(v) }> }",
            17,
            "no-plugin",
            "could not be rewritten",
        ),
    ],
)
def test_what_cannot_be_mended_is_an_error(graph, opset, code, words):
    problem = only_problem(parse_model(f"g {graph}", opset))
    assert (problem.severity, problem.code, problem.nodes) == ("error", f"legalize.{code}", ("n",))
    assert "expected" in problem.summary
    assert words in problem.cause


def test_every_node_is_listed_under_its_cause():
    body = " ".join(f"[n{i}] t{i + 1} = my.Op(t{i})" for i in range(30))
    model = parse_model(
        f"g (float[2] t0) => (float[2] y) {{ {body} [other] y = my.Else(t30) }}", domains={"my": 1}
    )
    assert [problem.nodes for problem in convert(model)[0].problems] == [
        tuple(f"n{i}" for i in range(30)),
        ("other",),
    ]


def test_a_custom_package_makes_an_unknown_operator_a_warning():
    model = parse_model(CUSTOM, domains={"my": 1})
    assert only_problem(model).severity == "error"
    warning = only_problem(model, custom_opp_path="/opt/vendors/mine")
    assert (warning.severity, warning.nodes) == ("warning", ("one", "two"))
    assert "my::1::Op" in warning.fix


@pytest.mark.parametrize(
    ("option", "entry"), [("keep_nodes", "turn"), ("disabled_rules", "spell-transpose-perm")]
)
def test_a_mend_that_the_settings_prevent_comes_with_a_remedy(option, entry):
    problem = only_problem(parse_model(BARE), **{option: (entry,)})
    assert (problem.severity, problem.option, problem.nodes) == ("error", option, ("turn",))
    assert convert(parse_model(BARE), **problem.remedy.changes)[0].problems == ()


@pytest.mark.parametrize(("option", "entry"), [("keep_nodes", "gelu"), ("disabled_rules", "expand-gelu")])
def test_so_does_an_expansion(option, entry):
    graph = "g (float[2] x) => (float[2] y) { [gelu] y = com.microsoft.Gelu(x) }"
    problem = only_problem(parse_model(graph, domains={"com.microsoft": 1}), **{option: (entry,)})
    assert (problem.nodes, problem.remedy.changes) == (("gelu",), {option: []})


def test_an_ignored_attribute_that_stays_is_an_error():
    model = parse_model("g (int32[2] x) => (int32[2] y) { y = Mod(x, k) }", k=np.int32(3))
    assert "wrongly" in only_problem(model, disabled_rules=("floor-remainder",)).summary


def test_an_opset_out_of_range_is_one_problem():
    model = parse_model("g (float[2] x) => (float[2] y) { a = Sin(x) y = Relu(a) }", 20)
    assert only_problem(model, disabled_rules=("convert-opset",)).code == "legalize.opset"


def test_what_the_opset_stage_reported_is_not_repeated():
    graph = "g (string[2] x, float[2] f) => (string[2] y, float[2] z) { y = StringConcat(x, x) z = Sin(f) }"
    assert only_problem(parse_model(graph, 20)).code == "opset.cannot-convert"


@pytest.mark.parametrize(
    ("graph", "shapes", "code"),
    [
        ("(seq(float[2]) x) => (float[2] y) { y = SequenceAt(x, i) }", {"x": (2,)}, "legalize.input-type"),
        ("() => (float[2] y) { y = RandomNormal<shape=[2]>() }", {}, "legalize.no-input"),
    ],
)
def test_inputs_that_atc_refuses(graph, shapes, code):
    assert only_problem(parse_model(f"g {graph}", i=np.int64(0)), input_shape=shapes).code == code


def test_a_name_that_no_command_can_carry():
    model = parse_model(BARE)
    model.graph.output[0].name = model.graph.node[0].output[0] = "y\0"
    assert only_problem(model).code == "legalize.port-name"


def test_an_expected_refusal_is_still_written(tmp_path):
    source = save(parse_model(CUSTOM, domains={"my": 1}), tmp_path)
    report = api.convert(source, tmp_path / "out", Settings(soc_version="Ascend310P3"), compile="never")
    assert report.exit_status == ExitStatus.ATC_WILL_REFUSE
    assert len(list((tmp_path / "out").glob("*.onnx"))) == 1


def test_a_mended_bundle_verifies_and_builds(tmp_path):
    model = parse_model(
        """g (float[1,4,16] x) => (int64[1,4,2] y, int64[1,4,7] where, float[7,4,1] z) {
            a = Conv(x, w) b = Relu(a) c = ConvTranspose(b, one)
            p, where = MaxPool<kernel_shape=[2], strides=[2]>(c)
            z = Transpose(p) v, i = TopK(p, two) d = Sub(i, three) y = Mod(d, two)
        }""",
        w=(4, 4, 3),
        one=(4, 4, 1),
        two=ints(2),
        three=ints(3),
    )
    folder = tmp_path / "out"
    report = api.convert(save(model, tmp_path), folder, Settings(soc_version="Ascend310P3"), compile="never")
    assert (report.exit_status, errors_in(report.problems)) == (ExitStatus.DONE, [])
    assert not [problem for problem in report.problems if problem.code.startswith("verify.rule")]
    assert build_bundle(folder).exists()
