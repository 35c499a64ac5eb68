"""The device plan in `omforge check` and in report.html."""

import re
from pathlib import Path

import pytest

from tests.support.models import save
from tests.support.sheets import mixed_model

FLAGS = ("mixed.onnx", "--soc-version", "Ascend310P3", "--no-verify")
GEARS = ("--input-shape", "x:-1,16,32,32;n:300", "--dynamic-batch-size", "1,8")
ODD_NAME = "<script>\x1b[2J\nmod"


@pytest.fixture(autouse=True)
def _model(omforge):
    model = mixed_model()
    model.graph.node[-1].name = ODD_NAME
    save(model, ".", "mixed.onnx")


def test_check_shows_the_plan_and_its_findings_and_still_succeeds(omforge):
    result = omforge("check", *FLAGS)
    assert result.status == 0
    assert "One int64 Mod falls to the AI CPU" in result.err
    assert re.search(r"Estimated time +[\d.]+ to [\d.]+ ms", result.out)
    assert re.search(r"Slowest kernels.*\n.*\n *\d+  Mod +AI CPU", result.out)
    assert "\x1b" not in result.out + result.err


def test_kernels_lists_each_on_one_line(omforge):
    tasks = omforge("check", *FLAGS, "--json").json["plan"]["tasks"]
    lines = omforge("check", *FLAGS, "--kernels").out.partition("in running order\n")[2].splitlines()[1:]
    assert [line.split()[1] for line in lines] == [task["op"] for task in tasks]


def test_each_gear_has_its_figures(omforge):
    out = omforge("check", *FLAGS, *GEARS).out
    assert "Device plan for Ascend310P3, at batch 8" in out
    assert re.findall(r"^(batch \d) .* yes$", out, re.MULTILINE) == ["batch 1", "batch 8"]


def test_chips_are_compared_each_as_it_would_be_prepared(omforge):
    chips = ("--compare-chips", "Ascend910B3, Ascend310P3,Ascend31OB4")
    own, other, misspelt = omforge("check", *FLAGS, *chips, "--json").json["chips"]
    alone = omforge("check", *FLAGS, "--soc-version", "Ascend910B3", "--json").json["plan"]
    assert (own["chip"], other["totals"]) == ("Ascend310P3", alone["cases"][0])
    assert misspelt["totals"] is None
    table = omforge("check", *FLAGS, *chips).out.partition("Chips compared")[2]
    assert re.search(r"Ascend910B3 .* from the vendor's tables", table)
    assert re.search(r"Ascend31OB4 +no plan\nAscend31OB4: ", table)


def test_chips_are_compared_with_the_tables_of_the_named_host(omforge, tmp_path):
    tables = tmp_path / "cann/opp/built-in/op_impl/ai_core/tbe/config/ascend910b"
    tables.mkdir(parents=True)
    (tables / "aic-ascend910b-ops-info.json").write_text('{"Relu": {}}')
    omforge("hosts", "add", "mine", "--cann", str(tmp_path / "cann"))
    _, other = omforge("check", *FLAGS, "--compare-chips=Ascend910B3", "--host=mine", "--json").json["chips"]
    assert other["tables"] == "from the CANN installation"


def test_the_report_page_holds_the_plan_and_needs_no_other_file(omforge):
    assert omforge("convert", *FLAGS, *GEARS, "-o", "out", "--compile", "never").status == 0
    page = Path("out/report.html").read_text(encoding="utf-8")
    for words in ("nothing here was compiled or timed", "At each set of shapes", "<td>AI CPU</td>"):
        assert words in page
    assert re.search(r'<path d="M0 100(V\d+h1)+V100z"/>', page)
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|src=|href=", page)
