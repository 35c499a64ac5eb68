import json

import pytest

from omforge.toolchain.logs.results import read_results
from omforge.toolchain.logs.source_map import SourceMap
from omforge.views.build_results import BuildResults, FusionPass, RefusedNode


def read(folder, name, document):
    (folder / name).write_text(json.dumps(document), encoding="utf-8")
    return read_results(folder, SourceMap({"fused": ("a", "b")}))


def test_fusions_are_summed_over_graphs(tmp_path):
    graph = {
        "graph_fusion": {"Pad": {"match_times": "3", "effect_times": "1"}},
        "ub_fusion": {"Auto": {"match_times": "5", "effect_times": "4", "repository_hit_times": "2"}},
    }
    results = read(tmp_path, "fusion_result.json", {"graph_0": graph, "graph_1": graph, "graph_2": None})
    assert results.fusions == (FusionPass("Auto", True, 10, 8, 4), FusionPass("Pad", False, 6, 2, 0))


def test_the_precheck_names_source_nodes(tmp_path):
    operators = [
        {"name": "x", "type": "Input", "result": "success"},
        {"name": "fused", "type": "X", "result": "failed", "cause": [{"code": 77, "message": "New."}]},
    ]
    precheck = read(tmp_path, "check_result.json", {"total": 2, "op": operators}).precheck
    assert (precheck.total, precheck.refused) == (2, (RefusedNode("fused", "X", "New.", ("a", "b")),))


@pytest.mark.parametrize("nest", [lambda part: part, lambda part: [{"report": part}]])
def test_tuning_is_found_at_any_depth(tmp_path, nest):
    job = {
        "model_baseline_performance(ms)": 10.5,
        "model_result_performance(ms)": "8.4",
        "model_performance_improvement": "25.00%",
        "repo_summary": {"repo_add_num": 2},
    }
    document = nest({"basic": {"tuning_time(s)": 60}, "OPAT": job})
    (tuning,) = read(tmp_path, "aoe_result_opat_1_2.json", document).tunings
    assert tuning.text == "Operator tuning: 10.500 ms before, 8.400 ms after (aoe counts 25.00%)."
    assert (tuning.seconds, tuning.bank_added) == (60, 2)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("fusion_result.json", b'{"graph_fusion": {"P'),
        ("fusion_result.json", b'{"graph_fusion": {"P": {"match_times": "many"}}}'),
        ("check_result.json", b"[1]"),
        ("check_result.json", b'{"op": [{}]}'),
        ("aoe_result_opat_1.json", b"\xff\xfe"),
        pytest.param("aoe_result_opat_1.json", b"[" * 200_000, id="deep"),
    ],
)
def test_a_broken_file_is_only_a_note(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    (note,) = read_results(tmp_path, SourceMap()).problems
    assert (note.severity, note.summary) == ("note", f"{name} cannot be shown.")


def test_no_folder_gives_no_results(tmp_path):
    assert read_results(tmp_path / "absent", SourceMap()) == BuildResults()
