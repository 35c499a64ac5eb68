import os
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest

from omforge.toolchain.installation import find_cann
from omforge.toolchain.local import build_locally
from omforge.views.progress import Cancelled, ignore_progress
from omforge.views.report import BuildRecipe
from tests.support.atc import FAILED_BUILDS, SUCCEED, install_atc, write_tool

RECIPE = BuildRecipe(inputs=("m.onnx",), atc=("atc", "--output=m"), output="m", destination="m")
# The worker holds the pipe `alive` open for as long as it lives.
HANG = '(echo working; exec sleep 600) 3>"$ALIVE" & wait'


@pytest.fixture
def build(tmp_path, monkeypatch):
    bundle = tmp_path / "my bundle"
    bundle.mkdir()
    (bundle / "m.onnx").write_text("model", encoding="utf-8")

    def build(script, recipe=RECIPE, progress=ignore_progress):
        install_atc(tmp_path, monkeypatch, script)
        return build_locally(find_cann(), bundle, recipe, progress)

    return build


@pytest.fixture
def alive(tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, HANG)
    os.mkfifo(tmp_path / "alive")
    monkeypatch.setenv("ALIVE", str(tmp_path / "alive"))
    with os.fdopen(os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        os.set_blocking(pipe.fileno(), True)
        yield pipe


@pytest.mark.parametrize(("script", "expected"), FAILED_BUILDS)
def test_success_needs_the_banner_the_status_and_the_file(build, script, expected):
    with build(script) as outcome:
        assert outcome.models == []
        assert [expected in str(problem) for problem in outcome.problems] == [True]


def test_progress_is_atcs_own_lines_and_warnings_are_kept(build):
    events = []
    script = rf"printf '..\n..caf\xe9\r\n'; {SUCCEED}; printf 'W11001: Op mod does not hit'"
    with build(script, progress=events.append) as outcome:
        assert [model.name for model in outcome.models] == ["m.om"]
        assert [path.name for path in outcome.by_products] == ["atc.log"]
    said = [event.message for event in events if event.message]
    assert said == ["caf\ufffd", "ATC run success", "W11001: Op mod does not hit"]
    assert {event.total for event in events} == {0}
    assert [(problem.severity, problem.cause) for problem in outcome.problems] == [("warning", said[-1])]
    assert not outcome.folder.exists()


def test_arguments_arrive_unquoted_in_a_plainly_named_folder(build, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "my bundle"))
    recipe = replace(RECIPE, atc=("atc", "--input_shape=a b:1;$(c):'2'"))
    with build(f'printf "%s\\n" "$@" "$(realpath m.onnx)" >seen; {SUCCEED}', recipe) as outcome:
        argument, model = (outcome.folder / "seen").read_text(encoding="utf-8").splitlines()
    assert argument == recipe.atc[1]
    assert " " not in model


@pytest.mark.parametrize(
    ("aoe", "expected"), [(None, "aoe could not be run"), ("echo no device", "no device")]
)
def test_atc_does_not_run_after_tuning_fails(build, tmp_path, aoe, expected):
    if aoe:
        write_tool(tmp_path / "cann", "aoe", aoe)
    with build(SUCCEED, replace(RECIPE, aoe=(("aoe", "--job_type=1"),))) as outcome:
        assert expected in str(*outcome.problems)
        assert not (outcome.folder / "m.om").exists()


def test_cancel_during_silence_ends_every_worker(build, alive):
    said = []

    def cancel_at_a_heartbeat(event):
        said.append(event.message)
        if said[-4:] == ["working", "", "", ""]:
            raise Cancelled

    with pytest.raises(Cancelled), build(HANG, progress=cancel_at_a_heartbeat):
        pass
    assert alive.read() == b""


def test_a_stray_worker_neither_blocks_nor_outlives_the_build(build, alive):
    with build(f'exec 3>"$ALIVE"; sleep 600 & {SUCCEED}') as outcome:
        assert len(outcome.models) == 1
    assert alive.read() == b""


def test_killing_omforge_ends_every_worker(alive):
    program = (
        "import os; from omforge.toolchain.process import run_tool;"
        "run_tool(['atc'], '.', os.environ, lambda line: line and print(line, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as omforge:
        assert omforge.stdout.readline() == b"working\n"
        omforge.kill()
    assert alive.read() == b""
