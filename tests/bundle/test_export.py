"""What a bundle holds."""

import json
import shutil
from html.parser import HTMLParser

import onnx
import pytest

from omforge.api import convert
from omforge.bundle.export import export_bundle
from omforge.bundle.report import build_report
from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.model import write
from omforge.model.source import read_source
from omforge.pipeline import Conversion
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.options import Settings
from omforge.views.progress import ignore_progress
from omforge.views.verification import Verdict, Verification
from tests.support.atc import build_bundle, recorded_call
from tests.support.bundles import AIPP, contents, export, write_source, write_text

HOSTILE = "<script>'\"$(touch pwned)`touch pwned`{{7*7}}"


def side_files(folder):
    return {
        "keep_dtype": write_text(folder / "a/my list.cfg", "\ufefftwin\r\n# why\r\nproject\r\n"),
        "insert_op_config_file_path": write_text(folder / "b/my list.cfg", AIPP),
        "op_debug_config": write_text(folder / "debug.onnx", "op_debug_config=oom\n"),
    }


def test_the_files_and_the_report(source, out):
    export(source, out, rank_id=3, verify=True)
    report = json.loads((out / "report.json").read_bytes())
    files = ["build.sh", "m_prepared.onnx", "mslite.cfg", "project.toml", "report.html", "report.json"]
    files.append("source-map.json")
    assert report["files"] == files
    assert sorted(path.name for path in out.iterdir()) == [".omforge-files.json", *files]
    assert (report["verification"], report["rank_id"], report["om"]) == ("passed", 3, None)
    assert "no .om yet" in report["om_reason"]
    assert report["node_counts"] == {"source": 4, "simplified": 3, "prepared": 3}
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": [1, 3, 8, 64]}]
    assert report["atc_command"] in (out / "build.sh").read_text(encoding="utf-8")
    assert build_bundle(out).name == "m.om"


def test_side_files_are_cleaned_translated_and_kept_apart(source, out):
    export(source, out, **side_files(source.parent))
    shutil.rmtree(source.parent)
    flags = recorded_call(build_bundle(out))["flags"]
    assert (out / flags["keep_dtype"]).read_bytes() == b"first\nproject\n"
    assert b"RGB888_U8" in (out / flags["insert_op_conf"]).read_bytes()
    assert len(list(out.glob("*.onnx"))) == 1


def test_a_bundle_does_not_depend_on_where_it_was_made(tmp_path):
    bundles = []
    for user in ("alice", "bob"):
        source = write_source(tmp_path / user / "m.onnx")
        files = side_files(source.parent)
        write_text(files["keep_dtype"], "first\nfirst\nOpType::MatMul\n")  # draws remarks that name the file
        export(source, tmp_path / user / "out", **files)
        bundles.append(contents(tmp_path / user / "out"))
    assert bundles[0] == bundles[1]


def test_the_project_describes_the_bundle_wherever_it_is(source, out, tmp_path):
    export(source, out, precision_mode="force_fp32", **side_files(source.parent))
    moved = out.rename(tmp_path / "moved")
    project = read_settings_file(moved / "project.toml")
    assert project.model == moved / "m_prepared.onnx"
    convert(project.model, tmp_path / "again", project.settings, compile="never")
    for name in ("build.sh", "project.toml", "m.keep_dtype.cfg"):
        assert (tmp_path / "again" / name).read_bytes() == (moved / name).read_bytes()


def test_the_build_script_imports_as_the_command_that_it_runs(source, out):
    export(source, out, precision_mode="force_fp32")
    imported = read_settings_file(out / "build.sh")
    assert (imported.model, imported.faulty) == (out / "m_prepared.onnx", False)
    assert imported.flags == recorded_call(build_bundle(out))["flags"]


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("my model (2).onnx", "my_model_2"),
        ("-rf $(x)'é.onnx", "rf_x"),
        ("模型.v1.onnx", "模型.v1"),
        ("net.omni.onnx", "net_omni"),
        ("é.onnx", "model"),
        ("模" * 80 + ".onnx", "模" * 64),
    ],
)
def test_any_file_name_builds(tmp_path, out, name, stem):
    export(
        write_source(tmp_path / name),
        out,
        input_shape="x:1~4,3,8,64",
        host_env_cpu="aarch64",
        host_env_os="linux",
    )
    assert build_bundle(out).name == f"{stem}_linux_aarch64.om"


@pytest.mark.parametrize(
    ("options", "name"),
    [({}, "m"), ({"om_file_path": "out/net"}, "net"), ({"om_file_path": "net", "dump_model_name": "g"}, "g")],
)
def test_the_dump_file_names_the_model_as_it_is_built(source, out, options, name):
    export(source, out, dump_path="/data/转储", **options)
    dump = json.loads((out / "dump.json").read_bytes())["dump"]
    assert (dump["dump_path"], dump["dump_list"]) == ("/data/转储", [{"model_name": name}])
    assert recorded_call(build_bundle(out))["flags"]["output"] == name


def test_the_profiling_file(source, out):
    export(source, out, profiling_path="/data/prof")
    profiler = json.loads((out / "profiling.json").read_bytes())["profiler"]
    assert (profiler["switch"], profiler["output"]) == ("on", "/data/prof")


def test_a_model_too_large_for_one_file_builds_with_its_data(source, out, monkeypatch):
    monkeypatch.setattr(write, "MAX_FILE_BYTES", 1000)
    assert "m_prepared.onnx.data" in export(source, out).files
    assert build_bundle(out).name == "m.om"


def exported(source, out, verdict, problems=()):
    model = read_source(source)
    shapes = {port.name: (1, 3, 8, 64) for port in model.summary.inputs}
    settings = Settings(soc_version="Ascend310P3", input_shape=shapes)
    prepared = Conversion(model, settings, ignore_progress).prepare()
    report = build_report(model, prepared, Verification(verdict, HOSTILE), problems)
    return export_bundle(out, model, prepared, report, ignore_progress, {})


def test_names_stay_text(source, out, tmp_path):
    model = onnx.load(source)
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[1].input[0] = HOSTILE
    onnx.save(model, source)
    problem = Diagnostic(code="any", summary=HOSTILE, cause=HOSTILE, fix=HOSTILE, nodes=(HOSTILE,))
    exported(source, out, Verdict.NOT_RUN, [problem])

    assert recorded_call(build_bundle(out))["flags"]["input_shape"] == f"{HOSTILE}:1,3,8,64"
    assert not list(tmp_path.rglob("pwned"))
    page, tags, texts = HTMLParser(), [], []
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append(tag), texts.append
    page.feed((out / "report.html").read_text(encoding="utf-8"))
    assert not {"script", "link", "img"} & set(tags)
    assert texts.count(HOSTILE) == 5


def test_a_model_that_failed_verification_is_not_written(source, out):
    with pytest.raises(OmforgeError, match="does not match the source"):
        exported(source, out, Verdict.FAILED)
    assert not out.exists()
