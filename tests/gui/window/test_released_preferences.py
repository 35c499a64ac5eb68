"""The window's preferences, as each release in tests/released stored them."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QSettings, QSize

from omforge.settings.declaration import Group
from omforge.settings.hosts import preferences_folder
from omforge.settings.options import Settings
from omforge_gui import preferences, theme
from omforge_gui.session.past_exports import past_exports
from tests.support.window import User

STORED = sorted(Path(__file__).parents[2].glob("released/*/window.conf"))
EXPORTS = sorted(Path(__file__).parents[2].glob("released/*/preferences/exports.json"))


@pytest.mark.parametrize("stored", STORED, ids=lambda file: file.parent.name)
def test_the_window_opens_as_it_was_left(qtbot, user_folder, stored):
    shutil.copytree(stored.with_name("preferences"), preferences_folder())
    file = Path(QSettings().fileName())
    file.parent.mkdir(exist_ok=True)
    shutil.copy(stored, file)
    user = User(qtbot, user_folder).start()
    window = user.window
    shown = window.size(), theme.is_dark(), window.session.host.name
    is_open = window.workspace.form.sections[Group.PRECISION].is_open
    user.quit()
    assert (*shown, is_open) == (QSize(790, 555), True, "机房 atlas", True)
    assert preferences.recent_files() == [Path("/models/模型, 2/mine.toml"), Path("/models/net.onnx")]
    assert preferences.graphs_are_horizontal() == (stored.parent.name != "0.1.0")


@pytest.mark.parametrize("stored", EXPORTS, ids=lambda file: file.parents[1].name)
def test_a_past_export_is_found_with_its_settings(stored):
    shutil.copytree(stored.parent, preferences_folder())
    (export,) = past_exports(Path("/models/example.onnx"))
    assert export.folder == Path("/models/out")
    assert export.settings == Settings(
        soc_version="Ascend310P3", input_shape="image:2,3,64,64", out_nodes="/stem/Relu:0", verify=False
    )
