from pathlib import Path

import pytest

from omforge.diagnostics import SettingsError, Severity
from omforge.settings.dialects.files import read_settings_text

FOLDER = Path("/scripts").absolute()
START = "atc --framework=5 --model=m.onnx --output=m"
CHIP = "--soc_version=Ascend310P3"
SHAPES = "x:1,3;y:2"
SHAPE = f"--input_shape='{SHAPES}'"
CLEAN = f"{START} {CHIP} {SHAPE}"
FLAGS = {
    "framework": "5",
    "model": "m.onnx",
    "output": "m",
    "soc_version": "Ascend310P3",
    "input_shape": SHAPES,
}


def read(text, **keywords):
    return read_settings_text(text, FOLDER, **keywords)


def codes(imported):
    return [problem.code for problem in imported.problems]


SAME_AS_CLEAN = {
    "continued": f"{START} \\\n  {CHIP}\\\n\t{SHAPE}\n",
    "windows": f"\ufeff{START} \\\r\n  {CHIP} \\\r\n  {SHAPE}\r\n",
    "detached-values": f"atc --framework 5 --model m.onnx --output m {CHIP} --input_shape '{SHAPES}'",
    "one-dash": f"{START} -soc_version=Ascend310P3 {SHAPE}",
    "hyphens": f"{START} --soc-version=Ascend310P3 --input-shape='{SHAPES}'",
    "prefix": f"{START} --soc=Ascend310P3 {SHAPE}",
    "escaped": f"{START} {CHIP} --input_shape=x:1,3\\;y:2",
    "notebook": f"!{CLEAN}",
    "flags-alone": CLEAN.removeprefix("atc "),
    "script": f"#!/bin/bash\n  # 转换's\nset -e\nsource /opt/set_env.sh\n{CLEAN} # 注释\necho done\n",
    "commented-out": f"# atc --model=old.onnx\necho atc --model=no\n{CLEAN}",
    "user-prompt": f"$ {CLEAN}",
    "root-prompt": f"# {CLEAN}",
    "long-prompt": f"(base) root@board:~/work# {CLEAN}\nATC start working now, please wait for a moment.",
    "bracket-prompt": f"[root@board work]# {CLEAN}",
    "second-prompt": f"$ {START} \\\n> {CHIP} \\\n> {SHAPE}",
    "fenced": f"Convert it:\n```bash\n{CLEAN}\n```\n",
    "prose": f"Here's the command\n{CLEAN}\nThat is all.",
    "path": f"${{install_path}}/atc/bin/{CLEAN}",
    "variable-program": f"$ATC {CLEAN.removeprefix('atc ')}",
    "wrappers": f"TE_PARALLEL_COMPILER=2 nohup sudo -E {CLEAN} &",
    "omforge": f"omforge {CLEAN}",
    "piped": f"{CLEAN} 2>&1 | tee atc.log",
    "redirected": f"{START} {SHAPE} {CHIP}>'a log' && echo fine",
    "then-more": f"{START} {CHIP} {SHAPE};echo done",
    "function": f"build() {{\n  {CLEAN}\n}}\nbuild",
    "condition": f"if ! {CLEAN}; then exit 1; fi",
    "here-document": f"cat > aipp.cfg <<EOF\natc --model=no it's\nEOF\n{CLEAN}",
    "variables": f'export c=P3\nn=3; s="x:1,$n;y:2"\n{START} --soc_version=Ascend310${{c}} --input_shape=$s',
    "default": f"chip=${{1:-Ascend310P3}}\n{START} --soc_version=$chip {SHAPE}",
    "trimmed": f"f=a/m.onnx\nn=${{f##*/}}\natc --framework=5 --model=$n --output=${{n%.*}} {CHIP} {SHAPE}",
    "many-in-one": f'more="{CHIP}"\nmore+=" --input_shape={SHAPES}"\n{START} $more',
    "array": f'more=(\n  {CHIP} # chip\n)\nmore+=({SHAPE})\n{START} "${{more[@]}}"',
    "command-in-variable": f'run="{START} {CHIP}"\n$run {SHAPE}',
    "inner-shell": f'docker run image bash -c "source set_env.sh && {CLEAN}"',
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_reads_like_the_clean_command(text):
    imported = read(text)
    assert (imported.flags, imported.problems, imported.faulty) == (FLAGS, (), False)
    assert imported.settings == read(CLEAN).settings
    assert imported.model == FOLDER / "m.onnx"


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (f"{START}\n  {CHIP}\n  {SHAPE}", "atc.lost-continuation", 1),
        (f"{START} \\\n {CHIP} \\\n\n  {SHAPE}", "atc.lost-continuation", 2),
        (f"{START} {CHIP} \\\n  # --log=info \\\n  {SHAPE}", "atc.lost-continuation", 1),
        (f"atc\n{CLEAN.removeprefix('atc')}", "atc.lost-continuation", 1),
        (f"{START} \\\n {CHIP}\\ \n {SHAPE}", "atc.space-after-backslash", 2),
        (f"{START} {CHIP} \\ # the chip\n {SHAPE}", "atc.space-after-backslash", 1),
        (f"{START} \\ {CHIP} \\ {SHAPE}", "atc.space-after-backslash", 1),
        (f"\n\n{START} --soc_version= Ascend310P3 {SHAPE}", "atc.space-at-equals", 3),
        (f"{START} --soc_version = Ascend310P3 {SHAPE}", "atc.space-at-equals", 1),
        (f"{START} --soc_version =Ascend310P3 {SHAPE}", "atc.space-at-equals", 1),
        (f"{START} {CHIP} --input_shape='x:[1,3];y:[2]'", "atc.brackets-in-shape", 1),
        (f"{CLEAN} --auto_tune_mode=RL,GA", "atc.retired-flag", 1),
        (f"{START} --input_shape={SHAPES} {CHIP}", "atc.unquoted-separator", 1),
        (f"{START} {CHIP} --input_shape x:1,3; y:2", "atc.unquoted-separator", 1),
        (f"{START} {SHAPE}; {CHIP}", "atc.unquoted-separator", 1),
        (f"{START} {CHIP} --input_shape=x:1, 3\\;y:2", "atc.space-in-value", 1),
        (f"{START} --input_shape=“{SHAPES}” {CHIP}", "atc.smart-quotes", 1),
        (f'{START} --input_shape="{SHAPES}” {CHIP}', "atc.smart-quotes", 1),
        (f"{START} --input_shape ‘{SHAPES}’ {CHIP}", "atc.smart-quotes", 1),
        (f"{START}\u00a0{CHIP} {SHAPE}", "atc.wide-space", 1),
        (f"{START} –soc_version=Ascend310P3 {SHAPE}", "atc.wrong-dash", 1),
        (f"{START} soc_version=Ascend310P3 {SHAPE}", "atc.wrong-dash", 1),
        (f"{START} -- soc_version=Ascend310P3 {SHAPE}", "atc.wrong-dash", 1),
        (f"{START}\\\n{CHIP} {SHAPE}", "atc.missing-space", 1),
        (f"{START} --soc_verson=Ascend310P3 {SHAPE}", "atc.misspelt-flag", 1),
        (f"{START} --soc_version=310p3 {SHAPE}", "atc.wrong-spelling", 1),
        (f"{START} --input_shape=x:(1,3)\\;y:(2) {CHIP}", "atc.wrong-spelling", 1),
        (f"{START} {CHIP} --input_shape='x:1x3;y:2'", "atc.wrong-spelling", 1),
    ],
)
def test_a_broken_command_is_named_and_repaired(text, code, line):
    imported = read(text)
    (problem,) = imported.problems
    assert (problem.code, problem.severity) == (code, Severity.WARNING)
    assert problem.summary.startswith(f"Line {line}: ")
    assert (imported.flags, imported.faulty) == (FLAGS, True)
    assert imported.settings == read(CLEAN).settings


@pytest.mark.parametrize(
    ("flag", "option", "value"),
    [
        ("--op_select_implmode=high_precison", "op_select_impl_mode", "high_precision"),
        ("--precision_mode=enforce_fp32", "precision_mode", "force_fp32"),
        ("--enable_small_channel", "enable_small_channel", True),
        ("--enable_small_channel=true", "enable_small_channel", True),
        ("--dynamic_dims='1, 2;3, 4'", "dynamic_dims", ((1, 2), (3, 4))),
        ("--dynamic_dims=1;2;4", "dynamic_dims", ((1,), (2,), (4,))),
        ("--out_nodes=boxes;scores", "out_nodes", ("boxes", "scores")),
        ("--aicore_num=24|48", "aicore_num", "24|48"),
    ],
)
def test_a_value_that_atc_would_refuse_is_repaired(flag, option, value):
    imported = read(f"{CLEAN} {flag}")
    assert getattr(imported.settings, option) == value
    assert imported.faulty
    assert [problem.severity for problem in imported.problems] == [Severity.WARNING]


@pytest.mark.parametrize(
    ("flag", "code", "words"),
    [
        ("--log=${level}", "atc.unfilled-variable", "${level}"),
        ("--log=$1", "atc.unfilled-variable", "$1"),
        ("--log=<log level>", "atc.unfilled-variable", "<log level>"),
        ("--log={level}", "atc.unfilled-variable", "{level}"),
        ('--log="$(cat "a (b)")"', "atc.unfilled-variable", "$(cat"),
        ("$more", "atc.unfilled-variable", "$more"),
        ("--precision_mode=force_fp64", "settings.wrong-value", "allow_mix_precision"),
        ("--log=loud", "settings.wrong-value", "warning, info, debug"),
        ("--colour=red", "atc.unknown-flag", "--colour"),
        ("--dynamic=1,2", "atc.ambiguous-flag", "--dynamic_dims"),
        ("--log", "atc.missing-value", "--log=VALUE"),
        ("extra", "atc.stray-argument", "extra"),
        ("--mode=3", "atc.other-job", "--mode=3"),
    ],
)
def test_an_unclear_fault_is_an_error_and_the_rest_is_read(flag, code, words):
    imported = read(f"{CLEAN} \\\n  {flag}")
    (problem,) = imported.problems
    assert (problem.code, problem.severity, imported.faulty) == (code, Severity.ERROR, True)
    assert str(problem).startswith("Line 2: ")
    assert words in str(problem)
    assert imported.settings == read(CLEAN).settings


def test_another_framework_is_an_error():
    (problem,) = read(CLEAN.replace("=5", "=3")).problems
    assert (problem.code, "TensorFlow" in problem.summary) == ("atc.not-onnx", True)


def test_full_width_punctuation_reads_like_ascii():
    imported = read(f"{START} {CHIP} --input_shape=x：1，3；y：2")
    assert (imported.flags, codes(imported), imported.faulty) == (FLAGS, ["settings.full-width"], False)


def test_nothing_is_run_or_taken_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("chip", "Ascend310P3")
    marker = tmp_path / "ran"
    imported = read(f"touch {marker}\n{START} --soc_version=$chip --log=`touch {marker}`")
    assert codes(imported) == ["atc.unfilled-variable"] * 2
    assert imported.settings.soc_version is None
    assert not marker.exists()


def test_an_unfilled_model_leaves_the_settings_usable():
    imported = read(f"atc --framework=5 --model=$1 --output=$2 {CHIP}")
    assert [problem.severity for problem in imported.problems] == [Severity.WARNING] * 2
    assert (imported.model, imported.settings.changed()) == (None, {"soc_version": "Ascend310P3"})


@pytest.mark.parametrize(
    ("before", "after", "size"),
    [
        ("for n in 4 8; do", "done", 4),
        ('if [ "$1" ]; then n=4; else n=8; fi', "", 8),
        ('n=4; [ "$1" ] && n=8', "", 8),
    ],
)
def test_a_variable_with_several_values_is_pointed_out(before, after, size):
    imported = read(f"{before}\n{START} {CHIP} --input_shape=x:$n\n{after}")
    assert codes(imported) == ["atc.uncertain-variable"]
    assert imported.settings.input_shape == {"x": (size,)}


@pytest.mark.parametrize(("model_name", "read_model"), [("", "a.onnx"), ("b.onnx", "b.onnx")])
def test_one_of_several_commands_is_read_and_the_others_named(model_name, read_model):
    commands = [f"atc --framework=5 --model=onnx/{name}.onnx --output={name} {CHIP}" for name in "ab"]
    imported = read("\n".join(["atc --mode=1 --om=a.om --json=a.json", *commands]), model_name=model_name)
    assert (imported.model.name, codes(imported)) == (read_model, ["atc.several-commands"])


def test_files_are_found_from_the_folder_that_the_script_changes_to():
    imported = read(f"cd work\n{CLEAN} --insert_op_conf=$(pwd)/aipp.cfg")
    assert imported.model == FOLDER / "work/m.onnx"
    assert imported.settings.insert_op_config_file_path == FOLDER / "work/aipp.cfg"


def test_the_custom_operator_path_comes_from_the_environment():
    imported = read(f"export ASCEND_CUSTOM_OPP_PATH=/opt/ops:$ASCEND_CUSTOM_OPP_PATH\n{CLEAN}")
    assert (imported.settings.custom_opp_path, imported.problems) == ("/opt/ops", ())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"{CLEAN} --weight=w.caffemodel", "settings.not-carried"),
        (f"{CLEAN} --log=info --log=error", "atc.repeated-flag"),
        (START, "atc.missing-flag"),
    ],
)
def test_a_remark_does_not_make_the_command_faulty(text, code):
    imported = read(text)
    assert (codes(imported), imported.faulty) == ([code], False)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        pytest.param(f'{START} \\\n --input_shape="x:1', "atc.unclosed-quote", id="open-quote"),
        pytest.param("a=x\n" + "a=$a$a\n" * 60 + CLEAN, "settings.too-large", id="doubling"),
        pytest.param(CLEAN + " " * (1 << 20), "settings.too-large", id="long"),
        pytest.param("echo nothing here", "settings.unknown-dialect", id="no-command"),
        pytest.param("", "settings.unknown-dialect", id="empty"),
    ],
)
def test_unreadable_text_is_refused(text, code):
    with pytest.raises(SettingsError) as refusal:
        read(text)
    assert [problem.code for problem in refusal.value.problems] == [code]


def test_cd_may_start_at_home():
    assert read(f"cd ~/models && {CLEAN}").model == Path.home() / "models/m.onnx"
