import json
import os
import shutil

import pytest

from omforge.chips.installed import installed_tables, table_patterns
from omforge.views.plan import Confidence, Engine
from tests.support.plans import case_of, ops, planner_of, text_model, verdicts

CHIP = "Ascend310P3"
AI_CORE = "ai_core/tbe/config/ascend310p/aic-ascend310p-ops-info"
PLATFORM = "[version]\nSoC_version=Ascend310P3\n\n[SoCInfo]\nai_core_cnt=4\nmemory_size=1000\n"
INT_MOD = "g (int64[8] a, int64[8] b) => (int64[8] y) { y = Mod(a, b) }"
CUSTOM = "g (float16[1,16,8,8] x) => (float16[1,16,8,8] y) { y = mine.Blur(x) }"


def kernel(dtypes, formats, **sections):
    port = {"name": "x", "dtype": dtypes, "format": formats, "paramType": "required"}
    return {"input0": port, "output0": port, **sections}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def install(home, built_in="opp/built-in/op_impl"):
    write(home / "x86_64-linux/data/platform_config/Ascend310P3.ini", PLATFORM)
    write(home / built_in / f"{AI_CORE}-math.json", {"Mod": kernel("float16,int64", "ND,ND")})
    write(home / built_in / f"{AI_CORE}-nn.json", {"Conv2D": {"input0": {"name": "x"}, "output0": {}}})
    write(home / built_in / "aicpu/tf_kernel/config/tf_kernel.json", {"Abs": {"opInfo": {"engine": "x"}}})
    write(home / "opp/vendors/config.ini", "load_priority=first, second\n")
    for vendor, formats in (("first", "NC1HWC0"), ("second", "ND")):
        write(home / f"opp/vendors/{vendor}/op_impl/{AI_CORE}.json", {"Blur": kernel("float16", formats)})
    return home


def planned(graph, tables, **weights):
    return case_of(text_model(graph, domains={"mine": 1}, **weights), tables=tables)


@pytest.mark.parametrize("built_in", ["opp/built-in/op_impl", "opp/op_impl/built-in"])
@pytest.mark.parametrize(
    ("graph", "engine"),
    [
        (INT_MOD, Engine.AICORE),
        ("g (float16[8] x) => (float16[8] y) { y = Abs(x) }", Engine.AICPU),
        (INT_MOD.replace("int64", "int32"), Engine.REJECTED),
        (CUSTOM, Engine.AICORE),
    ],
)
def test_an_installation_replaces_our_tables(tmp_path, built_in, graph, engine):
    tables, problems = installed_tables(CHIP, install(tmp_path, built_in))
    verdict = verdicts(planned(graph, tables))["y"]
    assert (verdict.engine, verdict.confidence, problems) == (engine, Confidence.INSTALLATION, [])


def test_an_operator_that_an_installation_lacks_may_still_be_rewritten_by_the_compiler(tmp_path):
    graph = "g (float16[8] x) => (float16[8] y) { y = Softsign(x) }"
    assert (
        verdicts(planned(graph, installed_tables(CHIP, install(tmp_path))[0]))["y"].engine is Engine.UNKNOWN
    )


@pytest.mark.parametrize("mark", [{"dynamicFormat": {"flag": "True"}}, {"op": {"pattern": "dynamic"}}])
def test_a_kernel_that_picks_its_rows_in_code_keeps_our_layouts(tmp_path, mark):
    write(tmp_path / f"opp/built-in/op_impl/{AI_CORE}.json", {"MaxPoolV3": kernel("float16", "ND", **mark)})
    graph = "g (float16[1,16,8,8] x) => (float16[] y) { y = MaxPool<kernel_shape=[2,2]>(x) }"
    assert verdicts(planned(graph, installed_tables(CHIP, tmp_path)[0]))["y"].format == "NC1HWC0"


def test_the_platform_file_replaces_our_figures(tmp_path):
    tables, _ = installed_tables(CHIP, install(tmp_path))
    plan = planner_of(text_model(INT_MOD), tables=tables).plan()
    assert (tables.chip.ai_cores, plan.chip_memory_bytes, plan.largest.totals.fits) == (4, 1000, False)


def test_our_rows_stay_where_the_installation_decides_in_code(tmp_path):
    graph = "g (float16[1,16,8,8] x) => (float16[] y) { y = Conv<kernel_shape=[1,1]>(x, x) }"
    case = planned(graph, installed_tables(CHIP, install(tmp_path))[0])
    assert (verdicts(case)["y"].format, verdicts(case)["y"].confidence) == ("NC1HWC0", Confidence.OLD_TABLE)


def test_custom_packages_go_by_priority(tmp_path):
    home = install(tmp_path)
    assert ops(planned(CUSTOM, installed_tables(CHIP, home)[0])) == ["TransData", "Blur", "TransData"]
    assert ops(planned(CUSTOM, installed_tables(CHIP, home, [home / "opp/vendors/second"])[0])) == ["Blur"]


def test_a_custom_package_adds_to_our_tables(tmp_path):
    package = install(tmp_path) / "opp/vendors/second"
    model = text_model(
        CUSTOM.replace("y = mine.Blur(x)", "r = Relu(x)  y = mine.Blur(r)"), domains={"mine": 1}
    )
    for folders in (package, f"{tmp_path / 'absent'}{os.pathsep}{package}"):
        case = case_of(model, custom_opp_path=str(folders))
        assert {kernel.engine for kernel in case.kernels} == {Engine.AICORE}


def test_a_copy_of_the_listed_files_is_enough(tmp_path):
    home, copy = install(tmp_path / "home"), tmp_path / "copy"
    for path in (path for pattern in table_patterns(CHIP) for path in home.glob(pattern)):
        (copy / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy / path.relative_to(home))
    for graph in (INT_MOD, CUSTOM):
        assert planned(graph, installed_tables(CHIP, copy)[0]) == planned(
            graph, installed_tables(CHIP, home)[0]
        )


@pytest.mark.parametrize("content", [b"{", b"", b"[1]", b'{"Add": 3}', b"\xff\xfe{}"])
def test_an_unreadable_table_is_reported_and_ours_are_used(tmp_path, content):
    (install(tmp_path) / f"opp/built-in/op_impl/{AI_CORE}-nn.json").write_bytes(content)
    tables, (problem,) = installed_tables(CHIP, tmp_path)
    assert "ops-info-nn.json" in problem.summary
    assert (
        verdicts(planned("g (float16[8] x) => (float16[8] y) { y = Relu(x) }", tables))["y"].engine
        is Engine.AICORE
    )
