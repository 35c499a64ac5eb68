import pytest

from tests.support.hosts import KINDS, build_host


@pytest.fixture(params=KINDS)
def machine(request, tmp_path, monkeypatch):
    with build_host(request.param, tmp_path, monkeypatch) as machine:
        yield machine
