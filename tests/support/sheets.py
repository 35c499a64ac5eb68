"""Plans as they are shown: from a real model, or made up to any size."""

from omforge.plan.findings import plan_problems
from omforge.plan.planner import make_plan
from omforge.settings.options import Settings
from omforge.views.plan import Confidence, Duration, Engine, Totals
from omforge.views.plan_sheet import PlanSheet, Task
from tests.support.models import convert, parse_model

# A convolution, a view, and a remainder of int64 that no AI Core computes.
MIXED = """g (float[batch,16,32,32] x, int64[300] n) => (float[batch,?] y, int64[300] r) {
    [conv] c = Conv(x, w) [relu] a = Relu(c) [flat] y = Reshape(a, rows) [mod] r = Mod<fmod=1>(n, n) }"""


def mixed_model():
    return parse_model(MIXED.replace(") {", ") <int64[2] rows = {0, -1}> {"), w=(16, 16, 3, 3))


def planned(model, **options):
    """The plan, and its findings by code."""
    settings = Settings(**{"soc_version": "Ascend310P3", **options})
    prepared, _ = convert(model, **options)
    plan = make_plan(prepared.model, prepared.settings, prepared.shapes, prepared.record)
    problems = plan_problems(plan, settings, prepared.shapes, prepared.problems)
    return plan, {problem.code.removeprefix("plan."): problem for problem in problems}


def task(name, microseconds=10.0, live_bytes=1000, **fields):
    time = microseconds and Duration(microseconds / 2, microseconds, microseconds * 2)
    usual = {
        "op": "Add",
        "engine": Engine.AICORE,
        "nodes": (name,),
        "fused": (),
        "dtype": "float16",
        "format": "ND",
        "shape": "1x8",
        "confidence": Confidence.OBSERVED,
    }
    return Task(name=name, time=time, live_bytes=live_bytes, **usual | fields)


def totals(label="static", microseconds=100.0, **fields):
    counts = (
        "kernels",
        "conversions",
        "on_ai_cpu",
        "unknown",
        "rejected",
        "untimed_kernels",
        "unsized_tensors",
    )
    usual = {**dict.fromkeys(counts, 0), "weight_bytes": 0, "peak_bytes": 0, "memory_bytes": 0, "fits": True}
    return Totals(
        label=label, time=Duration(microseconds / 2, microseconds, microseconds * 2), **usual | fields
    )


def sheet_of(*tasks, labels=("static",), case=0, chip="Ascend310P3"):
    time = sum(each.time.point for each in tasks if each.time)
    untimed = sum(each.time is None for each in tasks)
    return PlanSheet(
        chip=chip,
        chip_memory_bytes=24 * 10**9,
        precision_mode="force_fp16",
        tables=Confidence.OLD_TABLE,
        memory_bytes=0,
        time_us=time,
        case=case,
        cases=tuple(totals(label, time, kernels=len(tasks), untimed_kernels=untimed) for label in labels),
        tasks=tasks,
    )
