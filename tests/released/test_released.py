"""Each folder here holds files as that release wrote them. Never change them: add a folder for a new one."""

import hashlib
import json
import shutil
import tomllib
from pathlib import Path

import pytest
from xxhash import xxh3_128_hexdigest

from omforge import api
from omforge.bundle.build import compile_bundle
from omforge.bundle.manifest import MANIFEST, Manifest, read_manifest
from omforge.bundle.reading import read_report
from omforge.bundle.record import recorded_build
from omforge.model.example import write_example
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.dialects.project import project_text
from omforge.settings.hosts import hosts_file, load_hosts, preferences_folder, save_hosts
from omforge.settings.options import Settings
from omforge.settings.pending_builds import pending_build
from omforge.toolchain.logs.source_map import read_source_map
from omforge.views.progress import ignore_progress
from omforge.views.report import report_json
from tests.support.atc import complete_cann, hide_cann, install_atc


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    folder = shutil.copytree(request.param, tmp_path.resolve() / "stored")
    add_model(folder / "bundle", tmp_path / "made", request.param.name)
    return folder


def add_model(bundle, scratch, release):
    """No model is kept here, so one is prepared anew, and listed in the manifest as that release would."""
    settings = Settings(
        soc_version="Ascend310P3", input_shape="image:-1,3,64,64", dynamic_batch_size=(1, 4), verify=False
    )
    api.convert(write_example(scratch), scratch / "bundle", settings, compile="never")
    content = next((scratch / "bundle").glob("*.onnx")).read_bytes()
    (bundle / "example_prepared.onnx").write_bytes(content)
    manifest = json.loads((bundle / MANIFEST).read_bytes())
    first_mark = f"{len(content)}:{hashlib.sha256(content).hexdigest()}"
    manifest["files"]["example_prepared.onnx"] = (
        first_mark if release == "0.1.0" else xxh3_128_hexdigest(content)
    )
    (bundle / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def without_additions(now, then):
    """Later versions may add keys at any depth."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def test_a_project_that_sets_every_option(stored):
    project = read_settings_file(stored / "project.toml")
    assert not project.problems
    assert tomllib.loads(project_text(project.settings, project.model, stored)) == toml(
        stored / "project.toml"
    )


def test_the_hosts(stored):
    shutil.copytree(stored / "preferences", preferences_folder())
    save_hosts(load_hosts().values())
    assert toml(hosts_file()) == toml(stored / "preferences/hosts.toml")


def test_a_build_that_was_left_running(stored):
    (file,) = (shutil.copytree(stored / "preferences", preferences_folder()) / "pending").iterdir()
    left = json.loads(file.read_bytes()) | {"folder": str(stored / "bundle")}
    file.write_text(json.dumps(left), encoding="utf-8")
    found = pending_build(stored / "bundle")
    assert (found.host, found.key) == (left["host"], left["key"])


def test_the_report_and_the_source_map(stored):
    for name, text in (
        ("report.json", report_json(read_report(stored / "bundle"))),
        ("source-map.json", read_source_map(stored / "bundle").to_json()),
    ):
        then = json.loads((stored / "bundle" / name).read_bytes())
        assert without_additions(json.loads(text), then) == then


def test_the_record_of_a_build(stored):
    bundle, digest = stored / "bundle", hashlib.sha256(b"built").hexdigest()
    record, built = bundle / "atc-output/build.json", read_report(bundle).built
    record.write_bytes(record.read_bytes().replace(built.om_sha256.encode(), digest.encode()))
    (bundle / "example.om").write_bytes(b"built")
    assert vars(recorded_build(bundle, "example.om")) == vars(built) | {"om_sha256": digest}


@pytest.mark.parametrize("name", ["project.toml", "build.sh"])
def test_a_bundles_settings(stored, name):
    read = read_settings_file(stored / "bundle" / name)
    assert (read.model.name, read.settings.dynamic_batch_size) == ("example_prepared.onnx", (1, 4))
    assert read.settings.keep_dtype.is_file()


def test_a_bundle_counts_as_unedited(stored):
    listed = json.loads((stored / "bundle" / MANIFEST).read_bytes())["files"]
    assert read_manifest(stored / "bundle").intact(stored / "bundle") == set(listed)


def test_a_bundle_compiles(stored, tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)
    complete_cann(install_atc(tmp_path, monkeypatch), npu="310P3")
    bundle = stored / "bundle"
    assert compile_bundle(bundle, read_report(bundle), "always", ignore_progress).exit_status == 0
    assert (bundle / "example.om").is_file()


def test_a_bundle_is_replaced_as_omforges_own(stored, tmp_path):
    settings = Settings(soc_version="Ascend310P3", verify=False)
    api.convert(write_example(tmp_path), stored / "bundle", settings, compile="never")
    assert not (stored / "bundle/previous").exists()
    assert not (stored / "bundle/example.keep_dtype.cfg").exists()


def test_the_first_releases_fingerprint_of_a_large_file(tmp_path):
    (tmp_path / "m.onnx").write_bytes(bytes(3 << 20))
    manifest = Manifest({"m.onnx": f"{3 << 20}:{hashlib.sha256(bytes(1 << 20)).hexdigest()}"})
    assert manifest.intact(tmp_path) == {"m.onnx"}
