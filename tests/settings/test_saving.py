import errno
import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from omforge.diagnostics import OmforgeError
from omforge.settings.dialects.saving import save_text
from omforge.settings.hosts import preferences_folder


def test_two_threads_may_save_into_one_folder(tmp_path, monkeypatch):
    both_written = Barrier(2)
    monkeypatch.setattr(os, "fsync", lambda _: both_written.wait())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: save_text(tmp_path / name, name), "ab"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "a", "b": "b"}


def test_a_full_disk_keeps_the_earlier_file_and_says_what_to_do(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OmforgeError, match="Free some space"):
        save_text(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("chosen", ["", "relative"])
def test_preferences_never_land_in_the_working_directory(monkeypatch, chosen):
    monkeypatch.setenv("XDG_CONFIG_HOME", chosen)
    assert preferences_folder().is_absolute()
