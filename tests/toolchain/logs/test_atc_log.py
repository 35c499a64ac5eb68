import random

import pytest

from omforge.diagnostics import Severity, errors_in
from omforge.settings.options import OPTIONS, Settings
from omforge.toolchain.logs.atc_log import AtcLog
from omforge.toolchain.logs.known_faults import FAULTS
from omforge.toolchain.logs.source_map import SourceMap
from omforge.views.atc_steps import AtcStep

FAILED = "...\nATC run failed, Please check the detail log, Try 'atc --help' for more information\n"
SUCCEEDED = "...\nATC run success, welcome to the next use.\n"
MAP = SourceMap(
    {"fused": ("conv", "norm"), "/a/Mod": ("mod",), "Slice_5": ("slice",)}, ("batch 1", "batch 8")
)
LAYOUTS = {
    "old": "{code}: {text}",
    "stamped": "{code}: [PID: 104] 2025-03-18-09:02:18.501.341 {text}",
    "tight": "{code}: [PID:7] 2025-03-18-09:02:18.501.341 {text}",
    "glued": "{code}[PID: 7] 2025-03-18-09:02:18.501.341 {text}",
    "titled": "[PID: 7] 2026-01-18-09:02:18.501.341 Some_High-Level_Title({code}): {text}",
}


def logged(text, level="INFO"):
    return f"[{level}] GE(307,atc.bin):2025-12-09-16:10:22.539.141 [file.cc:52]307 Func:{text}"


def run(text, status=255, arguments=(), tool="atc"):
    log = AtcLog(MAP, arguments, tool)
    for line in text.split("\n"):
        log.add(line)
    return log.problems(status)


MARKERS = [
    ("[GEPERFTRACE] GE Init Start", AtcStep.LOAD),
    ("[GEPERFTRACE] The time cost of GELib::Initialize is [81] micro seconds.", AtcStep.PARSE),
    ("Start to generate offline model.", AtcStep.COMPILE),
    ("Run OptimizeGraphPrepare on graph m(0) success.", AtcStep.INFER),
    ("Run Prepare on graph m(0) success.", AtcStep.FUSE),
    ("Run OptimizeOriginalGraph on graph m(0) success.", AtcStep.FORMATS),
    ("Run RefineRunningFormat on graph m(0) success.", AtcStep.OPTIMISE),
    ("Run Optimize1 on graph m(0) success.", AtcStep.KERNELS),
    ("Run OptimizeSubgraph on graph m(0) success.", AtcStep.MERGE),
    ("The time cost of GraphBuilder::AssignMemory is [9] micro second.", AtcStep.LAY_OUT),
    ("[GEPERFTRACE] GE PreRun End", AtcStep.SAVE),
]


@pytest.mark.parametrize("seed", range(8))
def test_the_step_is_the_furthest_seen_whatever_is_missing_or_out_of_order(seed):
    log, furthest, chance = AtcLog(), AtcStep.START, random.Random(seed)
    for text, step in chance.sample(MARKERS, 7) if seed else MARKERS:
        assert not log.add(logged("Start something that is no marker on graph m"))
        assert log.add("." * chance.randrange(3) + logged(text)) == (step > furthest)
        furthest = max(furthest, step)
        assert (log.position.step, log.position.total) == (furthest, 0)


def test_only_the_models_own_nodes_are_counted_and_each_once():
    log = AtcLog(MAP)
    for name in ("x", "w_Initializer_0", "fused", "fused", "/a/Mod"):
        log.add(logged(f"Start parse node which name is {name}, type is Conv"))
    assert log.position.text == "Reading the model: 2 of 3 nodes"
    log.add(logged("PreRun start: graph node size 1200, session id 0", "EVENT"))
    assert log.position.text == "Compiling the graph (the graph had 1,200 nodes)"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("code", "text", "kind", "nodes"),
    [
        (
            "E19010",
            "No parser is registered for Op [fused, optype [ai.onnx::11::X]].",
            "no-plugin",
            "conv norm",
        ),
        ("E13010", "No operator plugin is registered for Op: /a/Mod, optype: npu::1::X.", "no-plugin", "mod"),
        ("E16002", "No ONNX parser is registered for optype [X].", "no-plugin", ""),
        ("E13009", "Operator Slice_5 already exists in the graph.", "repeated-name", "slice"),
        ("E10501", "IR for Op [/a/Mod, optype [Mod]], is not registered.", "no-operator-library", "mod"),
        (
            "EZ3003",
            "No supported Ops kernel and engine are found for [/a/Mod], optype [M].",
            "no-kernel",
            "mod",
        ),
        ("E11010", "Something new about node /a/Mod.", "attributes-refused", "mod"),
        ("EZ0002", "OP[Slice_5] attr axes has incorrect value 9", "operator-constraint", "slice"),
        ("E20001", "Operator PartitionedCall_/a/Mod_Cast_3 compilation failed.", "kernel-build", "mod"),
        ("E40021", "Failed to compile Op [Slice_5,/a/Mod,]. (oppath: [x.py", "kernel-build", "slice mod"),
        ("E40021", "Failed to compile Op Slice_5. oppath is p and optype is T.", "kernel-build", "slice"),
        ("E19999", "Call InferShapeAndType for node:/a/Mod(Mod) failed", "shape-inference", "mod"),
        ("E19999", "Tiling went wrong in op[Slice_5], fused with nothing", "failed", "slice"),
        ("E10001", "Value -1 for parameter x is invalid. The shapes of inputs contain -1", "open-shape", ""),
        ("E10007", "[--framework] is required.", "missing-flag", ""),
        ("E10016", "Op name [gone] specified in [--out_nodes] is not found in the model.", "stale-name", ""),
        ("E10035", "The list has 1 profiles.", "gears", ""),
        ("E10052", "AIPP configuration is invalid. Reason: crop.", "aipp", ""),
        ("EC0010", "Failed to import Python module [No module named 'attr'].", "python", ""),
        ("E77777", "A fault of next year.", "failed", ""),
    ],
)
def test_each_error_in_each_layout(layout, code, text, kind, nodes):
    (problem,) = run(FAILED + LAYOUTS[layout].format(code=code, text=text))
    assert (problem.severity, problem.code) == (Severity.ERROR, f"compile.{kind}")
    assert problem.nodes == tuple(nodes.split())
    assert f"atc said: {code}: {text}" in problem.cause
    assert problem.fix


def test_uncoded_traceback_lines_join_their_fault():
    first, second = run(
        FAILED
        + """E19010: No parser is registered for Op [fused, optype [ai.onnx::17::Conv]].
        Solution: Check the version.
        TraceBack (most recent call last):
        No parser is registered for Op [/a/Mod, optype [ai.onnx::17::Loop]].
        No parser is registered for Op [Slice_5, optype [ai.onnx::17::Conv]].
        Model parse to graph failed, graph name:m.[FUNC:ModelParseToGraph][FILE:onnx_parser.cc][LINE:914]"""
    )
    assert first.summary == "This CANN cannot read ai.onnx::17::Conv, at 'conv', 'norm', 'slice'."
    assert first.remedy.changes == {"max_opset": 16}
    assert (second.nodes, second.remedy) == (("mod",), None)


def test_an_engines_refusal_is_the_reason_for_no_kernel():
    (problem,) = run(
        FAILED
        + """EZ3002: Optype [Mod] of Ops kernel [AIcoreEngine] is unsupported. Reason: [tbe]: not
for int64.
        Possible Cause: Some cause.
        TraceBack (most recent call last):
        Optype [Mod] of Ops kernel [aicpu_ascend_kernel] is unsupported. Reason: none.
        No supported Ops kernel and engine are found for [/a/Mod_ascend_mbatch_batch_1], optype [Mod].""",
        arguments=["atc", "--precision_mode_v2=origin"],
    )
    assert problem.summary == "No engine of this chip can run Mod, at 'mod', for batch 8."
    assert "not\nfor int64" in problem.cause
    assert problem.remedy.changes == {"precision_mode_v2": None}


def test_an_internal_error_keeps_its_words_and_finds_its_node():
    (problem,) = run(
        FAILED
        + """E19999: Inner Error!
E19999  Padding is odd[FUNC:Check][FILE:x.cc][LINE:3]
        TraceBack (most recent call last):
        pass failed on node:Slice_5_ascend_mbatch_batch_0[FUNC:Run][FILE:y.cc][LINE:4]"""
    )
    assert problem.summary == "atc failed with error E19999, at 'slice', for batch 1."
    assert problem.cause.startswith("atc said: E19999: Padding is odd\npass failed")


@pytest.mark.parametrize(
    ("text", "option", "changes"),
    [
        ("ERROR: unknown command line flag 'oo_level'\n" + FAILED, "oo_level", {"oo_level": None}),
        (
            FAILED + "E10001: Value [x] for parameter [--op_debug_level] is invalid. Reason: no.",
            "op_debug_level",
            {"op_debug_level": None},
        ),
        (FAILED + "E10001: Value x for parameter --soc_version is invalid.", "soc_version", None),
        (
            FAILED + "E10056: Cannot configure both parameters --precision_mode and --precision_mode_v2",
            "precision_mode_v2",
            {"precision_mode_v2": None},
        ),
        (
            FAILED + "E20007: Graph fusion pass PadFusionPass failed.",
            "optimization_switch",
            {"optimization_switch": {"OldPass": "off", "PadFusionPass": "off"}},
        ),
    ],
)
def test_a_setting_at_fault_is_named_and_its_remedy_applies(text, option, changes):
    (problem,) = run(text, arguments=["--optimization_switch=OldPass:off"])
    assert problem.option == option
    assert (problem.remedy and problem.remedy.changes) == changes
    assert getattr(Settings().updated(changes or {}), option) == (changes or {}).get(option)


@pytest.mark.parametrize(
    ("text", "status", "summary", "words"),
    [
        (FAILED + "E19999: Inner Error!\n        Slice_5 is odd.", 255, "E19999, at 'slice'", "is odd"),
        (FAILED + "E19999: Inner Error!", 255, "E19999", "Inner Error"),
        (SUCCEEDED + "W11001: High-priority service of op[Slice_5] is invalid, low", 0, "'slice'", "AI CPU"),
        (
            FAILED
            + "E40021: Failed to compile Op [Slice_5]. (oppath: [a.py\n  raise X\n  a.h: error: no b.h",
            255,
            "'slice'",
            "no b.h",
        ),
    ],
)
def test_older_and_longer_wordings(text, status, summary, words):
    (problem,) = run(text, status)
    assert summary in problem.summary
    assert words in problem.cause


def test_every_option_that_a_fault_names_exists():
    assert {fault.option for fault in FAULTS} - {None} <= set(OPTIONS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_warnings_for_many_nodes_are_one_problem(layout):
    text = "Op [{}] does not hit the high-priority operator information library, which might be slow."
    lines = [LAYOUTS[layout].format(code="W11001", text=text.format(n)) for n in ("/a/Mod", "trans_Cast_3")]
    (problem,) = run(SUCCEEDED + "\n".join(lines), status=0)
    assert (problem.severity, problem.nodes) == (Severity.WARNING, ("mod",))
    assert "'mod', 'trans_Cast_3'" in problem.summary


@pytest.mark.parametrize(
    ("text", "status", "kind", "words"),
    [
        (logged("Run Optimize1 on graph m(0) success.") + "\n..", 137, "out-of-memory", "building kernels"),
        (SUCCEEDED + "atc: line 22: 4 Segmentation fault", 139, "crashed", "had reported success"),
        ("", -15, "crashed", "signal 15"),
        ("", 0, "failed", "without reporting success"),
        (SUCCEEDED, 1, "failed", "exit status 1"),
        (logged("input size is wrong", "ERROR") + "\n" + FAILED, 255, "failed", "input size is wrong"),
        (
            "atc.bin: error while loading shared libraries: libascend_hal.so: no",
            127,
            "missing-library",
            "hal.so",
        ),
    ],
)
def test_failures_with_no_code(text, status, kind, words):
    (problem,) = run(text, status)
    assert problem.code == f"compile.{kind}"
    assert words in str(problem)


def test_a_clean_run_has_no_problem_even_if_it_logged_errors():
    assert run(logged("a try that failed", "ERROR") + "\n" + SUCCEEDED, 0) == []
    assert run("Aoe process finished, cost 9 s", 0, tool="aoe") == []


@pytest.mark.parametrize("seed", range(30))
def test_a_mangled_failure_is_still_a_failure(seed):
    chance = random.Random(seed)
    words = [word for fault in FAULTS for text in (fault.codes, *fault.wordings) for word in text.split()]
    words += ["\n", "\n        ", "\nE19999: ", "\nW11001: ", "{}", "Solution:", "fused", "\n" + FAILED] * 20
    assert errors_in(run(" ".join(chance.choices(words, k=400))))
