import os
import signal
import sys

import onnx
import pytest

from omforge.model.example import write_example
from omforge.protocol import Export
from omforge.views.scene import Graph
from tests.support.bundles import contents
from tests.support.window import CHIP


@pytest.fixture
def model(tmp_path):
    return write_example(tmp_path / "models")


def worker_id(user):
    return user.window.worker.process.processId()


def begin_verifying(user, order, **changes):
    seen = user.log.count("Native code prints")
    user.make_worker(order)
    user.edit(**changes)
    user.wait(lambda: user.log.count("Native code prints") > seen and user.status.startswith("Verifying"))


def inspect(user, name):
    user.window.workspace.graphs.go_to(name, Graph.PREPARED)
    user.wait(lambda: name in user.window.workspace.graphs.inspector.toPlainText().splitlines())


def test_a_worker_killed_in_mid_run_is_replaced_and_every_setting_is_kept(user, model, tmp_path):
    user.open(model, forecast=False)
    begin_verifying(user, "linger", input_shape="image:2,3,64,64", device_id=2)
    settings = user.settings
    user.export(tmp_path / "out")
    os.kill(worker_id(user), signal.SIGTERM)
    user.wait(lambda: "The worker stopped" in user.banner)
    assert "The export did not finish" in user.banner
    user.make_worker()
    user.settle()
    assert user.status == "Verified"
    assert user.settings == settings
    assert "image:2,3,64,64" in user.command
    assert not (tmp_path / "out").exists()


def test_a_job_that_kills_every_worker_is_not_tried_for_ever(user, model):
    user.make_worker("crash")
    user.open(model)
    assert "status 7" in user.banner
    assert "Reload" in user.banner
    assert user.log.count("Native code prints") == 2
    assert worker_id(user) == 0
    user.press(user.window.banner, "Show Log")
    assert user.reports.log.isVisible()

    user.make_worker("raise")
    user.do("reload")
    user.settle()
    assert "planted" in user.problems["worker.fault"].problem.cause
    user.wait(lambda: "Traceback" in user.log)


@pytest.mark.parametrize("command", [("no-such-program",), (sys.executable, "-c", "raise SystemExit(3)")])
def test_a_worker_that_cannot_start_is_reported(user, model, command):
    user.quit()
    user.worker_command = command
    user.start().open(model)
    assert "The worker stopped" in user.banner
    assert user.settings.soc_version == CHIP


@pytest.mark.parametrize(("order", "is_replaced"), [("linger", False), ("hang", True)])
def test_cancel_is_immediate_and_loses_nothing(user, model, order, is_replaced):
    user.open(model, forecast=False)
    first_worker = worker_id(user)
    begin_verifying(user, order, input_shape="image:2,3,64,64")
    inspect(user, "/head/Softmax")
    user.do("cancel")
    assert user.status == "Not verified"
    assert user.scene()

    user.wait(lambda: user.window.worker.ready and not user.window.session.lane.running)
    assert (worker_id(user) != first_worker) == is_replaced
    assert user.banner == ""
    user.make_worker()
    inspect(user, "/stem/Relu")
    user.do("undo")
    user.settle()
    assert user.status == "Verified"
    assert "image:1,3,64,64" in user.command


def test_no_all_clear_is_given_before_the_checks_have_ended(user, model):
    user.open(model, forecast=False)
    said = user.look_at("problems").empty.text
    begin_verifying(user, "linger", input_shape="image:2,3,64,64")
    assert said() == "No problems so far."
    user.do("cancel")
    assert said() == "No problems so far."
    user.make_worker()
    user.do("undo")
    user.settle()
    assert said() == "No problems found."


def test_a_model_that_is_exported_again_is_reloaded_even_after_a_half_written_state(user, model):
    user.open(model, forecast=False)
    user.edit(input_shape="image:2,3,64,64")
    settings, network = user.settings, onnx.load(model)

    model.write_bytes(model.read_bytes()[:5000])
    user.wait(lambda: user.status == "Not opened")
    assert user.scene(Graph.SOURCE) is None

    network.graph.node[2].op_type = "Tanh"
    onnx.save(network, model, save_as_external_data=True, location="weights.bin")
    user.wait(lambda: "Tanh" in user.operators() and user.status == "Verified")
    assert user.settings == settings

    weights = model.with_name("weights.bin")
    weights.rename(elsewhere := model.parent.parent / "weights.bin")
    user.wait(lambda: user.status == "Not opened")
    elsewhere.rename(weights)
    user.wait(lambda: user.status == "Verified")


def test_a_side_file_is_checked_again_when_it_changes(user, model, tmp_path):
    kept = tmp_path / "keep.cfg"
    kept.write_text("/head/Softmax\n", encoding="utf-8")
    user.open(model, forecast=False)
    user.edit(keep_dtype=kept)
    user.settle()
    assert user.status == "Verified"
    kept.unlink()
    user.wait(lambda: user.status == "Not prepared")
    assert "keep.cfg changed" in user.banner


def test_a_model_replaced_during_an_export_leaves_the_earlier_bundle_and_the_settings(user, model, tmp_path):
    out = tmp_path / "out"
    user.open(model, forecast=False)
    user.export(out)
    user.wait(lambda: user.banner.startswith("Exported"))
    before = contents(out)
    begin_verifying(user, "linger", input_shape="image:2,3,64,64")
    settings, network = user.settings, onnx.load(model)
    user.export(out)
    user.edit(device_id=1)  # the preview is dropped, and the export lingers in its place
    user.wait(lambda: isinstance(user.window.session.lane.running, Export))
    user.wait(lambda: user.log.count("Native code prints") == 3)
    network.graph.node[2].op_type = "Tanh"
    onnx.save(network, model)
    user.wait(lambda: "changed on disk" in user.banner)
    user.make_worker()
    user.wait(lambda: "Tanh" in user.operators() and user.status == "Verified")
    assert user.banner.startswith("Nothing was exported")
    assert (contents(out), user.settings) == (before, settings.updated({"device_id": 1}))
