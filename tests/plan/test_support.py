import numpy as np
import pytest

from omforge.diagnostics import Severity
from omforge.settings.checks import check_settings
from omforge.settings.options import Settings
from omforge.views.plan import Confidence, Engine, SupportClass
from tests.support.plans import case_of, ops, text_model, verdicts

INT_MOD = "(int64[8] a, int64[8] b) => (int64[8] y) { y = Mod(a, b) }"
INT_ADD = "(int64[8] a, int64[8] b) => (int64[8] y) { y = Add(a, b) }"
IMAGE = "(float[1,16,8,8] x) => (float[] y)"
CUSTOM = "g (float[1,16,8,8] x) => (float[1,16,8,8] y) { y = mine.Blur(x) }"


@pytest.mark.parametrize(
    ("chip", "graph", "op", "engine", "confidence"),
    [
        ("310B4", INT_MOD, "Mod", Engine.AICPU, Confidence.OBSERVED),
        ("310P3", INT_ADD, "Add", Engine.AICPU, Confidence.OLD_TABLE),
        ("910B1", INT_ADD, "Add", Engine.AICORE, Confidence.OBSERVED),
        ("910B1", f"{IMAGE} {{ y = Abs(x) }}", "Abs", Engine.AICORE, Confidence.VENDOR_TABLE),
        ("035", f"{IMAGE} {{ y = Abs(x) }}", "Abs", Engine.UNKNOWN, Confidence.UNKNOWN),
        ("310P3", f"{IMAGE} {{ y = Transpose(x) }}", "Transpose", Engine.REJECTED, Confidence.VENDOR_TABLE),
        (
            "310P3",
            f"{IMAGE} {{ y = Bernoulli(x) }}",
            "StatelessBernoulliV2",
            Engine.UNKNOWN,
            Confidence.UNKNOWN,
        ),
        ("310P3", f"{IMAGE} {{ y = Identity(x) }}", "Identity", Engine.FREE, Confidence.OBSERVED),
        ("310P3", f"{IMAGE} {{ y = Flatten(x) }}", "Flatten", Engine.AICORE, Confidence.OLD_TABLE),
        ("950PR_9599", f"{IMAGE} {{ y = Flatten(x) }}", "Reshape", Engine.FREE, Confidence.OBSERVED),
        (
            "310",
            "(float[8] x) => (int64[8] y) { y = Cast<to=7>(x) }",
            "Cast",
            Engine.AICPU,
            Confidence.OLD_TABLE,
        ),
        (
            "310P3",
            "(float[1,16,64,64] x) => (float[] y) { y = AveragePool<kernel_shape=[32,32]>(x) }",
            "AvgPoolV2",
            Engine.AICPU,
            Confidence.INFERRED,
        ),
        (
            "310P3",
            "(float[8] x, float s) => (int8[8] y) { y = QuantizeLinear(x, s) }",
            "QuantizeLinear",
            Engine.REJECTED,
            Confidence.VENDOR_TABLE,
        ),
    ],
)
def test_verdicts(chip, graph, op, engine, confidence):
    verdict = verdicts(case_of(text_model(f"g {graph}"), f"Ascend{chip}"))["y"]
    assert (verdict.op, verdict.engine, verdict.confidence) == (op, engine, confidence)
    assert verdict.reason.endswith(".")


def test_no_standard_operator_passes_above_opset_18():
    case = case_of(text_model(f"g {IMAGE} {{ y = Relu(x) }}", opset=19))
    assert verdicts(case)["y"].engine is Engine.REJECTED
    assert (case.kernels[0].engine, case.kernels[0].time) == (Engine.UNKNOWN, None)
    assert case.totals.untimed_kernels == 1


@pytest.mark.parametrize(
    ("node", "support"),
    [
        ("Relu(x)", SupportClass.ELEMENTWISE),
        ("Transpose<perm=[0,2,3,1]>(x)", SupportClass.PLAIN),
        ("MaxPool<kernel_shape=[2,2]>(x)", SupportClass.BLOCKED),
        ("Concat<axis=1>(x, x)", SupportClass.AS_INPUT),
        ("MatMul(x, x)", SupportClass.FIXED),
    ],
)
def test_classes_of_support(node, support):
    assert verdicts(case_of(text_model(f"g {IMAGE} {{ y = {node} }}")))["y"].support is support


def test_constant_parameters_choose_the_kernel():
    body = "=> (float[] y) { y = ReduceSum(x, axes) }"
    fixed = text_model(f"g (float[4,8] x) {body}", axes=np.array([1]))
    assert verdicts(case_of(fixed))["y"].op == "ReduceSumD"
    assert verdicts(case_of(text_model(f"g (float[4,8] x, int64[1] axes) {body}")))["y"].op == "ReduceSum"


def test_an_unknown_operator_stays_unknown():
    verdict = verdicts(case_of(text_model(CUSTOM, domains={"mine": 1})))["y"]
    assert (verdict.engine, verdict.confidence) == (Engine.UNKNOWN, Confidence.UNKNOWN)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"op": "MyBlur", "class": "5D", "dtypes": "fp16"}, "Cast TransData MyBlur TransData Cast"),
        ({"class": "element-wise", "dtypes": "Float32"}, "Blur"),
        ({"formats": "NHWC>NHWC", "dtypes": "float32"}, "Transpose Blur Transpose"),
        ({"engine": "AI CPU"}, "Blur"),
    ],
)
def test_a_project_describes_its_own_operator(entry, expected):
    case = case_of(text_model(CUSTOM, domains={"mine": 1}), operator_registry={"Blur": entry})
    assert ops(case) == expected.split()
    verdict = verdicts(case)["y"]
    assert verdict.engine is (Engine.AICPU if "engine" in entry else Engine.AICORE)
    assert verdict.confidence is Confidence.PROJECT


def test_a_project_overrides_the_table():
    case = case_of(text_model(f"g {INT_MOD}"), operator_registry={"Mod": {"dtypes": "int32, int64"}})
    assert verdicts(case)["y"].engine is Engine.AICORE


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"colour": "red"}, "no key 'colour'"),
        ({"dtypes": "float17"}, "no type 'float17'"),
        ({"class": "fixed"}, "needs formats"),
        ({"formats": "NC1HWC0"}, "inputs>output"),
    ],
)
def test_a_wrong_entry_is_an_error_of_the_settings(entry, said):
    settings = Settings(soc_version="Ascend310P3", operator_registry={"Blur": entry})
    (problem,) = check_settings(settings, None)
    assert (problem.severity, problem.option) == (Severity.ERROR, "operator_registry")
    assert said in problem.fix
    assert not check_settings(settings.updated(problem.remedy.changes), None)


@pytest.mark.parametrize(
    ("node", "op", "engine"),
    [
        ("Concat<axis=2>(x, x)", "Concat", Engine.AICORE),
        ("ReduceL2<axes=[1]>(x)", "LpNormV2", Engine.AICORE),
        ("GatherND(x, at)", "GatherNd", Engine.AICORE),
        ("LRN<size=3>(x)", "LRN", Engine.UNKNOWN),
    ],
)
def test_gaps_in_the_950s_tables_bring_no_casts(node, op, engine):
    model = text_model(f"g {IMAGE} {{ n = {node}  y = Relu(n) }}", at=np.array([[0, 1]]))
    case = case_of(model, "Ascend950PR_9599")
    assert (ops(case), verdicts(case)["n"].engine) == (["Cast", op, "Relu", "Cast"], engine)


def test_an_if_gives_the_type_of_its_branches():
    graph = """g (float16[8] x, bool c) => (float16[8] y) { y = If(c) <
        then_branch = a () => (float16[8] p) { p = Relu(x) },
        else_branch = b () => (float16[8] q) { q = Abs(x) }> }"""
    assert ops(case_of(text_model(graph))) == ["Relu", "Abs"]
