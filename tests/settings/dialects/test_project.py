import os

import pytest

from omforge.diagnostics import OmforgeError, SettingsError
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.dialects.project import save_project
from omforge.settings.options import Settings


def read(tmp_path, content):
    path = tmp_path / "project.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))
    return read_settings_file(path)


def test_a_project_holds_only_what_was_changed_and_moves_with_its_folder(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    (before / "projects").mkdir(parents=True)
    settings = Settings(input_shape="x:1~8,3", keep_dtype=before / "projects/keep.cfg", verify=True)
    save_project(before / "projects/a.toml", settings, before / "net.onnx")
    before.rename(after)

    assert (after / "projects/a.toml").read_bytes() == (
        b'format_version = 1\nmodel = "../net.onnx"\nkeep_dtype = "keep.cfg"\n'
        b'\n[input_shape]\nx = ["1~8", 3]\n'
    )
    imported = read_settings_file(after / "projects/a.toml")
    assert imported.model == after / "net.onnx"
    assert imported.settings == settings.updated({"keep_dtype": after / "projects/keep.cfg"})


def test_a_file_named_in_an_option_map_is_relative_to_the_project_too(tmp_path):
    imported = read(tmp_path, '[build_options_map]\n"ge.insertOpFile" = "aipp.cfg"')
    assert imported.settings.build_options_map == {"ge.insertOpFile": (tmp_path / "aipp.cfg").as_posix()}


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffformat_version = 1\r\n\t# 注释，“一”\r\nlog\t= "info"\r\ninput_shape = "输入:1,3"\r\n',
        'format_version ＝ 1\nlog ＝ “info”\n【input_shape】\n"输入" = ［1，\u30003］',
    ],
)
def test_a_project_edited_by_hand_reads_like_a_clean_one(tmp_path, content):
    assert read(tmp_path, content).settings == Settings(log="info", input_shape={"输入": [1, 3]})


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("format_version = 2\nnew_option = 1", "project.newer-version", ["Upgrade"]),
        ('format_version = "one"', "project.version", ["format_version = 1"]),
        ('format_version = 1\nsoc_verson = "x"', "settings.unknown-option", ["Line 2", "soc_version"]),
        ('format_version = 1\n\nlog = "loud"', "settings.wrong-value", ["Line 3", "log", "info, debug"]),
        ('format_version = 1\n[input_shape]\nx = ["a"]', "settings.wrong-value", ["Line 2", "input_shape"]),
        ("", "project.empty", ["empty"]),
        ("format_version = 1\nmodel = 3", "settings.wrong-value", ["Line 2", "model"]),
        ("format_version = 1\nlog = info", "project.syntax", ["line 2", "quotes"]),
        ("format_version = 1\n# 注释".encode("gbk"), "settings.unreadable", ["UTF-8"]),
        ("format_version = 1".encode("utf-16-le"), "settings.unreadable", ["UTF-8"]),
    ],
)
def test_a_faulty_project_is_refused(tmp_path, content, code, words):
    with pytest.raises(SettingsError) as refusal:
        read(tmp_path, content)
    (problem,) = refusal.value.problems
    assert problem.code == code
    assert [word for word in words if word not in str(problem)] == []


def test_a_failed_save_keeps_the_earlier_project(tmp_path, monkeypatch):
    path = tmp_path / "a.toml"
    save_project(path, Settings(log="info"), None)

    def disk_is_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OmforgeError, match="No space left"):
        save_project(path, Settings(log="error"), None)
    assert read_settings_file(path).settings.log == "info"
    assert list(tmp_path.iterdir()) == [path]
