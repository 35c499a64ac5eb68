import random

import onnx
import pytest
from PySide6.QtWidgets import QApplication

from omforge.model.example import write_example
from omforge.settings.options import OPTIONS
from omforge.views.scene import Graph
from tests.support.atc import build_bundle, hide_cann, recorded_call
from tests.support.bundles import contents
from tests.support.forecasts import RESIDUAL
from tests.support.scenes import boxes_of, labels_of
from tests.support.window import CHIP, convert


@pytest.fixture
def model(tmp_path):
    return write_example(tmp_path / "models")


def flags_for(settings):
    return [f"{OPTIONS[name].flag}={OPTIONS[name].text(value)}" for name, value in settings.changed().items()]


def test_open_choose_a_chip_change_a_setting_and_export(user, model, tmp_path):
    user.drop(model)
    user.settle()
    assert "Shape" in user.operators(Graph.SOURCE)
    assert user.scene() is None
    assert user.settings.soc_version is None

    user.do("export")
    assert user.banner.startswith("Not ready to export.")
    user.window.toolbar.chip.hidePopup()

    user.choose_chip(CHIP)
    user.settle()
    assert user.status == "Verified"
    assert "Conv" in user.operators()
    assert "Shape" not in user.operators()
    assert "image:1,3,64,64" in user.command

    user.type_into("Size batch", "4")
    assert not user.window.commands["copy_command"].isEnabled()
    user.export(tmp_path / "out")
    user.settle()
    assert any(label.endswith("4×10") for label in labels_of(user.scene()))
    assert user.banner.startswith(f"Exported to {tmp_path / 'out'}, verified.")
    assert contents(tmp_path / "out") == convert(model, tmp_path / "fresh", *flags_for(user.settings))
    assert recorded_call(build_bundle(tmp_path / "out"))["flags"]["input_shape"] == "image:4,3,64,64"
    user.do("copy_command")
    script = (tmp_path / "out/build.sh").read_text(encoding="utf-8")
    assert QApplication.clipboard().text().split() == user.command.split()
    assert " ".join(user.command.split()) in " ".join(script.split())
    assert "A library prints\nNative code prints" in user.log


def test_a_rescaled_model_is_shown_and_exported_as_the_shell_writes_it(user, tmp_path):
    user.open(model := RESIDUAL.save(tmp_path))
    user.graphs.views[Graph.PREPARED].open_all(True, side_work=True)
    user.export(tmp_path / "out")
    user.settle()
    assert contents(tmp_path / "out") == convert(model, tmp_path / "fresh", *flags_for(user.settings))
    delivered = {node.name for node in onnx.load(tmp_path / "out/model_prepared.onnx").graph.node}
    assert delivered <= boxes_of(user.scene()).keys()
    assert any(name.endswith("_rescale") for name in delivered)


EDITS = [
    {"input_shape": "image:2,3,64,64", "dynamic_batch_size": None},
    {"input_shape": "image:-1,3,64,64", "dynamic_batch_size": "1,2,4"},
    {"input_shape": "wrong:1,3", "dynamic_batch_size": None},
    {"out_nodes": "/block/Add:0"},
    {"out_nodes": None},
    {"keep_nodes": ("/head/view/Shape",)},
    {"precision_mode": "force_fp32"},
    {"soc_version": "Ascend310B4"},
    {"max_opset": 13},
    {"device_id": 3},
]


def test_any_run_of_edits_undos_and_cancels_exports_what_convert_would(user, model, tmp_path):
    user.open(model)
    for seed in range(3):
        chance = random.Random(seed)
        for _ in range(25):
            step = chance.choice(["edit", "edit", "edit", "undo", "redo", "cancel", "reload", "wait", "draw"])
            if step == "edit":
                user.edit(**chance.choice(EDITS))
            elif step == "wait":
                user.wait(lambda: not user.status.startswith(("Preparing", "Reading")))
            elif step == "draw":
                QApplication.processEvents()
            else:
                user.window.commands[step].trigger()
        if user.window.session.blockers:
            user.edit(**EDITS[seed % 2], soc_version=CHIP)
        user.export(tmp_path / "out")
        user.settle()
        assert contents(tmp_path / "out") == convert(model, tmp_path / f"{seed}", *flags_for(user.settings))


def test_a_setting_that_cannot_bear_on_the_model_runs_no_stage_again(user, model, tmp_path):
    user.open(model)
    steps, forecast = user.window.session.lane.timeline.steps, user.window.session.results.forecast
    for changes in ({"device_id": 3}, {"log": "debug", "om_file_path": "board"}, {"rank_id": 1}):
        user.edit(**changes)
        assert user.window.session.results.forecast == forecast
        user.settle()
    assert user.window.session.lane.timeline.steps == steps
    assert "--log=debug" in user.command
    user.export(tmp_path / "out")
    user.settle()
    assert user.log.count("A library prints") == 1
    assert contents(tmp_path / "out") == convert(model, tmp_path / "fresh", *flags_for(user.settings))


def test_an_export_keeps_its_own_settings_and_waits_for_their_checks(user, model, tmp_path):
    user.open(model, forecast=False)
    user.make_worker("linger")
    user.edit(input_shape="image:2,3,64,64")
    exported = user.settings
    user.export(tmp_path / "out")
    user.edit(input_shape="image:3,3,64,64")
    user.wait(lambda: user.log.count("A library prints") > 1)
    assert not (tmp_path / "out/report.json").exists()
    user.make_worker()
    user.settle()
    assert contents(tmp_path / "out") == convert(model, tmp_path / "fresh", *flags_for(exported))
    assert "image:3,3,64,64" in user.command


def test_the_example_has_something_in_every_panel_and_problems_lead_to_their_cause(user):
    user.do("example")
    user.wait(lambda: user.status == "Verified")
    workspace = user.window.workspace
    assert user.problems
    assert user.reports.progress.table.topLevelItemCount() >= 4
    assert CHIP in user.reports.progress.heading.text()
    assert f"--soc_version={CHIP}" in user.command

    user.edit(input_shape="imgae:1,3,64,64")
    user.settle()
    assert user.status == "Not prepared"
    assert user.scene() is None
    assert user.scene(Graph.SOURCE)
    row = next(row for row in user.problems.values() if row.problem.remedy)
    user.press(row, row.problem.remedy.label)
    user.settle()
    assert user.status == "Verified"

    user.edit(input_shape="image:1,3,64,64", node_attributes={"/head/fc/Gemm": {"transB": "0"}})
    user.settle()
    row = next(row for row in user.problems.values() if row.problem.nodes)
    user.press(row, "Show")
    user.wait(lambda: workspace.graphs.view.selection == row.problem.nodes[0])


def test_what_cannot_be_written_or_compiled_says_why(user, model, tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)
    user.open(model, verify=False)
    user.export(model / "under a file")
    user.settle()
    assert user.banner.startswith("Nothing was exported.")

    user.export(tmp_path / "out", "compile")
    user.wait(lambda: "compile.no-atc" in user.problems)
    assert "no .om" in user.banner
    assert (tmp_path / "out/build.sh").is_file()

    user.type_into("Size batch", "four")
    user.export(tmp_path / "typo")
    assert user.banner.startswith("Not ready to export.")

    user.edit(offline=False)
    assert not user.window.commands["compile"].isEnabled()
    assert "Compile to an .om" in user.window.commands["compile"].toolTip()
