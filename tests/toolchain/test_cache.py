"""A kept build stands in only for one that would come out the same."""

import shutil

import pytest

from omforge.bundle.build import compile_bundle
from omforge.views.builds import Detached
from omforge.views.progress import Cancelled, ignore_progress
from tests.support.atc import SUCCEED, succeeding, write_tool
from tests.support.bundles import AIPP, export, write_source, write_text
from tests.support.hosts import only
from tests.support.om import stored_weights


@pytest.fixture
def build(machine, tmp_path):
    source = write_source(tmp_path / "m.onnx")

    def build(folder="out", progress=ignore_progress, **options):
        report = export(source, tmp_path / folder, **options)
        return compile_bundle(tmp_path / folder, report, "always", progress, machine.host)

    return build


@only("local")
def test_another_terminal_and_folder_share_the_cache_but_another_variable_does_not(
    machine, build, monkeypatch
):
    machine.install(f'[ -z "$MULTI_THREAD_COMPILE" ] || exit 255; {SUCCEED}')
    build()
    monkeypatch.setenv("TERM_SESSION_ID", "another")
    assert (build("second").om, machine.runs) == ("m.om", 1)
    monkeypatch.setenv("MULTI_THREAD_COMPILE", "0")
    assert (build("third").om, machine.runs) == (None, 2)


@only("local")
def test_a_changed_program_behind_the_atc_script_is_run(machine, build, tmp_path):
    machine.install('"$0.bin"')
    for note in ("old", "new"):
        write_tool(machine.cann, "atc.bin", succeeding(note=note))
        build()
        assert stored_weights(tmp_path / "out/m.om") == note.encode()


@only("local")
def test_a_changed_side_file_is_built(machine, build, tmp_path):
    machine.install(SUCCEED)
    for text in (AIPP, AIPP.replace("}", "rbuv_swap_switch: true }")):
        assert build(insert_op_config_file_path=write_text(tmp_path / "aipp.cfg", text)).om
    assert machine.runs == 2


@only("local")
def test_cancelling_a_build_spares_the_same_one_for_another_folder(machine, build, tmp_path):
    gate = tmp_path / "gate"
    machine.install(f"echo waiting; until [ -e {gate} ]; do sleep 0.02; done; {SUCCEED}")

    def cancel(event):
        if event.log:
            raise Cancelled

    def cancel_a_twin(event):
        if "waiting" in event.log:
            with pytest.raises(Cancelled):
                build("twin", cancel)
            gate.touch()

    assert build(progress=cancel_a_twin).om == "m.om"


@only("docker")
def test_a_build_is_picked_up_though_the_hosts_variables_have_changed(machine, build, tmp_path):
    gate = tmp_path / "gate"
    machine.install(f"echo waiting; until [ -e {gate} ]; do sleep 0.02; done; {SUCCEED}")

    def leave(event):
        if event.log:
            raise Detached

    with pytest.raises(Detached):
        build(progress=leave)
    gate.touch()
    with (machine.cann / "set_env.sh").open("a", encoding="utf-8") as script:
        script.write("export LOGIN_NUMBER=2\n")
    assert (build().om, machine.runs) == ("m.om", 1)


@only("local")
def test_a_failed_build_leaves_no_copy_of_the_model(machine, build, tmp_path):
    machine.install("exit 255")
    build()
    shutil.rmtree(tmp_path / "out")
    assert [path.name for path in machine.store_root.rglob("*") if path.is_file()] == ["lock"]
