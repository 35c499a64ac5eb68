"""A published model goes from the shell through a build host to an .om."""

import json

import pytest

from omforge.cli.app import main
from tests.benchmarks.models import MODELS
from tests.support.atc import recorded_call
from tests.support.hosts import only

pytestmark = pytest.mark.download


@pytest.fixture(scope="module")
def minilm():
    return MODELS["minilm"].path


@only("local", "ssh")
def test_minilm_is_converted_and_compiled(minilm, machine, tmp_path, capsys):
    shapes, om = MODELS["minilm"].input_shape, tmp_path / "out/model.om"
    flags = ["--soc-version=Ascend310P3", f"--input-shape={shapes}", f"--host={machine.host.name}"]
    assert main(["convert", str(minilm), "-o", str(om.parent), *flags, "--no-forecast", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["verification"], report["om"], machine.runs) == ("passed", om.name, 1)
    assert recorded_call(om)["flags"]["input_shape"] == shapes
    assert main(["inspect", str(om)]) == 0
    assert "Ascend310P3" in capsys.readouterr().out
