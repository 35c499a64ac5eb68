"""A bundle is compiled in two ways, by omforge and by its own build.sh, and they must agree."""

import base64
import json
import os
import shlex
import subprocess
import sys

import pytest

from omforge.bundle.build import compile_bundle
from omforge.diagnostics import ExitStatus, OmforgeError
from omforge.settings.hosts import hosts_file
from omforge.views.progress import Cancelled, ignore_progress
from tests.support.atc import (
    FAILED_BUILDS,
    REPOSITORY,
    STAND_IN,
    SUCCEED,
    complete_cann,
    hide_cann,
    install_atc,
    recorded_call,
    run_build_script,
    succeeding,
    write_cann,
)
from tests.support.bundles import contents, export, write_source, write_text
from tests.support.hosts import survivors
from tests.support.om import om_bytes, stored_weights


@pytest.fixture(autouse=True)
def _bare_machine(tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)


@pytest.fixture(params=["omforge", "build.sh"])
def build(request, source, out):
    """Exports and compiles, and returns the exit status."""

    def build(**options):
        if request.param == "omforge":
            return export(source, out, "always", **options).exit_status
        export(source, out, **options)
        return run_build_script(out).returncode

    return build


def models_in(folder):
    return sorted(name for name in contents(folder) if name.endswith(".om"))


def test_cann_is_found_and_a_badly_named_temporary_folder_avoided(build, out, tmp_path, monkeypatch):
    home = write_cann(tmp_path / "home/Ascend/ascend-toolkit")
    monkeypatch.setenv("TMPDIR", str(out))
    assert build() == 0
    assert recorded_call(out / "m.om")["environment"]["ASCEND_HOME_PATH"] == str(home)
    assert contents(out / "atc-output").keys() - {"build.json"} == {"atc.log", "fusion_result.json"}


def test_without_cann_the_build_fails(build, out):
    assert build() == 1
    assert models_in(out) == []


@pytest.mark.parametrize(("script", "expected"), FAILED_BUILDS)
def test_a_failed_build_leaves_no_om_and_loses_none(build, out, tmp_path, monkeypatch, script, expected):
    install_atc(tmp_path, monkeypatch, succeeding(note="earlier"))
    assert build() == 0
    install_atc(tmp_path, monkeypatch, script)
    assert build() == 1
    assert (models_in(out), stored_weights(out / "m.om")) == (["m.om"], b"earlier")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("for the board/net (v2)", "{out}/for the board/net (v2).om"),
        ("{tmp}/a.omit/", "{tmp}/a.omit/m.om"),
        ("~/net", "{tmp}/home/net.om"),
    ],
)
def test_om_file_path(build, out, tmp_path, monkeypatch, path, expected):
    install_atc(tmp_path, monkeypatch)
    assert build(om_file_path=path.format(tmp=tmp_path)) == 0
    assert list(map(str, tmp_path.rglob("*.om"))) == [expected.format(tmp=tmp_path, out=out)]


def test_an_atc_that_mentions_omforge_and_writes_no_operator_will_do(build, out, tmp_path, monkeypatch):
    om = base64.b64encode(om_bytes([])).decode()
    script = f"# as omforge atc runs it\nbase64 -d <<<{om} >m.om; echo 'ATC run success'"
    install_atc(tmp_path, monkeypatch, script)
    assert (build(), models_in(out)) == (0, ["m.om"])


def test_no_link_is_planted_outside_the_scratch_folder(build, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    assert build(custom_opp_path="~/.config:custom_opp_path_0/autostart") == 0
    assert list((tmp_path / "home/.config").iterdir()) == []


def test_an_om_that_is_replaced_outside_the_bundle_is_kept(source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, succeeding("net"))
    write_text(tmp_path / "net.om", "mine")
    for _ in range(2):
        assert export(source, out, "always", om_file_path=str(tmp_path / "net")).om
    assert (contents(out / "previous"), stored_weights(tmp_path / "net.om")) == (
        {"net.om": b"mine"},
        b"built",
    )


@pytest.mark.parametrize(("name", "status"), [("new.json", 0), ("settings.json", 1), (".profile", 1)])
def test_check_report_replaces_no_other_file(source, out, tmp_path, monkeypatch, name, status):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    write_text(tmp_path / "settings.json", "{}")
    assert export(source, out, "always", check_report=str(tmp_path / name)).exit_status == status


def test_an_exeom_is_delivered_and_set_aside_like_an_om(build, source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch)
    assert build(soc_version="Ascend035", mode="30") == 0
    assert json.loads((out / "m.exeom").read_bytes())["flags"]["mode"] == "30"
    assert export(source, out, soc_version="Ascend035", mode="30").om == "m.exeom"
    export(source, out)
    built = {name for name in contents(out) if name.endswith((".exeom", ".dbg"))}
    assert built == {"previous/m.exeom", "previous/m.dbg"}


def test_an_empty_exeom_is_no_success(build, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, ": >m.exeom; echo 'ATC run success'")
    assert build(soc_version="Ascend035", mode="30") == 1
    assert not list(out.rglob("*.exeom"))


def test_a_place_that_cannot_take_the_om_is_named(source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    with pytest.raises(OmforgeError, match=r"The \.om cannot be written to .*m\.onnx"):
        export(source, out, "always", om_file_path=f"{source}/m")


def test_external_weights_stay_with_their_om(build, source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch)
    assert build(external_weight="1", save_original_model=True) == 0
    export(source, out)
    assert {"m.om", "m_original.om", "weight/weight_0"} <= contents(out / "previous").keys()
    assert not (out / "weight").exists()


def test_tuning_runs_first_and_relative_folders_start_at_the_bundle(build, out, tmp_path, monkeypatch):
    calls = shlex.quote(str(tmp_path / "calls"))
    where = f'realpath "${{ASCEND_CUSTOM_OPP_PATH#/opt/ops:}}" >>{calls}'
    home = install_atc(tmp_path, monkeypatch, f"{where}; touch cache/kernel; {STAND_IN}")
    complete_cann(home, npu="310P3")
    folders = {"custom_opp_path": "/opt/ops:../my ops", "op_compiler_cache_dir": "cache"}
    assert build(aoe_mode="operator tuning, subgraph tuning", op_compiler_cache_mode="enable", **folders) == 0
    assert (tmp_path / "calls").read_text(encoding="utf-8") == f"{tmp_path / 'my ops'}\n"
    assert recorded_call(out / "m.om")["knowledge"] == ["opat.json", "sgat.json"]
    assert (out / "atc-output/tune_bank/Ascend310P3/opat.json").exists()
    assert (out / "cache/kernel").exists()


@pytest.mark.parametrize(
    ("mode", "offline", "om"),
    [("auto", True, "m.om"), ("auto", False, None), ("never", True, None), ("always", False, None)],
)
def test_when_atc_runs(source, out, tmp_path, monkeypatch, mode, offline, om):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    report = export(source, out, mode, offline=offline)
    assert (report.om, report.exit_status, (out / "m.om").exists()) == (om, ExitStatus.DONE, bool(om))
    assert json.loads((out / "report.json").read_bytes())["om"] == om
    assert not export(source, out).problems  # the updated reports are still the bundle's own


def test_without_cann_auto_says_how_to_get_an_om(source, out):
    report = export(source, out, "auto")
    assert (report.exit_status, report.om) == (ExitStatus.DONE, None)
    assert "build.sh" in report.om_reason


def test_without_cann_the_toolchain_is_not_loaded(source, out):
    program = (
        "import sys, pathlib; from tests.support.bundles import export;"
        "export(*map(pathlib.Path, sys.argv[1:]), 'auto'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, source, out], cwd=REPOSITORY, text=True)
    assert {"omforge.bundle.build", "omforge.toolchain.hosts"} & set(loaded.split()) == {
        "omforge.bundle.build"
    }


def test_compiling_a_bundle_loads_no_model_library():
    program = "import sys, omforge.bundle.compilation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"minijinja", "numpy", "onnx", "sympy"}.intersection(loaded) == {"minijinja"}


def test_a_broken_list_of_hosts_is_only_a_warning_where_none_is_named(source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    write_text(hosts_file(), "[atlas")
    report = export(source, out, "auto")
    assert (report.om, report.exit_status) == ("m.om", ExitStatus.DONE)
    assert [problem.code for problem in report.problems] == ["host.unreadable-file"]


def test_atcs_refusal_reaches_the_report(source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, f'set -- "$@" --out_nodes=gone:0; {STAND_IN}')
    assert export(source, out, "auto").exit_status is ExitStatus.FAILED
    [problem] = json.loads((out / "report.json").read_bytes())["problems"]
    assert "Op name gone" in problem["cause"]


def test_cancel_leaves_the_bundle_as_exported(source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, "echo half >m.om; echo working; sleep 600")
    report = export(source, out)
    before = contents(out)

    def cancel(event):
        if "working" in event.message:
            raise Cancelled

    with pytest.raises(Cancelled):
        compile_bundle(out, report, "always", cancel)
    assert contents(out) == before


@pytest.mark.parametrize("ending", ["kill $script; wait", SUCCEED], ids=["terminated", "finished"])
def test_build_sh_leaves_no_process(source, out, tmp_path, monkeypatch, ending):
    install_atc(tmp_path, monkeypatch, f"setsid sleep 600 & echo $! >{tmp_path}/stray.pids; {ending}")
    export(source, out)
    subprocess.run(["bash", "-c", 'script=$$ exec bash "$0"', out / "build.sh"], timeout=60, check=False)
    assert survivors(tmp_path / "stray") == []


def test_build_sh_clears_a_killed_runs_folder_and_no_other(source, out, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    (scratch / "omforge-script-theirs").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(scratch))
    export(source, out)
    install_atc(tmp_path, monkeypatch, "kill -KILL $script")
    killed = ["bash", "-c", 'script=$$ exec bash "$0"', out / "build.sh"]
    subprocess.run(killed, capture_output=True, timeout=60, check=False)
    assert len(list(scratch.iterdir())) == 2

    # The second run starts and ends while the first is compiling.
    second = shlex.join(["env", "second=1", "bash", str(out / "build.sh")])
    install_atc(tmp_path, monkeypatch, f'[ -n "$second" ] || {second} || exit; {SUCCEED}')
    assert run_build_script(out).returncode == 0
    assert [folder.name for folder in scratch.iterdir()] == ["omforge-script-theirs"]
    assert not list(out.rglob("*lock*"))


def test_another_exports_bundle_is_not_compiled(source, out, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, SUCCEED)
    report = export(source, out)
    export(source, out, precision_mode="force_fp32")
    with pytest.raises(OmforgeError, match="no longer holds"):
        compile_bundle(out, report, "always", ignore_progress)


def test_build_sh_notices_a_bundle_replaced_under_it(source, out, tmp_path, monkeypatch):
    export(source, out)
    newer = write_source(tmp_path / "newer.onnx", seed=1)
    swap = shlex.join(["mv", os.fspath(newer), os.fspath(out / "m_prepared.onnx")])
    install_atc(tmp_path, monkeypatch, f"{swap}; {SUCCEED}")
    assert "out of date" in run_build_script(out).stderr
    assert [name.split("/")[0] for name in models_in(out)] == ["previous"]
