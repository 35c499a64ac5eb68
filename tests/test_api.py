"""Where a program would expect what the shell does."""

import pytest

from omforge import api
from omforge.diagnostics import SettingsError
from omforge.model.example import write_example
from omforge.settings.options import Settings

SETTINGS = Settings(soc_version="Ascend310P3", verify=False)


@pytest.mark.parametrize("mode", [False, "no"])
def test_an_unknown_compile_mode_is_refused_before_any_work(mode, tmp_path):
    with pytest.raises(SettingsError, match="'auto', 'always' or 'never'"):
        api.convert(write_example(tmp_path), tmp_path / "out", SETTINGS, compile=mode)
    assert not (tmp_path / "out").exists()


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    write_example(tmp_path)
    assert api.inspect("~/example.onnx").inputs[0].name == "image"
    api.convert("~/example.onnx", "~/out", SETTINGS, compile="never")
    assert (tmp_path / "out" / "report.json").is_file()
