"""The window's preferences, as each release in tests/released stored them."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QSettings, QSize

from omforge.settings.declaration import Group
from omforge.settings.hosts import preferences_folder
from omforge_gui import preferences, theme
from tests.support.window import User

STORED = sorted(Path(__file__).parents[2].glob("released/*/window.conf"))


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
