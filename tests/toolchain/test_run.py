"""Builds on each kind of host, from the bundle to the .om."""

import hashlib
import json
import os
import select
import subprocess
import sys
from dataclasses import replace

import onnx
import pytest
from msgspec import structs

from omforge.bundle.build import compile_bundle
from omforge.bundle.reading import read_report
from omforge.diagnostics import ExitStatus, OmforgeError, errors_in
from omforge.settings.pending_builds import pending_builds
from omforge.toolchain import run
from omforge.views.atc_steps import AtcStep
from omforge.views.builds import Detached
from omforge.views.progress import Cancelled, ignore_progress
from omforge.views.report import report_json
from tests.support.atc import FAILED_BUILDS, SUCCEED, recorded_call, replaying, succeeding, write_tool
from tests.support.bundles import contents, export, write_source
from tests.support.hosts import only, survivors
from tests.support.om import stored_weights

HANGING = "Waiting for kernels"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out $(new) é"


@pytest.fixture
def build(machine, out, tmp_path):
    source = write_source(tmp_path / "m.onnx")

    def build(progress=ignore_progress, rebuild=False, **options):
        report = export(source, out, **options)
        return compile_bundle(out, report, "always", progress, machine.host, rebuild=rebuild)

    return build


@pytest.fixture
def gate(machine, tmp_path):
    machine.install(replaying(gate=tmp_path / "gate"))
    return tmp_path / "gate"


def when_hanging(act):
    def listen(event):
        if HANGING in event.log:
            act()

    return listen


def raising(kind):
    def act():
        raise kind

    return act


def found(report):
    return [problem for problem in report.problems if problem.code.startswith(("compile.", "board."))]


def activities(events):
    return list(dict.fromkeys(event.activity.split(" (")[0].split(":")[0] for event in events))


def test_a_build_tells_its_stages_and_records_what_made_the_om(machine, build, out):
    events = []
    report = build(events.append)
    assert (report.om, report.exit_status, found(report)) == ("m.om", ExitStatus.DONE, [])
    stages = [step.label for step in AtcStep]
    assert [activity for activity in activities(events) if activity in stages] == stages
    assert {(event.chip, event.seconds_left) for event in events} == {("Ascend310P3", None)}
    assert "".join(event.log for event in events) == (out / "atc-output/atc.log").read_text(encoding="utf-8")
    assert not [event for event in events if "[INFO]" in event.message]

    digest = {name: hashlib.sha256(content).hexdigest() for name, content in contents(out).items()}
    built = read_report(out).built
    assert (built.om_sha256, built.inputs) == (digest["m.om"], {"m_prepared.onnx": digest["m_prepared.onnx"]})
    call = recorded_call(out / "m.om")
    assert [f"--{flag}={value}" for flag, value in call["flags"].items()] == list(built.atc[1:])
    assert (built.cann_version, call["environment"]["ASCEND_HOME_PATH"]) == ("8.1.RC1", str(machine.cann))
    assert pending_builds() == []


def test_nothing_is_sent_or_built_twice(machine, build, out):
    machine.install(SUCCEED)
    first, same, other = [], [], []
    build(first.append)
    (out / "m.om").unlink()
    assert build(same.append).om == "m.om"
    assert (machine.runs, (out / "m.om").exists(), "cache" in same[-1].activity) == (1, True, True)
    build(other.append, precision_mode="force_fp32")
    sent = [any(" the model" in activity for activity in activities(e)) for e in (first, same, other)]
    is_far = machine.host.kind != "local"
    assert (machine.runs, sent, len(machine.stored("files"))) == (2, [is_far, False, False], is_far)


@only("local")
def test_the_cache_gives_way_to_a_new_cann_and_to_rebuild(machine, build, out):
    machine.install(succeeding(note="old"))
    build()
    build(rebuild=True)
    assert (machine.runs, (out / "previous").exists()) == (2, False)
    machine.install(succeeding(note="new"), version="8.2.RC1")
    report = build()
    assert (stored_weights(out / "m.om"), stored_weights(out / "previous/m.om")) == (b"new", b"old")
    assert json.loads((out / "previous/build.json").read_bytes())["cann_version"] == "8.1.RC1"
    assert [problem.code for problem in found(report)] == ["compile.set-aside"]


@only("local")
def test_time_left_comes_from_an_earlier_build_of_the_same_model(machine, build, gate):
    def time_left(**options):
        told = []

        def listen(event):
            if HANGING in event.log:
                told.append(event.seconds_left)
                gate.touch()

        gate.unlink(missing_ok=True)
        build(listen, **options)
        return told[0]

    assert time_left() is None
    [timing] = machine.stored("times")
    timing.write_text("3600\n", encoding="utf-8")
    assert 3000 < time_left(precision_mode="force_fp32") <= 3600
    assert time_left(input_shape="x:2,3,8,64") is None


@only("docker")
def test_what_was_not_used_for_weeks_leaves_the_host(machine, build, tmp_path):
    machine.install(SUCCEED)
    build()
    old = [*machine.stored("files"), *machine.stored("jobs")]
    for path in old:
        os.utime(path, (0, 0))
    write_source(tmp_path / "m.onnx", seed=1)
    assert build().om == "m.om"
    assert ([path.exists() for path in old], len(machine.stored("jobs"))) == ([False, False], 1)


@only("local")
@pytest.mark.parametrize(("script", "expected"), FAILED_BUILDS)
def test_success_needs_the_banner_the_status_and_a_readable_file(machine, build, script, expected):
    machine.install(script)
    report = build()
    assert (report.om, report.exit_status) == (None, ExitStatus.FAILED)
    assert [expected in str(problem) for problem in found(report)] == [True]


@pytest.mark.parametrize(
    ("machine", "orders", "words", "nodes"),
    [
        ("local", {"fault": "no-kernel", "layout": "old"}, "MatMul", ("project",)),
        ("local", {"fault": "kernel-build", "layout": "8.0"}, "E20001", ("project",)),
        ("local", {"fault": "internal"}, "InferShapeAndType", ("project",)),
        ("local", {"fault": "truncated"}, "cannot be read", ()),
        ("ssh", {"fault": "no-kernel", "layout": "8.5"}, "MatMul", ("project",)),
        ("ssh", {"fault": "out-of-memory"}, "memory ran out", ()),
        ("docker", {"fault": "crash-after-success"}, "signal 11", ()),
    ],
    indirect=["machine"],
)
def test_a_failed_build_is_explained_and_loses_nothing(machine, build, out, orders, words, nodes):
    machine.install(succeeding(note="earlier"))
    build()
    kept = machine.stored("jobs")
    machine.install(replaying(**orders))
    report = build()
    [error] = errors_in(report.problems)
    assert (words in str(error), error.nodes, report.exit_status) == (True, nodes, ExitStatus.FAILED)
    assert [stored_weights(om) for om in out.rglob("*.om")] == [b"earlier"]
    assert (machine.stored("jobs"), pending_builds()) == (kept, [])


def test_cancel_ends_every_process_and_leaves_the_bundle_as_it_was(machine, build, out, gate):
    before = {}

    def cancel():
        before.update({name: content for name, content in contents(out).items() if ".omforge-" not in name})
        assert len(survivors(gate)) == 3
        raise Cancelled

    with pytest.raises(Cancelled):
        build(when_hanging(cancel))
    assert (survivors(gate), machine.stored("jobs"), pending_builds()) == ([], [], [])
    assert contents(out).keys() - before.keys() == {".omforge-files.json"}
    assert before.items() <= contents(out).items()


@only("local")
def test_a_local_build_ends_with_omforge(build, out, gate, tmp_path):
    export(tmp_path / "m.onnx", out)
    program = (
        "import sys, pathlib; from omforge.bundle.build import *; from omforge.bundle.reading import *;"
        "out = pathlib.Path(sys.argv[1]);"
        "compile_bundle(out, read_report(out), 'always', lambda event: print(event.log, end='', flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", program, out], stdout=subprocess.PIPE, text=True) as omforge:
        assert any(HANGING in line for line in omforge.stdout)
        handles = [os.pidfd_open(int(pid)) for pid in survivors(gate)]
        omforge.kill()
    for handle in handles:
        select.select([handle], [], [], 60)
        os.close(handle)
    assert (len(handles), survivors(gate)) == (3, [])


@only("local")
def test_a_stray_worker_neither_blocks_nor_outlives_the_build(machine, build, tmp_path):
    machine.install(f"setsid sleep 600 & echo $! >{tmp_path}/stray.pids; {SUCCEED}")
    assert (build().om, survivors(tmp_path / "stray")) == ("m.om", [])


@only("ssh")
def test_a_dropped_connection_is_made_again(machine, build, out, gate):
    events = []

    def listen(event):
        events.append(event)
        if HANGING in event.log:
            machine.sshd.drop()
        elif "connection was lost" in event.activity:
            gate.touch()

    assert (build(listen).om, machine.runs, gate.exists()) == ("m.om", 1, True)
    log = "".join(event.log for event in events)
    assert (log.count(HANGING), log.count("ATC run success")) == (1, 1)


@only("ssh")
def test_a_connection_dropped_during_the_upload_is_made_again(machine, build):
    machine.install(SUCCEED)
    seen = []

    def listen(event):
        if event.activity == "Sending the model" and not seen:
            machine.sshd.accepting = False
            machine.sshd.drop()
        elif "connection was lost" in event.activity:
            seen.append(event.activity)
            machine.sshd.accepting = True

    assert (build(listen).om, machine.runs) == ("m.om", 1)
    assert set(seen) == {"The connection was lost. omforge is trying again"}


@only("local")
def test_a_log_that_could_not_be_written_is_no_success(machine, build):
    machine.install(f"{SUCCEED}; touch ../finished; kill -KILL 0")
    report = build()
    assert (report.om, [problem.code for problem in found(report)]) == (None, ["compile.log-cut-short"])


@only("ssh")
def test_a_build_that_stays_out_of_reach_is_picked_up_later(machine, build, out, gate, monkeypatch):
    monkeypatch.setattr(run, "SECONDS_TO_RECONNECT", 0)

    def switch_off():
        machine.sshd.accepting = False
        machine.sshd.drop()

    [problem] = found(build(when_hanging(switch_off)))
    assert (problem.code, "omforge compile" in problem.fix) == ("compile.disconnected", True)
    assert ([build.folder for build in pending_builds()], len(survivors(gate))) == ([str(out)], 3)
    machine.sshd.accepting = True
    report = compile_bundle(out, read_report(out), "always", when_hanging(gate.touch), machine.host)
    assert (report.om, machine.runs, pending_builds()) == ("m.om", 1, [])


@only("docker")
def test_a_build_left_for_other_settings_is_ended(machine, build, gate):
    with pytest.raises(Detached):
        build(when_hanging(raising(Detached)))
    assert len(survivors(gate)) == 3
    machine.install(SUCCEED)
    assert (build(precision_mode="force_fp32").om, survivors(gate), pending_builds()) == ("m.om", [], [])


@only("ssh")
def test_a_build_that_vanishes_on_the_host_is_a_failure(machine, build, gate):
    report = build(when_hanging(lambda: run.cancel_build(machine.host, *pending_builds())))
    assert [problem.code for problem in found(report)] == ["compile.vanished"]


@only("ssh", "docker")
def test_hostile_names_stay_text(machine, out, tmp_path):
    name = "a b'\"$(touch pwned)`touch pwned`\\ * &é"
    model = onnx.load(write_source(tmp_path / "m.onnx"))
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[1].input[0] = name
    onnx.save(model, tmp_path / "m.onnx")
    odd_place = machine.cann.rename(machine.home / "it's $(CANN)")
    (odd_place / "set_env.sh").unlink()
    report = export(tmp_path / "m.onnx", out, input_shape={name: (1, 3, 8, 64)})
    host = structs.replace(machine.host, cann="~/it's $(CANN)")
    assert compile_bundle(out, report, "always", ignore_progress, host).om == "m.om"
    assert recorded_call(out / "m.om")["flags"]["input_shape"] == f"{name}:1,3,8,64"
    assert not list(tmp_path.rglob("pwned"))


@only("ssh")
def test_a_folder_beside_the_bundle_is_sent_along(machine, build, out, tmp_path):
    (tmp_path / "my ops/op_proto").mkdir(parents=True)
    (tmp_path / "my ops/op_proto/lib.so").write_bytes(b"custom")
    machine.install(f'cat "$ASCEND_CUSTOM_OPP_PATH/op_proto/lib.so"; echo; {SUCCEED}')
    assert build(custom_opp_path="../my ops").om == "m.om"
    assert (out / "atc-output/atc.log").read_bytes().startswith(b"custom\n")


@only("local")
@pytest.mark.parametrize(("workers", "share", "expected"), [(6, 1, "6"), (6, 4, "1")])
def test_builds_share_the_hosts_workers(machine, out, tmp_path, workers, share, expected):
    machine.install(f'echo "$TE_PARALLEL_COMPILER"; {SUCCEED}')
    report = export(write_source(tmp_path / "m.onnx"), out)
    host = structs.replace(machine.host, workers=workers)
    compile_bundle(out, report, "always", ignore_progress, host, share=share)
    assert (out / "atc-output/atc.log").read_text(encoding="utf-8").split()[0] == expected


@only("ssh")
def test_tuning_uses_both_maps_reports_its_gain_and_feeds_the_compile(machine, build, out):
    machine.install(npu="310P3")
    events = []
    report = build(
        events.append,
        aoe_mode="subgraph tuning, operator tuning",
        op_compiler_cache_mode="enable",
        aoe_global_options_map={"device": "1"},
        aoe_tuning_options_map={"device": "2", "log": "error", "colour": "red"},
    )
    assert recorded_call(out / "m.om")["knowledge"] == ["opat.json", "sgat.json"]
    assert "--op_compiler_cache_mode=force" in report.built.atc
    given = json.loads((out / "atc-output/tune_bank/Ascend310P3/opat.json").read_bytes())
    assert (given["device"], given["log"], "colour" in given) == ("1", "error", False)
    assert [p.summary for p in report.problems if p.code == "compile.aoe-flag"] == [
        "Tuning ran without --colour."
    ]
    assert [gain for gain in report.built.gains if "9.000 ms before, 7.200 ms after" in gain]
    assert {"Tuning subgraphs", "Tuning operators"} <= set(activities(events))
    assert not [name for name in contents(out) if "aoe_workspace" in name or "_tuned" in name]


@only("local")
@pytest.mark.parametrize(
    ("npu", "aoe", "words"),
    [
        (None, None, "shows none"),
        ("910B3", None, "It has Ascend910B3"),
        ("310P3", "echo no device", "no device"),
    ],
)
def test_atc_does_not_run_where_tuning_fails(machine, build, npu, aoe, words):
    machine.install(npu=npu)
    if aoe:
        write_tool(machine.cann, "aoe", aoe)
    report = build(aoe_mode="operator tuning")
    assert (words in str(*errors_in(report.problems)), machine.runs, report.om) == (True, 0, None)


@only("local")
def test_a_dynamic_om_says_what_it_loads_on(build, out):
    report = build(input_shape="x:1~4,3,8,64")
    [warning] = found(report)
    assert (warning.code, warning.option) == ("compile.host-bound", "host_env_cpu")
    report = build(input_shape="x:1~4,3,8,64", **warning.remedy.changes | {"host_env_cpu": "arm"})
    assert (report.om, [om.name for om in out.glob("*.om")]) == ("m_linux_arm.om", ["m_linux_arm.om"])


@only("local")
@pytest.mark.parametrize(
    "changes",
    [
        {"atc": ("touch", "--output=m")},
        {"aoe": (("bash", "--version"),)},
        {"environment": {"BASH_ENV": "m_prepared.onnx"}},
        {"atc": ("atc", "--output=m", "--mode=5", "--json=../m.onnx")},
        {"inputs": ("../m.onnx",)},
        {"links": {"../outside": "."}},
    ],
)
def test_someone_elses_bundle_chooses_no_command(machine, out, tmp_path, changes):
    report = export(write_source(tmp_path / "m.onnx"), out)
    edited = replace(report, build=replace(report.build, **changes))
    (out / "report.json").write_text(report_json(edited), encoding="utf-8")
    with pytest.raises(OmforgeError, match="something other than a run of atc"):
        read_report(out)
