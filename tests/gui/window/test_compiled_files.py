import os
import subprocess
import sys

import pytest
from PySide6.QtGui import QImage

from omforge.model.example import write_example
from omforge.views.scene import Graph
from tests.support.om import Op, om_bytes
from tests.support.window import CHIP


@pytest.fixture
def om(tmp_path):
    operators = [Op("x", "Data"), Op("r", "Relu", ("x:0",)), Op("out", "NetOutput", ("r:0",))]
    (tmp_path / "net.om").write_bytes(om_bytes(operators, attributes={"atc_cmdline": "atc --model=net.onnx"}))
    return tmp_path / "net.om"


def test_a_compiled_model_opens_by_itself_and_gives_way_to_a_source(user, om, tmp_path):
    user.drop(write_example(tmp_path))
    user.choose_chip(CHIP)
    user.wait(user.scene)
    user.drop(om)
    user.wait(lambda: "Relu" in user.operators(Graph.COMPILED))
    user.settle()
    assert (user.status, user.command) == (f"Compiled for {CHIP}", "atc --model=net.onnx")
    assert user.window.windowTitle().startswith("net.om")
    assert not user.window.commands["export"].isEnabled()
    assert not user.window.workspace.form.isVisible()

    om.write_bytes(om.read_bytes()[:300])
    user.do("reload")
    user.settle()
    assert user.status == "Not opened"
    assert user.scene(Graph.COMPILED) is None

    user.drop(tmp_path / "example.onnx")
    user.wait(lambda: user.status == "Verified")
    assert user.graphs.graph is Graph.SOURCE
    assert user.window.workspace.form.isVisible()


def save_image(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-c", "from omforge_gui.app import main; main()", *arguments]
    environment["QT_QPA_PLATFORM"] = "xcb" if sys.platform == "linux" else "offscreen"
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def test_a_graph_is_saved_with_no_display(om, tmp_path):
    assert save_image(tmp_path, "--example", "--save-image", "a.png").returncode == 0
    assert QImage(str(tmp_path / "a.png")).height() > 1000
    assert save_image(tmp_path, om.name, "--save-image", "b.svg").returncode == 0
    assert "Relu" in (tmp_path / "b.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("absent.onnx", "--save-image", "a.png"), 1, "absent.onnx"),
        (("net.om", "--save-image", "nowhere/a.png"), 1, "cannot be written"),
        (("net.om", "--save-image", "a.gif"), 2, ".png or .svg"),
        (("--save-image", "a.png"), 2, "needs a model"),
    ],
)
def test_an_image_that_cannot_be_saved_says_why(om, tmp_path, arguments, status, words):
    result = save_image(tmp_path, *arguments)
    assert (result.returncode, words in result.stderr, "Traceback" in result.stderr) == (status, True, False)
    assert not list(tmp_path.glob("a.*"))
