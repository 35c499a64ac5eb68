from pathlib import Path

import pytest

from omforge.toolchain.om.read import read_om
from tests.support.om import om_bytes


@pytest.fixture
def cases():
    folder = Path(__file__).parents[4] / "shared" / "cases" / "om"
    if not folder.is_dir():
        pytest.skip("needs the real compiled models beside the repository")
    return folder


@pytest.fixture
def opened(tmp_path):
    def write_and_read(operators, **options):
        (tmp_path / "m.om").write_bytes(om_bytes(operators, **options))
        return read_om(tmp_path / "m.om")

    return write_and_read
