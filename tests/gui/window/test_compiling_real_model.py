"""A published model goes from the window through a build host to an .om."""

import pytest

from tests.benchmarks.models import MODELS
from tests.support.atc import recorded_call
from tests.support.hosts import build_host

pytestmark = pytest.mark.download


@pytest.mark.parametrize("kind", ["local", "ssh"])
def test_minilm_is_compiled(user, kind, tmp_path, monkeypatch):
    minilm, om = MODELS["minilm"], tmp_path / "out/model.om"
    path = minilm.path
    with build_host(kind, tmp_path, monkeypatch) as machine:
        user.choose_host(machine.host.name)
        user.open(path)
        user.edit(input_shape=minilm.input_shape, forecast=False)
        user.settle()
        user.export(om.parent, "compile")
        user.wait(lambda: user.banner == f"atc built {om}.")
        user.settle()
        assert (recorded_call(om)["flags"]["input_shape"], machine.runs) == (minilm.input_shape, 1)
