import pytest

from omforge.model.example import write_example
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
    panel.cases.activated.emit(0)
    user.wait(lambda: panel.cases.currentIndex() == 0)

    panel.chips.compare.click()
    user.do("cancel")
    assert panel.chips.compare.isEnabled()
    panel.chips.compare.click()
    user.settle()
    assert panel.chips.table.model().rowCount() == 3

    panel.chip_chosen.emit("Ascend310B4")
    user.settle()
    assert "--soc_version=Ascend310B4" in user.command
    assert "Ascend310B4" in panel.heading.text()
    user.edit(precision_mode="allow_fp32_to_fp16")
    assert panel.chips.table.model().rowCount() == 0
