"""A kill or a Ctrl-C after each single step of replacing a bundle, or its .om."""

import hashlib
import json
import os
import shutil
from contextlib import contextmanager
from itertools import count

import pytest

from tests.support.atc import hide_cann, install_atc, succeeding
from tests.support.bundles import contents, export, write_source, write_text


@contextmanager
def after_each_rename(action):
    def replace(origin, target, rename=os.replace):
        rename(origin, target)
        action()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace)
        yield


@contextmanager
def as_kills_would_leave(folder):
    """Yields copies of the folder, which are taken as the work goes on."""
    copies = []
    with after_each_rename(lambda: copies.append(shutil.copytree(folder, f"{folder}-{len(copies)}"))):
        yield copies
    copies[:] = [folder.parent / copy for copy in copies]


def assert_true_to_its_report(folder):
    if (folder / "report.json").exists():
        report = json.loads((folder / "report.json").read_bytes())
        assert {*report["files"], report["om"] or "build.sh"} <= contents(folder).keys()
        if report["built"]:
            digest = hashlib.sha256((folder / report["om"]).read_bytes()).hexdigest()
            assert digest == report["built"]["om_sha256"]


@pytest.fixture
def used(source, out):
    """A bundle that has been built, edited and added to."""
    export(source, out)
    for name in ("m.om", "mslite.cfg", "notes.txt"):
        write_text(out / name, f"my {name}")
    return out


@pytest.mark.parametrize("seed", [0, 1], ids=["same model", "another model"])
def test_a_killed_export_loses_nothing_and_the_next_mends_it(source, used, tmp_path, seed):
    write_source(source, seed)
    export(source, tmp_path / "fresh")
    with as_kills_would_leave(used) as leftovers:
        export(source, used)
    assert len(leftovers) > 10
    for folder in leftovers:
        assert_true_to_its_report(folder)
        export(source, folder)
        files = contents(folder)
        assert {b"my m.om", b"my mslite.cfg", b"my notes.txt"} <= set(files.values())
        assert files["m_prepared.onnx"] == (tmp_path / "fresh/m_prepared.onnx").read_bytes()
        assert "m.om" not in files or seed == 0
        assert [name for name in files if name.startswith(".")] == [".omforge-files.json"]


def test_an_interrupted_export_leaves_the_folder_as_it_was(source, used):
    write_source(source, seed=1)
    before = contents(used)
    for step in count():
        renames = count()

        def interrupt(step=step, renames=renames):
            if next(renames) == step:
                raise KeyboardInterrupt

        try:
            with after_each_rename(interrupt):
                export(source, used)
            break
        except KeyboardInterrupt:
            assert contents(used) == before
    assert step > 10


def test_a_killed_build_is_never_reported_as_another(source, out, tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)
    install_atc(tmp_path, monkeypatch, succeeding(note="first"))
    export(source, out, "always")
    install_atc(tmp_path, monkeypatch, succeeding(note="from a newer CANN"))
    with as_kills_would_leave(out) as leftovers:
        assert export(source, out, "always").om == "m.om"
    for folder in leftovers:
        assert_true_to_its_report(folder)

    littered = next(folder for folder in leftovers if list(folder.glob(".omforge-arriving-*")))
    export(source, littered, "always")
    assert [path.name for path in littered.glob(".*")] == [".omforge-files.json"]
