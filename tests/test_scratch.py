import errno
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest

from omforge.scratch import scratch_folder

KILLED = """
import os, sys
from pathlib import Path
from omforge.scratch import scratch_folder
with scratch_folder("work-", Path(sys.argv[1])) as folder:
    (folder / "weights").touch()
    os._exit(0)
"""


def test_what_a_killed_run_has_left_goes_and_a_living_runs_stays(tmp_path):
    (tmp_path / "work-of-the-user").mkdir()
    with scratch_folder("work-", tmp_path) as living:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True)
        assert list(tmp_path.glob("*/weights"))
        with scratch_folder("work-", tmp_path) as latest:
            assert set(tmp_path.iterdir()) == {tmp_path / "work-of-the-user", living, latest}
    assert list(tmp_path.iterdir()) == [tmp_path / "work-of-the-user"]


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/.omforge-scratch").touch()
    (tmp_path / "work-link").symlink_to("elsewhere")
    with scratch_folder("work-", tmp_path):
        assert (tmp_path / "elsewhere/.omforge-scratch").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs flock")
def test_a_disk_without_locks_will_do(tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks available")))
    with scratch_folder("work-", tmp_path) as first, scratch_folder("work-", tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not list(tmp_path.iterdir())
