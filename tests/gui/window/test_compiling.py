import pytest
from PySide6.QtCore import QProcess

from omforge.model.example import write_example
from omforge.views.builds import QueueState
from omforge.views.scene import Graph
from omforge_gui.hosts.board import BoardDialog
from tests.benchmarks.models import MODELS
from tests.support.atc import hide_cann, recorded_call, replaying
from tests.support.hosts import build_host, only, survivors
from tests.support.window import save_to


@pytest.fixture
def model(tmp_path):
    return write_example(tmp_path / "models")


@pytest.fixture
def machine(request, user, tmp_path, monkeypatch):
    with build_host(request.param, tmp_path, monkeypatch) as machine:
        user.choose_host(machine.host.name)
        yield machine


@pytest.fixture
def gate(machine, tmp_path):
    """atc waits until this file exists."""
    machine.install(replaying(gate=tmp_path / "gate"))
    return tmp_path / "gate"


def compile_until_it_waits(user, folder):
    seen = user.log.count("Waiting for kernels")
    user.export(folder, "compile")
    user.wait(lambda: user.log.count("Waiting for kernels") > seen)


@only("local", "ssh")
def test_a_compile_can_be_cancelled_and_goes_on_while_the_user_edits(user, machine, model, gate, tmp_path):
    out = tmp_path / "out"
    user.open(model, verify=False)
    compile_until_it_waits(user, out)
    user.wait(lambda: user.status == f"Compiling for Ascend310P3 on {machine.host.place}…")
    user.do("cancel_compile")
    assert "cancelled" in user.banner
    user.wait(user.window.commands["compile"].isEnabled)
    assert not survivors(gate)
    assert not list(out.glob("*.om"))

    compile_until_it_waits(user, out)
    user.edit(input_shape="image:5,3,64,64")
    user.settle()
    assert "image:5,3,64,64" in user.command
    user.export(out)
    assert "Choose another folder" in user.banner

    gate.touch()
    user.wait(user.window.commands["compile"].isEnabled)
    user.settle()
    assert user.banner == f"atc built {out / 'example.om'}."
    assert recorded_call(out / "example.om")["flags"]["input_shape"] == "image:1,3,64,64"
    assert user.reports.build.pages.count() > 1
    assert user.window.session.results.build.comparison
    assert "other settings" in user.graphs.tabs.tabToolTip(3)
    user.do("undo")
    assert user.graphs.tabs.tabToolTip(3) == ""
    user.do("compiled")
    user.wait(lambda: any("Conv2D" in title for title in user.operators(Graph.COMPILED)))


@pytest.fixture
def minilm():
    """Fetched before a host takes over the home folder."""
    return MODELS["minilm"].path


@pytest.mark.download
@only("local", "ssh")
def test_a_real_model_goes_all_the_way(minilm, user, machine, tmp_path):
    om = tmp_path / "out/model.om"
    user.open(minilm)
    user.edit(forecast=False)
    user.type_into("Size sequence_length", "128")
    user.export(om.parent, "compile")
    user.wait(lambda: user.banner == f"atc built {om}.")
    user.do("compiled")
    user.wait(lambda: user.scene(Graph.COMPILED))
    assert user.window.session.results.build.comparison
    assert (recorded_call(om)["flags"]["input_shape"], machine.runs) == (MODELS["minilm"].input_shape, 1)


@only("local")
def test_a_reopened_project_shows_its_build_for_as_long_as_that_is_the_models(user, machine, model, tmp_path):
    project = tmp_path / "mine.toml"
    user.open(model, input_shape="image:2,3,64,64", verify=False)
    user.export(tmp_path / "out", "compile")
    user.wait(lambda: user.banner.startswith("atc built"))
    user.do("save", save_to(project))
    user.quit()

    user.start().drop(project)
    user.do("compiled")
    user.wait(lambda: any("Conv2D" in title for title in user.operators(Graph.COMPILED)))
    assert user.look_at("build").pages.item(0).text() == "Against the plan"
    assert (user.banner, user.graphs.tabs.tabToolTip(3), machine.runs) == ("", "", 1)
    user.window.toolbar.host.changed.emit()  # as after a check of the host
    assert user.graphs.tabs.tabToolTip(3) == ""
    user.edit(device_id=1)
    assert "other settings" in user.graphs.tabs.tabToolTip(3)

    model.write_bytes(model.read_bytes())
    user.do("reload")
    user.settle()
    assert user.scene(Graph.COMPILED) is None


@only("ssh")
def test_a_build_whose_worker_is_killed_is_picked_up(user, machine, model, gate, tmp_path):
    user.open(model, verify=False)
    compile_until_it_waits(user, tmp_path / "out")
    for process in user.window.findChildren(QProcess):
        process.kill()
    user.wait(user.window.pick_up.isVisible)
    user.window.pick_up.pick_up.click()
    gate.touch()
    user.wait(lambda: user.banner.startswith("atc built"))
    user.do("compiled")
    user.wait(lambda: user.scene(Graph.COMPILED))
    assert machine.runs == 1


def test_without_atc_the_banner_leads_to_the_build_hosts(user, model, tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)
    user.open(model, verify=False)
    user.export(tmp_path / "out", "compile")
    user.wait(lambda: "atc was not found" in user.banner)
    titles = []
    answering = user.on_dialog(lambda dialog: (titles.append(dialog.windowTitle()), dialog.reject()))
    user.window.banner.next_step.click()
    answering.stop()
    assert titles == ["Build Hosts"]


@only("ssh")
def test_a_remote_build_outlives_the_window_and_is_picked_up(user, machine, model, gate, tmp_path):
    user.open(model, verify=False)
    compile_until_it_waits(user, tmp_path / "out")
    user.quit()
    assert survivors(gate)

    bar = user.start().window.pick_up
    assert bar.isVisible()
    assert user.window.session.host == machine.host
    bar.pick_up.click()
    gate.touch()
    user.wait(lambda: user.banner.startswith("atc built"))
    user.settle()
    assert machine.runs == 1
    assert user.status == "Compiled for Ascend310P3"
    assert not bar.isVisible()


@only("local")
def test_an_error_of_atc_leads_to_its_source_node(user, machine, model, tmp_path):
    machine.install(replaying(fault="no-kernel"))
    user.open(model, verify=False)
    user.export(tmp_path / "out", "compile")
    user.wait(lambda: "no .om" in user.banner)
    row = next(row for code, row in user.problems.items() if code.startswith("compile."))
    user.press(row, "Show")
    user.wait(lambda: user.graphs.view.selection == row.problem.nodes[0])


@only("local")
def test_an_om_that_is_forecast_to_be_wrong_is_not_called_a_success(user, machine, model, tmp_path):
    user.open(model, precision_mode="force_fp16")
    user.export(tmp_path / "out", "compile")
    user.wait(lambda: user.banner.startswith("atc built"))
    assert user.banner.endswith("forecast to give wrong results.")


@only("local")
def test_a_dynamic_shape_asks_for_the_board_before_the_folder(user, machine, model, tmp_path):
    def answer(dialog):
        if isinstance(dialog, BoardDialog):
            dialog.board.setCurrentIndex(0)
        else:
            dialog.path.setText(str(tmp_path / "out"))
        dialog.confirm.click()

    user.open(model, verify=False)
    user.edit(input_shape="image:1~4,3,64,64")
    user.settle()
    user.do("compile", answer)
    user.wait(lambda: user.banner.startswith("atc built"))
    assert recorded_call(next((tmp_path / "out").glob("*.om")))["flags"]["host_env_cpu"] == "aarch64"


@only("local")
def test_the_queue_starts_from_the_open_model_and_its_settings(user, machine, model, tmp_path):
    user.open(model, verify=False)
    user.edit(log="error")
    user.do("queue")
    queue = user.window.builds.queue
    queue.form.folder.setText(str(tmp_path / "queue"))
    queue.start.click()
    user.wait(lambda: queue.table.topLevelItem(0) and QueueState.BUILT in row_text(queue.table))
    assert "--log=error" in next((tmp_path / "queue").glob("*/build.sh")).read_text(encoding="utf-8")


def row_text(table):
    return " ".join(table.topLevelItem(0).text(column) for column in range(table.columnCount())).lower()


@only("local")
def test_the_compiles_worker_starts_while_the_folder_is_asked_for_and_never_idles(
    user, machine, model, tmp_path
):
    worker = user.window.session.compiler.lane.worker

    def decline(dialog):
        user.wait(lambda: worker.ready)
        dialog.reject()

    user.open(model, verify=False)
    user.do("compile", decline)
    assert worker.process.state() == QProcess.ProcessState.NotRunning

    (tmp_path / "a file").touch()
    user.export(tmp_path / "a file", "compile")
    assert worker.process.state() != QProcess.ProcessState.NotRunning
    user.wait(lambda: user.banner.startswith("Nothing was exported"))
    assert worker.process.state() == QProcess.ProcessState.NotRunning
