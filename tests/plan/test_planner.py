"""Cases, memory, progress, fragments, and models of every kind."""

import gc
import random

import numpy as np
import onnx_ir as ir
import pytest

from omforge.chips.socs import all_chips
from omforge.memory import collector_paused
from omforge.model.analysis.annotate import with_inferred_shapes
from omforge.model.graphs import UniqueNames, walk
from omforge.model.record import RewriteRecord
from omforge.plan.fragment import fragment_time
from omforge.plan.planner import Planner, make_plan
from omforge.plan.sizes import stated_facts
from omforge.settings.input_shapes import InputShapes, ShapeCase
from omforge.settings.options import Settings
from omforge.views.progress import Stage
from tests.support import architectures
from tests.support.conformance import node_cases
from tests.support.models import convert, parse_model
from tests.support.plans import case_of, ops, planner_of, text_model, verdicts
from tests.support.random_graphs import GraphMaker

CHIPS = list({chip.family: name for name, chip in all_chips().items()}.values())
STRIDED = """g (float[n,16,h,w] x) => (float[] y) {
    c = Conv<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x, k)  r = Relu(c)
    s = Shape<end=1>(r)  t = Concat<axis=0>(s, rest)  y = Reshape(r, t) }"""


def plan_of(model, **options):
    prepared, _ = convert(model, **options)
    return make_plan(prepared.model, prepared.settings, prepared.shapes, prepared.record)


def strided():
    return parse_model(STRIDED, k=(16, 16, 3, 3), rest=np.array([-1]))


def test_each_gear_is_planned_as_that_shape_alone_would_be():
    plan = plan_of(strided(), input_shape="x:1,16,-1,-1", dynamic_image_size="33,64;128,7")
    for case, size in zip(plan.cases, ("33,64", "128,7"), strict=True):
        alone = plan_of(strided(), input_shape=f"x:1,16,{size}").largest
        assert [k.outputs_shape for k in case.kernels] == [k.outputs_shape for k in alone.kernels]
        assert (case.time, case.totals.memory_bytes) == (alone.time, alone.totals.memory_bytes)
        assert (case.kernels[2].dynamic_input_index, alone.kernels[2].dynamic_input_index) == ("0,", "")
    assert plan.largest is plan.cases[0]


def test_sizes_with_no_short_formula_are_inferred():
    pools = "".join(
        f"p{n + 1} = MaxPool<kernel_shape=[2], strides=[1]>(q{n})\n"
        f"q{n + 1} = MaxPool<kernel_shape=[1], strides=[2]>(p{n + 1})\n"
        for n in range(9)
    )
    model = parse_model(f"g (float[1,16,a_rather_long_name] q0) => (float[] q9) {{ {pools} }}")
    plan = plan_of(model, input_shape="q0:1,16,-1", dynamic_dims="1024;4096")
    assert [case.outputs[0].shape for case in plan.cases] == [(1, 16, 2), (1, 16, 8)]


def test_a_range_runs_unfused_and_leaves_its_sizes_to_the_host():
    small, large = plan_of(strided(), input_shape="x:1~4,16,8,8").cases
    assert "Relu" in ops(large)
    assert small.totals.memory_bytes < large.totals.memory_bytes


def test_sizes_that_the_data_decides_stay_unknown():
    graph = "g (float[64] x) => (float[] y) { i = NonZero(x)  s = Shape(i)  y = ConstantOfShape(s) }"
    case = case_of(text_model(graph))
    assert (verdicts(case)["s"].engine, verdicts(case)["y"].op) == ("free", "Fill")
    assert case.outputs[0].nbytes is None
    assert (case.totals.fits, case.kernels[-1].time) == (None, None)
    assert case.kernels[-1].outputs_shape == "2,1,-1,"


def test_memory_is_reused_between_the_inputs_and_outputs():
    flip = "Transpose<perm=[1,0]>"
    model = text_model(
        f"g (float16[64,64] x) => (float16[] y) {{ a = {flip}(x) b = {flip}(a) c = {flip}(b) y = {flip}(c) }}"
    )
    block = 64 * 64 * 2 + 512
    case = case_of(model)
    assert [kernel.live_bytes // block for kernel in case.kernels] == [3, 4, 4, 3]
    assert (case.totals.memory_bytes, case_of(model, disable_reuse_memory=True).totals.memory_bytes) == (
        4 * block,
        5 * block,
    )


@pytest.mark.parametrize(
    ("chip", "batch", "fits"), [("310P3", 1, True), ("310P3", 8192, False), ("310B4", 1, None)]
)
def test_whether_it_fits(chip, batch, fits):
    assert case_of(architectures.resnet(50, batch), f"Ascend{chip}").totals.fits is fits


def test_fewer_cores_take_longer():
    model = architectures.resnet(18, 8)
    assert case_of(model, aicore_num="2").time.point > 2 * case_of(model).time.point


def test_progress_counts_nodes_through_five_stages_and_names_the_chip():
    model, events = architectures.bert_layers(12, 64, 1, 16), []
    planner_of(model).plan(events.append)
    stages = [Stage.SUPPORT, Stage.PRECISION, Stage.FORMATS, Stage.KERNELS, Stage.COST]
    assert [event.stage for event in events if event.finished] == stages
    assert all("Ascend310P3" in event.message and event.total == len(model.graph) for event in events)
    assert {event.stage for event in events if 0 < event.done < event.total} == set(stages)


def test_a_fragment_pays_for_conversions_only_at_plain_edges():
    graph = "g (float[1,16,32,32] x) => (float[] y) { y = Conv<kernel_shape=[3,3]>(x, w) }"
    model, settings = text_model(graph, w=(16, 16, 3, 3)), Settings(soc_version="Ascend310P3")
    times = [kernel.time.point for kernel in case_of(model).kernels]
    nodes, edges = list(model.graph), [*model.graph.inputs, *model.graph.outputs]
    assert fragment_time(nodes, stated_facts, settings) == pytest.approx(sum(times[1:4]))
    assert fragment_time(nodes, stated_facts, settings, blocked=edges) == times[2]
    assert fragment_time(nodes, stated_facts, settings.updated({"soc_version": "Ascend035"})) is None


@pytest.mark.parametrize("shape", ["x:1,16,32,32", "x:1~4,16,32,32"])
def test_planning_leaves_nothing_for_the_cycle_collector(shape):
    model = text_model(STRIDED, k=(16, 16, 3, 3), rest=np.array([-1]))
    planner_of(model, input_shape=shape).plan()  # fills the caches
    with collector_paused():
        planner = planner_of(model, input_shape=shape)
        gc.collect()
        assert planner.plan(keep={"r"}).largest.kernels
        assert planner.numerics({"r"}) != planner.numerics()
        del planner
        assert gc.collect() == 0


def assert_whole(planner, model):
    planner.numerics()
    for case in planner.plan().cases:
        assert sorted(verdict.node for verdict in case.verdicts) == sorted(
            node.name for node in walk(model.graph)
        )
        assert len({kernel.name for kernel in case.kernels}) == len(case.kernels)
        assert all(
            earlier < position for position, kernel in enumerate(case.kernels) for earlier in kernel.after
        )


def test_every_node_test_of_onnx_gets_a_plan():
    shapes = InputShapes({}, (ShapeCase("static", {}),))
    for number, case in enumerate(case for case in node_cases() if "expanded" not in case.name):
        model, names = ir.from_proto(case.model), UniqueNames()
        for node in walk(model.graph):
            node.name = names.claim(node.op_type)
        # At their own opsets nearly all would be rejected before the later stages saw them.
        model = with_inferred_shapes(model)
        model.opset_imports[""] = 18
        settings = Settings(soc_version=CHIPS[number % len(CHIPS)])
        assert_whole(Planner(model, settings, shapes, RewriteRecord(())), model)


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_get_a_plan(seed):
    maker = GraphMaker(random.Random(seed))
    model, sizes = maker.build(14), ",".join(map(str, maker.shape))
    prepared, _ = convert(model, **({"input_shape": f"x:-1,{sizes}"} if maker.dynamic else {}))
    settings = prepared.settings.updated({"soc_version": CHIPS[seed % len(CHIPS)]})
    assert_whole(Planner(prepared.model, settings, prepared.shapes, prepared.record), prepared.model)
