import pytest

from omforge.model.example import write_example
from omforge.settings.hosts import Host, HostKind
from omforge.views.forecast import ERROR_COLOURING
from omforge.views.scene import Graph
from tests.support.window import CHIP


@pytest.fixture
def model(tmp_path):
    return write_example(tmp_path / "models")


def test_the_plan_follows_the_gear_and_compares_chips(user, model):
    user.drop(model)
    user.settle()
    panel = user.look_at("plan")
    assert "once this is settled" in panel.placeholder.text()

    user.choose_chip(CHIP)
    user.edit(input_shape="image:-1,3,64,64", dynamic_batch_size="1,8")
    user.settle()
    assert (panel.cases.count(), panel.cases.currentIndex()) == (2, 1)
    panel.chips.compare.click()
    user.do("cancel")
    assert panel.chips.compare.isEnabled()
    user.wait(lambda: not user.window.session.lane.running)
    panel.cases.activated.emit(0)
    user.wait(lambda: panel.cases.currentIndex() == 0)

    panel.chips.compare.click()
    user.settle()
    assert panel.chips.table.model().rowCount() == 3

    panel.chip_chosen.emit("Ascend310B4")
    user.settle()
    assert "--soc_version=Ascend310B4" in user.command
    assert "Ascend310B4" in panel.heading.text()
    user.edit(precision_mode="allow_fp32_to_fp16")
    assert panel.chips.table.model().rowCount() == 0


def test_a_kernel_leads_to_its_box_and_a_box_to_its_row(user, model):
    user.open(model)
    panel, tasks = user.look_at("plan"), user.window.session.results.sheet.tasks
    panel.kernels.table.picked.emit(2)
    user.wait(lambda: "TransData" in user.operators(Graph.PLAN))
    user.wait(lambda: (user.graphs.graph, user.graphs.view.selection) == (Graph.PLAN, tasks[2].name))
    user.graphs.go_to(tasks[4].name, Graph.PLAN)
    user.wait(lambda: panel.kernels.table.position == 4)


def test_an_overflow_is_mended_by_default_and_an_error_once_a_precision_is_chosen(user, model, tmp_path):
    user.open(model)
    panel = user.look_at("accuracy")
    assert "/head/norm/Pow" in user.problems["forecast.mended"].problem.nodes
    assert "--keep_dtype" in user.command
    assert "float32" in {
        task.dtype for task in user.window.session.results.sheet.tasks if "/norm/" in task.name
    }
    panel.colour.click()
    user.wait(lambda: user.graphs.colours.currentText() == ERROR_COLOURING)
    assert user.graphs.graph is Graph.PREPARED
    panel.compare.click()
    user.settle()
    assert panel.modes.model().rowCount() > 1

    user.edit(precision_mode="force_fp16")
    assert panel.currentWidget() is panel.placeholder
    user.export(tmp_path / "out")
    user.settle()
    assert user.status == "Verified, but it is forecast to give wrong results"
    assert "wrong results" in user.banner
    panel.mend.click()
    user.settle()
    assert user.status == "Verified"

    user.edit(forecast=False)
    user.settle()
    assert "switched off" in panel.placeholder.text()


def test_chips_are_compared_with_the_tables_of_the_chosen_host(user, model, tmp_path):
    tables = tmp_path / "cann/opp/built-in/op_impl/ai_core/tbe/config/ascend910b"
    tables.mkdir(parents=True)
    (tables / "aic-ascend910b-ops-info.json").write_text('{"Relu": {}}')
    session = user.window.session
    user.drop(model)
    user.choose_chip(CHIP)
    session.build_on(Host("mine", HostKind.LOCAL, cann=str(tmp_path / "cann")))
    session.work.compare(("Ascend910B3",))
    user.settle()
    assert [outcome.tables for outcome in session.results.chips] == ["from the CANN installation"]
