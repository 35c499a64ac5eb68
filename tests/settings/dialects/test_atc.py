import os
import subprocess
from pathlib import Path

import pytest

from omforge.settings.dialects.aoe import aoe_commands
from omforge.settings.dialects.atc import atc_arguments, atc_losses, command_text, export_atc
from omforge.settings.options import Settings

START = ["atc", "--framework=5", "--model=m.onnx", "--output=m"]


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ({}, []),
        ({"om_file_path": "other", "verify": False, "rank_id": 2}, []),
        ({"input_shape": "x:1~8,3;s:"}, ["--input_shape=x:1~8,3;s:"]),
        ({"precision_mode": "enforce_fp32"}, ["--precision_mode=force_fp32"]),
        ({"insert_op_config_file_path": Path("side/aipp.cfg")}, ["--insert_op_conf=side/aipp.cfg"]),
        ({"enable_small_channel": False}, ["--enable_small_channel=0"]),
        ({"init_options_map": {"ge.socVersion": "Ascend310P3"}}, ["--soc_version=Ascend310P3"]),
        ({"build_options_map": {"ge.dynamicDims": "1;2"}}, ["--dynamic_dims=1;2"]),
        ({"build_options_map": {"log": "info"}, "log": "error"}, ["--log=error"]),
    ],
)
def test_arguments(values, flags):
    assert atc_arguments(Settings(**values), "m.onnx", "m") == START + flags


def test_a_key_without_a_flag_is_reported():
    settings = Settings(build_options_map={"ge.exec.exclude_engines": "AiCore", "log": "info"})
    (loss,) = atc_losses(settings)
    assert "ge.exec.exclude_engines" in loss.summary
    assert atc_arguments(settings, "m.onnx", "m") == [*START, "--log=info"]


def test_an_export_names_what_it_cannot_carry():
    settings = Settings(keep_nodes=["a"], input_shape={"a;b": [1]}, custom_opp_path="/my ops", log="info")
    exported = export_atc(settings, "m.onnx", "m")
    assert {problem.option for problem in exported.problems} == {"keep_nodes", "input_shape"}
    assert exported.text.startswith("ASCEND_CUSTOM_OPP_PATH='/my ops' atc \\\n")


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
def test_bash_passes_the_displayed_command_on_unchanged():
    flags = atc_arguments(Settings(input_shape={"it's $HOME `id` \\ *": [1], "输入": [2]}), "a b.onnx", "~m")[
        1:
    ]
    script = 'atc() { printf "%s\\0" "$@"; }\n' + command_text(["atc", *flags])
    printed = subprocess.run(["bash", "-c", script], capture_output=True, encoding="utf-8", check=True).stdout
    assert printed.split("\0")[:-1] == flags


@pytest.mark.parametrize(
    ("values", "jobs", "flags"),
    [
        ({"device_id": 1}, [], []),
        ({"aoe_tuning_options_map": {"job_type": "2"}}, [], []),
        ({"aoe_mode": "operator tuning, subgraph tuning", "device_id": 3}, ["1", "2"], ["--device=3"]),
        ({"aoe_global_options_map": {"job_type": "2"}}, ["2"], []),
        ({"aoe_mode": "subgraph tuning", "aoe_tuning_options_map": {"job_type": "2"}}, ["2"], []),
        ({"aoe_mode": "1", "soc_version": "Ascend310P3", "precision_mode_v2": "origin"}, ["1"], []),
        (
            {"aoe_mode": "1", "input_shape": "x:-1", "dynamic_dims": "1;2"},
            ["1"],
            ["--input_shape=x:-1", "--dynamic_dims=1;2", "--input_format=ND"],
        ),
        (
            {
                "aoe_mode": "2",
                "input_shape": "x:1",
                "aoe_tuning_options_map": {"input_shape": "x:2", "log": "info", "model": "other.onnx"},
                "aoe_global_options_map": {"log": "error", "--bare": ""},
            },
            ["2"],
            ["--input_shape=x:2", "--log=error", "--bare"],
        ),
    ],
)
def test_aoe_commands(values, jobs, flags):
    expected = [["aoe", f"--job_type={job}", *START[1:], *flags] for job in jobs]
    assert aoe_commands(Settings(**values), "m.onnx", "m") == expected
