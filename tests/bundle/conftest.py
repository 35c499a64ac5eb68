import pytest

from tests.support.bundles import write_source


@pytest.fixture
def source(tmp_path):
    return write_source(tmp_path / "private models/m.onnx")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out (new) é"
