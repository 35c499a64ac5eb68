"""The one test that meets Huawei's own atc. It runs wherever this computer has one."""

import pytest

from omforge import api
from omforge.diagnostics import errors_in
from omforge.model.example import write_example
from omforge.settings.hosts import THIS_COMPUTER
from omforge.settings.options import Settings
from omforge.toolchain.doctor import check_host
from omforge.toolchain.om.read import read_om
from omforge.toolchain.om.summary import summarise
from omforge.views.atc_steps import AtcStep
from omforge.views.builds import BuildEvent


@pytest.mark.cann
def test_the_example_compiles_with_the_real_atc(tmp_path):
    check = check_host(THIS_COMPUTER)
    if not check.cann_home:
        pytest.skip("this computer has no CANN")
    assert not errors_in(check.problems)
    chip, events = (check.npus or check.chips)[0], []
    settings = Settings(soc_version=chip, input_shape="image:1,3,64,64")
    report = api.convert(
        write_example(tmp_path), tmp_path / "out", settings, compile="always", progress=events.append
    )
    assert report.om, report.problems
    assert summarise(read_om(tmp_path / "out" / report.om)).soc_version == chip
    activities = {event.activity for event in events if isinstance(event, BuildEvent)}
    assert any(activity.startswith(AtcStep.KERNELS.label) for activity in activities)
