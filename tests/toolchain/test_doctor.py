"""The check of a host, and the faults that keep one from being reached."""

import json
import os
import platform
import shutil

import pytest
from msgspec import structs

from omforge.chips.installed import installed_tables
from omforge.diagnostics import errors_in
from omforge.toolchain.doctor import check_host
from omforge.toolchain.tables import fetched_home
from tests.support.atc import NPU_TABLE, write_tool
from tests.support.hosts import only

HELP = "printf '  --%s\\n' soc_version model"


@pytest.fixture(autouse=True)
def _quick_tools(machine):
    machine.install(HELP)
    write_tool(machine.cann, "aoe", "echo '  --job_type'")
    write_tool(machine.cann, "python3", '[[ $2 != *__version__* ]] || echo "1.26.4"')


def faults(check):
    return {problem.code: problem for problem in check.problems if problem.severity != "note"}


def test_a_sound_host_is_described_and_its_tables_fetched(machine):
    write_tool(machine.cann, "npu-smi", f"echo '{NPU_TABLE.format('310P3')}'")
    assert fetched_home(machine.host) is None
    check = check_host(machine.host)
    assert (check.cann_home, check.cann_version, check.has_aoe) == (str(machine.cann), "8.1.RC1", True)
    assert (check.chips, check.npus) == (("Ascend310P3",), ("Ascend310P3",))
    assert (check.flags, check.system) == (("model", "soc_version"), f"Linux {platform.machine()}")
    assert faults(check) == {}
    assert "--precision_mode_v2" in check.problems[-1].cause
    tables, problems = installed_tables("Ascend310P3", fetched_home(machine.host))
    assert (tables.basis.name, problems) == ("INSTALLATION", [])


@only("local")
@pytest.mark.parametrize(
    ("tool", "script", "code", "words"),
    [
        ("atc", "echo 'error while loading shared libraries: libascend_hal.so' >&2", "atc-broken", "devlib"),
        ("atc", "echo 'error while loading shared libraries: libge.so' >&2", "atc-broken", "set_env.sh"),
        ("atc", "echo 'atc.bin: cannot execute binary file: Exec format error'", "atc-broken", "made for"),
        ("atc", "kill -SEGV $$", "atc-broken", "again"),
        ("atc", "echo 'ATC run failed'; exit 255", "no-help", "small model"),
        ("python3", "[[ $2 != *yaml ]]", "python-packages", "pip install pyyaml"),
        ("python3", "echo 2.1.0", "numpy", "numpy<2"),
        ("df", "printf 'heading\\ndisk 9 9 2048 9%% /\\n'", "little-space", "omforge hosts clean"),
    ],
)
def test_each_usual_fault_comes_with_its_fix(machine, tool, script, code, words):
    write_tool(machine.cann, tool, script)
    assert {name: words in problem.fix for name, problem in faults(check_host(machine.host)).items()} == {
        f"host.{code}": True
    }


@only("local")
@pytest.mark.parametrize(
    ("place", "variable", "suffix"),
    [("Ascend/cann", "UNUSED", ""), ("opt", "ASCEND_HOME_PATH", ""), ("opt", "ASCEND_OPP_PATH", "/opp/")],
)
def test_this_computers_tables_need_no_check(machine, monkeypatch, place, variable, suffix):
    home = machine.cann.rename(machine.home / place)
    monkeypatch.setenv(variable, f"{home}{suffix}")
    assert fetched_home(machine.host) == home
    assert fetched_home(structs.replace(machine.host, cann="~/another")) is None


@only("local")
def test_an_older_layout_and_a_toolkit_without_packages(machine):
    shutil.rmtree(machine.cann / "opp")
    next(machine.cann.glob("*/ascend_toolkit_install.info")).unlink()
    (machine.cann / "version.cfg").write_text(
        "toolkit_running_version=[7.6.0.1.220:8.0.0]\n", encoding="utf-8"
    )
    check = check_host(machine.host)
    assert (check.cann_version, check.chips, list(faults(check))) == ("8.0.0", (), ["host.no-packages"])


@only("local")
def test_a_link_to_atc_leads_to_its_installation(machine, tmp_path, monkeypatch):
    (tmp_path / "atc").symlink_to(machine.cann / "bin/atc")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert check_host(machine.host).cann_version == "8.1.RC1"


@only("local")
def test_an_atlas_a3_is_named_by_its_board(machine):
    board = "printf '  Chip Name : Ascend910\\n  NPU Name : 9382\\n'"
    table = f"echo '{NPU_TABLE.format('Ascend910')}'"
    write_tool(machine.cann, "npu-smi", f'if [ "$2" ]; then {board}; else {table}; fi')
    assert check_host(machine.host).npus == ("Ascend910_9382",)


@only("local", "ssh")
def test_a_named_cann_is_the_only_one_looked_for(machine):
    check = check_host(structs.replace(machine.host, cann="~/elsewhere"))
    assert "~/elsewhere does not lead to it" in faults(check)["compile.no-atc"].cause


@only("ssh")
def test_a_jump_host_and_a_talkative_login_script_do_no_harm(machine):
    (machine.home / ".bashrc").write_text("printf 'Welcome\\nend of the message'\n", encoding="utf-8")
    check = check_host(structs.replace(machine.host, address="behind-jump"))
    assert check.cann_version == "8.1.RC1"


@only("ssh")
@pytest.mark.parametrize("fault", ["key-unknown", "key-changed", "login-refused", "unreachable"])
def test_ssh_goes_only_where_keys_are_known_on_both_sides(machine, fault):
    sshd = machine.sshd
    match fault:
        case "key-unknown":
            (sshd.folder / "known_hosts").write_bytes(b"")
        case "key-changed" | "login-refused":
            sshd.new_key("host_key" if fault == "key-changed" else "user_key")
        case _:
            sshd.accepting = False
    known = (sshd.folder / "known_hosts").read_bytes()
    lax = structs.replace(machine.host, options=(*machine.host.options, "-oStrictHostKeyChecking=no"))
    assert list(faults(check_host(lax))) == [f"host.{fault}"]
    assert (sshd.folder / "known_hosts").read_bytes() == known


@only("docker", "podman")
def test_one_container_is_started_with_the_hosts_options(machine):
    host = structs.replace(machine.host, options=("--device=/dev/davinci0",))
    assert not errors_in(check_host(host).problems)
    calls = map(json.loads, (machine.store_root / "calls").read_text(encoding="utf-8").splitlines())
    [started] = [call for call in calls if call[0] == "run"]
    assert started[-4:-2] == ["--device=/dev/davinci0", "ascend/cann"]


@only("docker")
def test_a_running_container_is_used_as_it_is(machine):
    environment = {"HOME": str(machine.home), "PATH": os.defpath}
    (machine.store_root / "mine.json").write_text(json.dumps(environment), encoding="utf-8")
    assert check_host(structs.replace(machine.host, address="mine")).cann_version == "8.1.RC1"
    assert '"run"' not in (machine.store_root / "calls").read_text(encoding="utf-8")


@only("docker")
def test_a_missing_image_or_engine_is_named(machine, monkeypatch, tmp_path):
    assert list(faults(check_host(structs.replace(machine.host, address="typo")))) == ["host.no-image"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert list(faults(check_host(machine.host))) == ["host.no-client"]
