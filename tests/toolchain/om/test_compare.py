from types import SimpleNamespace

from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.compare import compare_with_plan
from omforge.views.comparison import Measure
from omforge.views.plan import Engine
from tests.support.om import Op

NODES = ("conv", "relu", "view", "mod")
MAP = SourceMap({name: (f"source {name}",) for name in NODES}, ("batch 1", "batch 8"))


def plan(label="static"):
    """Only what a comparison reads of a plan."""
    kernels = [
        SimpleNamespace(op=op, engine=Engine.AICORE, nodes=nodes, inserted=op == "Cast")
        for op, nodes in (("Cast", ("conv",)), ("Conv2D", ("conv", "relu")), ("Mod", ("mod",)))
    ]
    engines = dict.fromkeys(NODES, Engine.AICORE) | {"view": Engine.FREE}
    verdicts = [
        SimpleNamespace(node=name, onnx_op=name.title(), engine=engine, source_nodes=MAP.nodes[name])
        for name, engine in engines.items()
    ]
    totals = SimpleNamespace(memory_bytes=5000, weight_bytes=0)
    case = SimpleNamespace(label=label, kernels=kernels, verdicts=verdicts, totals=totals)
    return SimpleNamespace(chip="Ascend310P3", largest=case, cases=[case])


def as_planned(ending=""):
    return [
        Op("trans_Cast_0", "Cast"),
        Op("anything", "Conv2D", originals=tuple(name + ending for name in NODES[:3])),
        Op(f"mod{ending}", "Mod"),
    ]


def test_a_build_that_follows_the_plan_has_no_difference(opened):
    comparison = compare_with_plan(opened(as_planned()), plan(), MAP)
    assert comparison.text == "4 of 4 nodes run where the plan predicted (Ascend310P3)."
    assert comparison.differences == ()
    assert Measure("Activation memory", 5000, 4096, True) in comparison.totals


def test_other_engines_fusions_and_kernels_are_listed(opened):
    operators = [
        Op("PartitionedCall_conv_Conv2D_1", "Conv2D"),
        Op("relu", "Relu"),
        Op("view", "Flatten"),
        Op("mod", "Mod", engine="aicpu_ascend_kernel"),
        *(Op(f"trans_TransData_{index}", "TransData") for index in range(2)),
    ]
    comparison = compare_with_plan(opened(operators), plan(), MAP)
    assert [(one.node, one.predicted, one.built) for one in comparison.differences] == [
        ("conv", "AI Core, fused with relu", "AI Core"),
        ("relu", "AI Core, fused with conv", "AI Core"),
        ("view", "no kernel", "AI Core"),
        ("mod", "AI Core", "AI CPU"),
    ]
    assert (comparison.same_engine, comparison.kernels[0]) == (2, Measure("TransData", 0, 2))


def test_only_the_plans_gear_is_counted(opened):
    gears = {f"gear{index}": as_planned(f"_ascend_mbatch_batch_{index}") for index in range(2)}
    gears["gear0"].append(Op("trans_TransData_9", "TransData"))
    comparison = compare_with_plan(opened([Op("x", "Data")], subgraphs=gears), plan("batch 8"), MAP)
    assert (comparison.totals[0], comparison.differences) == (Measure("Kernels", 3, 3), ())


def test_a_file_of_another_model_or_chip_is_called_so(opened):
    comparison = compare_with_plan(opened([Op("other", "Abs")], soc_version="Ascend910B1"), plan(), MAP)
    assert comparison.caveats == (
        "The .om is for Ascend910B1.",
        "None of its kernels names a node of this model.",
    )
