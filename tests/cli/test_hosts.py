"""omforge hosts, doctor, compile and queue."""

from pathlib import Path

import onnx
import pytest

from omforge.model.example import write_example
from omforge.settings.hosts import hosts_file, load_hosts
from tests.support.atc import STAND_IN, hide_cann, recorded_call, replaying, succeeding
from tests.support.hosts import build_host, only, survivors

TARGET = ("--soc-version=Ascend310P3", "--input-shape=x:2,4;y:2,3")
EXPORT = ("convert", "net.onnx", "-o", "out", *TARGET, "--no-verify", "--compile=never")


@pytest.fixture
def machine(request, tmp_path, monkeypatch):
    with build_host(getattr(request, "param", "local"), tmp_path, monkeypatch) as machine:
        yield machine


def test_hosts_are_added_listed_and_removed(omforge):
    assert omforge("hosts", "add", "机房 1", "--ssh", "me@atlas", "--option=-p2222").status == 0
    assert omforge("hosts", "add", "local", "--workers", "2").status == 0
    assert omforge("hosts").out.splitlines() == [
        "local  this computer, 2 workers",
        "机房 1   ssh -p2222 me@atlas",
    ]
    assert omforge("hosts", "remove", "机房 1").status == 0
    assert list(load_hosts()) == ["local"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("hosts", "add", "a", "--ssh=-oProxyCommand=x"), "no space or option"),
        (("hosts", "add", "a", "--ssh=me@$(id)"), "no space or option"),
        (("hosts", "add", "a", "--docker=--privileged"), "no space or option"),
        (("hosts", "add", "a", "--ssh=b", "--docker=c"), "only one"),
        (("hosts", "add", "local", "--ssh=b"), "kept for this computer"),
        (("hosts", "add", "a", "--workers=99"), "32"),
        (("hosts", "remove", "a"), "no build host called 'a'"),
        (("doctor", "--host=a"), "omforge hosts add"),
        (("queue", "net.onnx", "-o", "out"), "--chips"),
        (("queue", "net.onnx", "-o", "out", "--chips=Ascend310P3", "--batch-sizes=1,0"), "0 cannot"),
        (("queue", "net.onnx", "-o", "out", "--chips=Ascend310P9"), "Ascend310P9"),
    ],
)
def test_wrong_usage_is_explained_and_changes_nothing(omforge, arguments, words):
    result = omforge(*arguments)
    assert (result.status, words in result.err, hosts_file().exists()) == (2, True, False)


@pytest.mark.parametrize(
    "text", [b"[a\n", b"kind = 'ssh'\n", b"[a]\nkind = 'ssh'\npassword = 'x'\n", b"\xff"]
)
def test_a_broken_hosts_file_is_named_and_never_written_over(omforge, text):
    hosts_file().parent.mkdir(parents=True)
    hosts_file().write_bytes(text)
    result = omforge("hosts", "add", "b", "--ssh=b")
    assert (result.status, str(hosts_file()) in result.err, hosts_file().read_bytes()) == (2, True, text)


def test_doctor_without_cann_says_what_to_do(omforge, tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)
    result = omforge("doctor", "--json")
    assert (result.status, result.errors) == (1, ["compile.no-atc"])


@only("local", "ssh")
def test_a_model_goes_through_doctor_and_a_compile(omforge, machine):
    host = f"--host={machine.host.name}"
    assert "8.1.RC1" in omforge("doctor", host).out
    model = str(write_example(Path.cwd()))
    result = omforge("convert", model, "-o", "out", "--soc-version=Ascend310P3", host, "--json")
    assert (result.status, result.json["om"], result.json["verification"]) == (0, "example.om", "passed")
    assert ("Building kernels" in result.err, result.json["built"]["cann_version"]) == (True, "8.1.RC1")
    assert omforge("inspect", "out/example.om", "--json").json["operators"]["Conv2D"] > 0
    assert omforge("hosts", "clean", machine.host.name).status == 0
    assert machine.stored("files") + machine.stored("jobs") == []


def test_the_board_is_asked_for_before_a_dynamic_build_begins(omforge, machine):
    said = omforge(*EXPORT[:5], "--input-shape=x:1~4,4;y:1~4,3", "--no-verify").err
    assert said.index("--host-env-cpu") < said.index("Building kernels")


@only("ssh")
def test_a_build_left_running_is_listed_then_cancelled_or_picked_up(omforge, machine, tmp_path):
    gate = tmp_path / "gate"
    machine.install(replaying(gate=gate).replace("; exit", " | sed -un '/Waiting/,$p'; exit"))
    omforge(*EXPORT)
    assert omforge("compile", "out", "--host=ssh", "--detach").status == 0
    assert ("omforge compile" in omforge("hosts").out, len(survivors(gate))) == (True, 3)
    assert (omforge("compile", "out", "--cancel").status, survivors(gate)) == (0, [])
    assert omforge("compile", "out", "--cancel").status == 1

    omforge("compile", "out", "--host=ssh", "--detach")
    gate.touch()
    result = omforge("compile", "out", "--json")
    assert (result.status, result.json["om"], machine.runs) == (0, "net.om", 2)
    assert "omforge compile" not in omforge("hosts").out


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [("report.json", b"{}", "bundle.unreadable"), ("net_prepared.onnx", b"other", "bundle.changed")],
)
def test_compile_takes_only_a_bundle_as_it_was_exported(omforge, machine, name, content, code):
    omforge(*EXPORT)
    Path("out", name).write_bytes(content)
    result = omforge("compile", "out", "--json")
    assert (result.status, result.errors, machine.runs) == (1, [code], 0)


@only("local", "ssh")
def test_a_queue_builds_every_combination_and_outlasts_failures(omforge, machine):
    Path("broken.onnx").write_bytes(b"no model")
    machine.install(
        f"[[ $* != *910B3*x:8* && $* != *x:8*910B3* ]] || export STANDIN_FAULT=no-kernel\n{STAND_IN}"
    )
    result = omforge(
        *(
            "queue",
            "broken.onnx",
            "net.onnx",
            "-o",
            "out",
            "--input-shape=x:1,4;y:1,3",
            "--no-verify",
            "--json",
        ),
        *(
            "--chips=Ascend910B3，Ascend310P3",
            "--batch-sizes=8 2",
            "--at-once=2",
            f"--host={machine.host.name}",
        ),
    )
    states = {Path(build["folder"]).name: build["state"] for build in result.json["builds"]}
    built = ["net_Ascend910B3_bs2", "net_Ascend310P3_bs8", "net_Ascend310P3_bs2"]
    assert (result.status, len(states), [name for name in states if states[name] == "built"]) == (1, 8, built)
    flags = recorded_call(Path("out/net_Ascend310P3_bs8/net.om"))["flags"]
    assert (flags["soc_version"], flags["input_shape"]) == ("Ascend310P3", "x:8,4;y:8,3")
    assert sorted(om.parent.name for om in Path("out").rglob("*.om")) == sorted(built)


def test_a_queue_runs_as_many_at_once_as_it_is_told(omforge, machine):
    # Each atc waits for a second one to have begun, so the queue finishes only if two run at once.
    script = """mkdir -p ~/now; touch ~/now/$$; ls ~/now | wc -l >>~/counts
        for _ in {1..3000}; do [ "$(wc -l <~/counts)" -lt 2 ] || break; sleep 0.01; done; rm ~/now/$$"""
    machine.install(f"{script}\n{succeeding('net')}")
    Path("other").mkdir()
    model = onnx.load("net.onnx")
    model.graph.initializer[0].float_data[0] = 9
    onnx.save(model, "other/net.onnx")
    result = omforge(
        *("queue", "net.onnx", "other/net.onnx", "-o", "out", "--soc-version=Ascend310P3", "--no-verify"),
        *("--input-shape=y:1,3", "--batch-sizes=1,2", "--at-once=2"),
    )
    assert (result.status, len(list(Path("out").glob("*/net.om")))) == (0, 4)
    assert max((machine.home / "counts").read_text(encoding="utf-8").split()) == "2"
