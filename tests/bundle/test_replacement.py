"""Exporting into a folder that already holds something."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from omforge.api import convert
from omforge.bundle.build import compile_bundle
from omforge.bundle.manifest import MANIFEST, fingerprint
from omforge.bundle.reading import read_report
from omforge.diagnostics import OmforgeError
from omforge.settings.dialects.files import read_settings_file
from omforge.views.progress import Cancelled, Stage, ignore_progress
from tests.support.atc import REPOSITORY, SUCCEED, install_atc
from tests.support.bundles import contents, export, write_source, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and POSIX limits")


def while_writing(action):
    """A listener that acts once part of the model has been written."""
    return lambda event: event.stage is Stage.WRITE and "MB" in event.message and action()


def assert_refused(folder, message, *arguments, **options):
    before = contents(folder)
    with pytest.raises(OmforgeError, match=message):
        export(*arguments, **options)
    assert contents(folder) == before


def test_a_second_export_leaves_what_a_first_would_and_the_users_files(source, out, tmp_path):
    export(write_source(tmp_path / "older.onnx"), out, dump_path="/dumps")
    write_text(out / "notes.txt", "mine")
    export(source, out)
    export(source, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh") | {"notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["build.sh", "project.toml", "m_prepared.onnx", "m.om", "report.json/x"])
def test_a_strangers_file_is_never_overwritten(source, out, name):
    write_text(out / name, "mine")
    assert_refused(out, "is in the way", source, out)


def test_the_source_and_its_side_files_may_share_the_folder(source):
    keep = write_text(source.parent / "keep_dtype.cfg", "twin\n")
    before = contents(source.parent)
    export(source, source.parent, keep_dtype=keep)
    export(source, source.parent)
    assert before.items() <= contents(source.parent).items()


def test_a_bundles_own_file_is_safe_while_it_is_an_input(source, out):
    export(source, out, keep_dtype=write_text(source.parent / "keep.cfg", "first\n"))
    assert_refused(out, "This conversion reads it", out / "m_prepared.onnx", out, out_nodes="sum:0")
    keep = out / "m.keep_dtype.cfg"
    export(source, out, keep_dtype=keep)
    assert keep.read_bytes() == b"first\n"
    write_text(keep, "twin\n")
    assert_refused(out, "This conversion reads it", source, out, keep_dtype=keep)


def test_the_sources_external_data_may_lie_in_the_folder(source):
    onnx.save(onnx.load(source), source, save_as_external_data=True, location="mslite.cfg")
    assert_refused(source.parent, "This conversion reads it", source, source.parent)


def test_a_bundles_project_can_be_changed_and_exported_where_it_lies(source, out):
    export(source, out)
    project = read_settings_file(out / "project.toml")
    convert(project.model, out, project.settings.updated({"precision_mode": "force_fp32"}), compile="never")
    assert b"--precision_mode=force_fp32" in (out / "build.sh").read_bytes()
    assert not (out / "previous").exists()


@pytest.fixture
def large(source, out):
    """The prepared model of an export."""
    model = onnx.load(source)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.ones((64, 1 << 14), "f"), "w"))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, source)
    export(source, out)
    return out / "m_prepared.onnx"


def test_one_edited_weight_of_a_large_model_is_neither_compiled_nor_lost(
    large, source, out, tmp_path, monkeypatch
):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    edited = bytearray(large.read_bytes())
    edited[(1 << 20) + 1000] ^= 1
    large.write_bytes(edited)
    os.utime(large, (1e9, 1e9))
    with pytest.raises(OmforgeError, match="was changed"):
        compile_bundle(out, read_report(out), "always", ignore_progress)
    export(source, out)
    assert (out / "previous/m_prepared.onnx").read_bytes() == edited


def test_a_large_model_that_was_only_copied_is_replaced(large, source, out):
    large.touch()
    export(source, out)
    assert not (out / "previous").exists()


def test_edits_to_a_bundle_are_not_lost(source, out):
    export(source, out)
    write_text(out / "build.sh", "my own flags")
    assert "build.sh was moved to previous/" in str(export(source, out).problems[-1])
    assert (out / "previous/build.sh").read_bytes() == b"my own flags"
    write_text(out / "project.toml", "my project")
    assert_refused(out, "your project", source, out)


@posix_only
def test_the_list_of_own_files_is_distrusted(source, out, tmp_path):
    export(source, out)
    secret, om = write_text(tmp_path / "outside/a.txt", "mine"), write_text(tmp_path / "outside/a.om", "mine")
    (out / "door").symlink_to(secret.parent)
    (out / "link.txt").symlink_to(secret)
    names = ["../outside/a.txt", str(secret), "door/a.txt", "link.txt", "", ".", "a\0b", "n" * 999]
    listed = json.loads((out / MANIFEST).read_bytes())
    for destination in ("../outside/a", "door/a"):
        files = listed["files"] | dict.fromkeys(names, fingerprint(secret))
        write_text(out / MANIFEST, json.dumps(listed | {"files": files, "destination": destination}))
        export(source, out)
        assert secret.read_bytes() == om.read_bytes() == (out / "link.txt").read_bytes()


@pytest.mark.parametrize("text", ["", "[]", '{"files": 3}', "[" * 100_000], ids=len)
def test_an_unreadable_list_owns_nothing(source, out, text):
    export(source, out)
    write_text(out / MANIFEST, text)
    assert_refused(out, "No earlier export lists it", source, out)


@posix_only
def test_a_link_in_place_of_an_own_file_is_not_followed(source, out, tmp_path):
    export(source, out)
    (out / "build.sh").symlink_to((out / "build.sh").rename(tmp_path / "elsewhere.sh"))
    assert_refused(tmp_path, "is in the way", source, out)


def test_an_om_stays_while_it_matches_and_is_then_set_aside(source, out):
    export(source, out)
    write_text(out / "m_linux_aarch64.om", "first")
    assert export(source, out, rank_id=1).om == "m_linux_aarch64.om"

    assert export(write_source(source, seed=1), out).om is None
    write_text(out / "m_linux_aarch64.om", "second")
    assert export(source, out, precision_mode="force_fp32").om is None
    assert {name: data for name, data in contents(out).items() if name.endswith(".om")} == {
        "previous/m_linux_aarch64.om": b"first",
        "previous/2/m_linux_aarch64.om": b"second",
    }


def test_a_folder_that_cannot_be_made(source):
    assert_refused(source.parent, "m.onnx is not a folder", source, source / "out")


@posix_only
def test_a_link_to_the_folder_is_followed_and_stays(source, out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    export(source, tmp_path / "link")
    export(source, tmp_path / "link", rank_id=1)
    assert (tmp_path / "link").is_symlink()
    assert json.loads((out / "report.json").read_bytes())["rank_id"] == 1


@posix_only
def test_a_full_disk(source, out):
    import resource

    export(source, out)
    before, limits = contents(out), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(event):
        writing = event.stage is Stage.WRITE
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]) if writing else limits)

    try:
        with pytest.raises(OmforgeError, match="Free some space"):
            export(source, out, progress=fill_disk, rank_id=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(out) == before


def test_cancel_leaves_no_trace(source, out):
    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled):
        export(source, out / "deeper", progress=while_writing(cancel))
    assert not out.exists()


@pytest.mark.parametrize("stage", [Stage.SIMPLIFY, Stage.VERIFY, Stage.FORECAST, Stage.WRITE])
def test_a_source_that_is_replaced_during_the_run(source, out, tmp_path, stage):
    export(source, out)
    newer = write_source(tmp_path / "newer.onnx", seed=1)

    def replace_source(event):
        if event.stage is stage and newer.exists():
            newer.replace(source)

    assert_refused(out, "changed while it was being read", source, out, progress=replace_source, verify=True)


def test_a_second_run_into_the_folder_is_turned_away(source, out):
    def intrude():
        with pytest.raises(OmforgeError, match="is in use"):
            export(source, out, rank_id=2)
        refusals.append(1)

    refusals = []
    export(source, out, progress=while_writing(intrude), rank_id=1)
    assert refusals
    assert json.loads((out / "report.json").read_bytes())["rank_id"] == 1


def test_a_rename_that_fails_undoes_the_others(source, out, monkeypatch):
    export(source, out)
    write_text(out / "m.om", "built")
    rename = Path.replace

    def held_open(path, target):
        if path.parent.name == ".omforge-unfinished" and path.name == "report.json":
            raise PermissionError(errno.EACCES, "In use")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", held_open)
    assert_refused(out, "In use", write_source(source, seed=1), out)


KILLED_EXPORT = """
import os, sys
from pathlib import Path
from tests.support.bundles import export
sys.addaudithook(lambda event, paths: event == "os.rename" and paths[1] == sys.argv[3] and os._exit(9))
export(Path(sys.argv[1]), Path(sys.argv[2]))
"""


@pytest.mark.parametrize("arriving", [MANIFEST, "m_prepared.onnx"])
def test_a_killed_export_does_not_look_finished_and_the_next_mends_it(source, out, tmp_path, arriving):
    export(source, out)
    write_source(source, seed=1)
    command = [sys.executable, "-c", KILLED_EXPORT, source, out, out.resolve() / arriving]
    assert subprocess.run(command, cwd=REPOSITORY, check=False).returncode == 9
    assert not {"build.sh", "report.json", "report.html"} & contents(out).keys()
    export(source, out)
    export(source, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")
