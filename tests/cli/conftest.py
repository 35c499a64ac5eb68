import json
from dataclasses import dataclass

import onnx
import pytest

from omforge.cli import main

MODEL = """
<ir_version: 8, opset_import: ["" : 13]>
net (float[batch, 4] x, float[batch, width] y) => (float[batch, 4] z) <float[4] w = {1, 2, 3, 4}> {
    [scale] scaled = Mul(x, w)
    same = Identity(scaled)
    total = ReduceMax<axes = [1]>(y)
    [shift] z = Add(same, total)
}
"""


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def errors(self):
        return [problem["code"] for problem in self.json["problems"] if problem["severity"] == "error"]


@pytest.fixture
def omforge(tmp_path, monkeypatch, capfd):
    """Runs the command in a folder that holds net.onnx."""
    folder = tmp_path / "work"
    folder.mkdir()
    onnx.save(onnx.parser.parse_model(MODEL), folder / "net.onnx")
    monkeypatch.chdir(folder)

    def run(*arguments):
        status = main(arguments)
        return Result(status, *capfd.readouterr())

    return run
