"""The types for a trial set: worked out from the last set's, and the same as the plan's own."""

import random

import numpy as np
import onnx_ir as ir
import pytest

from omforge.model.graphs import name_of, walk
from omforge.plan.layouts import dtypes_by_name
from omforge.plan.numerics import NodeTypes
from omforge.views.plan import Engine
from tests.support import architectures
from tests.support.plans import planner_of, text_model

HALF, SINGLE = ir.DataType.FLOAT16, ir.DataType.FLOAT
VIEWS_AND_CASTS = """g (float[4,16] x) => (float[] y, float16[] h) {
    a = Relu(x)  v = Identity(a)  u = Reshape(v, shape)  h = Cast<to=10>(u)  f = Cast<to=1>(u)
    m = MatMul(f, w)  b = Add(m, bias)  e = Exp(b)  s = Abs(e)  y = Add(s, v) }"""
LOOP = """g (float[4] x) => (float[] y) {
    r = Relu(x)
    y = Loop(count, , r) <body = turn (int64 i, bool go, float[4] held) => (bool on, float[4] next) {
        [on] on = Identity(go)  [first] a = MatMul(held, w)  [view] v = Identity(held)
        [cast] c = Cast<to=10>(v)  [back] b = Cast<to=1>(c)  [sum] s = Add(a, b)
        [next] next = Mul(s, r) }> }"""
MODELS = {
    "views": lambda: text_model(VIEWS_AND_CASTS, shape=np.array([4, 16]), w=(16, 16), bias=(16,)),
    "loop": lambda: text_model(LOOP, count=np.array(3), w=(4, 4)),
    "bert": lambda: architectures.bert_layers(2, 64, 1, 16),
    "resnet": lambda: architectures.resnet(18, 1),
}


def test_a_kept_node_reads_and_writes_float32():
    graph = "g (float[8] x) => (float[] y) { r = Relu(x)  p = Pow(r, three)  y = Identity(p) }"
    planner = planner_of(text_model(graph, three=np.float32(3)))
    plain, trial = planner.numerics(), planner.numerics({"p"})
    for numerics, dtype in ((plain, HALF), (trial, SINGLE)):
        assert numerics.of("p") == NodeTypes(dtype, (dtype, dtype), (dtype,))
        assert numerics.of("y") == NodeTypes(writes=(dtype,))
    assert (trial.fed, trial.returned) == ({"x": SINGLE}, {"y": SINGLE})
    assert planner.engines_in_float32() == {"r": Engine.AICORE, "p": Engine.AICORE, "y": Engine.FREE}


@pytest.mark.parametrize("mode", ["force_fp16", "allow_mix_precision"])
@pytest.mark.parametrize("chip", ["Ascend310P3", "Ascend910B3"])
@pytest.mark.parametrize("name", MODELS)
def test_each_trial_of_a_series_has_the_types_of_a_new_plan_with_those_nodes_pinned(name, chip, mode):
    model, chance = MODELS[name](), random.Random(0)
    names, planner = [*map(name_of, walk(model.graph))], planner_of(model, chip, precision_mode=mode)
    keep, seen = set(), []
    for _ in range(12):
        keep ^= set(chance.sample(names, chance.choice((1, 2, len(names) // 2))))
        afresh = planner_of(model, chip, precision_mode=mode, fp32_nodes=sorted(keep))
        seen.append(numerics := planner.numerics(keep))
        assert numerics == afresh.numerics()
        case = afresh.plan().largest
        assert planner.time_us(keep=keep) == case.time.point
        for verdict in case.verdicts:
            if verdict.kernel is not None or verdict.op in ("Identity", "Reshape"):
                alone = "becomes part of" not in verdict.reason
                assert not alone or numerics.of(verdict.node).writes[0] == dtypes_by_name()[verdict.dtype]
    assert any(numerics != seen[0] for numerics in seen)
