"""Each field of the vendor's AclModelOptionCfg, set through its widget, changes what is exported."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import pytest

from omforge import api
from omforge_gui.form.input_table import SHAPE
from tests.support.atc import install_atc
from tests.support.bundles import AIPP
from tests.support.form import User, choose, click, enter_gears, fill, type_in
from tests.support.models import operators, parse_model, save

IMAGE_MODEL = "g (float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Relu(x) }"
TWO_ATTENTIONS = """g (float[1,2,16,16] x) => (float[1,2,16,16] y) {
    xt = Transpose<perm=[0,1,3,2]>(x) s1 = MatMul(x, xt) [first] p1 = Softmax<axis=-1>(s1) h = MatMul(p1, x)
    ht = Transpose<perm=[0,1,3,2]>(h) s2 = MatMul(h, ht) [second] p2 = Softmax<axis=-1>(s2) y = MatMul(p2, x)
}"""
FUSED = "NPUPromptFlashAttention"
SIDE_FILES = {"aipp.cfg": AIPP, "switches.cfg": "SoftmaxFusionPass:off\n"}
STATIC = {"input_shape": "x:1,3,16,16"}
TUNED = STATIC | {"aoe_mode": "operator tuning"}
FUSING = {"plugin_custom_ops": "FlashAttention"}


@dataclass
class Bundle:
    folder: Path

    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def json(self, name):
        return json.loads(self.text(name))

    @property
    def build(self):
        return self.json("report.json")["build"]

    def flag(self, name):
        flags = dict(argument.removeprefix("--").split("=", 1) for argument in self.build["atc"][1:])
        assert name not in flags or f"--{name}=" in self.text("build.sh")
        return flags.get(name)

    def aoe_flags(self, name):
        return [
            argument for job in self.build["aoe"] for argument in job if argument.startswith(f"--{name}=")
        ]

    def side_file(self, flag):
        return self.flag(flag) and self.text(self.flag(flag))

    @property
    def model(self):
        return onnx.load(next(self.folder.glob("*.onnx")))

    @property
    def unfused(self):
        return [node.name for node in self.model.graph.node if node.op_type == "Softmax"]


def picks(value):
    return lambda user, name: choose(user.control(name).combo, value)


def types(text):
    return lambda user, name: type_in(user.control(name).focusProxy(), text)


def fills(*cells, column=0):
    return lambda user, name: fill(user.control(name).grid, 0, *cells, column=column)


def ticks(item):
    return lambda user, name: user.tick(name, item)


def browses(path):
    return lambda user, name: user.browse(name, path)


def gears(*rows):
    return lambda user, name: enter_gears(user, name, *rows)


@dataclass
class Field:
    """After `act`, what `observe` finds in the bundle is `expected`, which it was not before."""

    act: object
    observe: object
    expected: object
    start: dict = field(default_factory=lambda: STATIC)
    model: str = IMAGE_MODEL


def flag_field(act, flag, expected, start=STATIC):
    return Field(act, lambda bundle: bundle.flag(flag), expected, start)


FIELDS = {
    "offline": Field(
        lambda user, name: click(user.control(name).box), lambda b: any(b.folder.glob("*.om")), False
    ),
    "device_id": Field(
        types("3"),
        lambda b: (b.aoe_flags("device"), "device_id=3" in b.text("mslite.cfg")),
        (["--device=3"], True),
        TUNED,
    ),
    "rank_id": Field(types("5"), lambda b: b.json("report.json")["rank_id"], 5),
    "output_type": flag_field(picks("FP16"), "output_type", "FP16"),
    "dynamic_batch_size": flag_field(gears("1", "4"), "dynamic_batch_size", "1,4"),
    "input_shape_map": Field(
        fills("2,3,8,8"), lambda b: b.flag("input_shape"), "x:2,3,8,8", {}, IMAGE_MODEL.replace("H,W", "8,8")
    ),
    "input_format": flag_field(picks("ND"), "input_format", "ND"),
    "input_shape": flag_field(fills("2,3,8,8", column=SHAPE), "input_shape", "x:2,3,8,8"),
    "precision_mode": flag_field(picks("force_fp32"), "precision_mode", "force_fp32"),
    "op_select_impl_mode": flag_field(picks("high_precision"), "op_select_implmode", "high_precision"),
    "fusion_switch_config_file_path": Field(
        browses("switches.cfg"),
        lambda b: "SoftmaxFusionPass" in (b.side_file("fusion_switch_file") or ""),
        True,
    ),
    "buffer_optimize": flag_field(picks("off_optimize"), "buffer_optimize", "off_optimize"),
    "insert_op_config_file_path": Field(
        browses("aipp.cfg"), lambda b: "RGB888_U8" in (b.side_file("insert_op_conf") or ""), True
    ),
    "dynamic_image_size": flag_field(gears("8,8", "16,32"), "dynamic_image_size", "8,8;16,32"),
    "dynamic_dims": Field(
        gears("8", "32"),
        lambda b: [b.flag(name) for name in ("input_shape", "dynamic_dims", "input_format")],
        ["x:1,3,16,-1", "8;32", "ND"],
    ),
    "om_file_path": flag_field(types("net"), "output", "net"),
    "aoe_mode": Field(
        ticks("subgraph tuning"), lambda b: b.aoe_flags("job_type"), ["--job_type=1", "--job_type=2"], TUNED
    ),
    "profiling_path": Field(
        types("/data/prof"),
        lambda b: [json.loads(p.read_bytes())["profiler"]["output"] for p in b.folder.glob("profiling.json")],
        ["/data/prof"],
    ),
    "dump_path": Field(
        types("/data/dump"),
        lambda b: b.json("dump.json")["dump"]["dump_path"],
        "/data/dump",
        STATIC | {"dump_path": "d"},
    ),
    "dump_model_name": Field(
        types("net"),
        lambda b: b.json("dump.json")["dump"]["dump_list"][0]["model_name"],
        "net",
        STATIC | {"dump_path": "d"},
    ),
    "custom_opp_path": Field(
        types("/opt/ops"), lambda b: b.build["environment"], {"ASCEND_CUSTOM_OPP_PATH": "/opt/ops"}
    ),
    "plugin_custom_ops": Field(
        ticks("FlashAttention"), lambda b: operators(b.model).count(FUSED), 2, {}, TWO_ATTENTIONS
    ),
    "enable_custom_fusion_pattern": Field(
        fills("FlashAttention", "first"), lambda b: b.unfused, ["second"], FUSING, TWO_ATTENTIONS
    ),
    "disable_custom_fusion_pattern": Field(
        fills("FlashAttention", "first"), lambda b: b.unfused, ["first"], FUSING, TWO_ATTENTIONS
    ),
    "init_options_map": flag_field(fills("ge.deterministic", "1"), "deterministic", "1"),
    "build_options_map": flag_field(fills("ge.topoSortingMode", "2"), "topo_sorting_mode", "2"),
    "aoe_global_options_map": Field(
        fills("job_type", "2"), lambda b: b.aoe_flags("job_type"), ["--job_type=2"]
    ),
    "aoe_tuning_options_map": Field(
        fills("device", "1"), lambda b: b.aoe_flags("device"), ["--device=1"], TUNED
    ),
    "op_attrs_map": Field(
        fills("FlashAttention", "seq_threshold", "64"),
        lambda b: b.unfused,
        ["first", "second"],
        FUSING,
        TWO_ATTENTIONS,
    ),
}


@pytest.mark.parametrize("name", FIELDS)
def test_the_field_has_its_effect(name, qtbot, tmp_path, monkeypatch):
    case = FIELDS[name]
    monkeypatch.chdir(tmp_path)
    for file, text in SIDE_FILES.items():
        Path(file).write_text(text, encoding="utf-8")
    if name == "offline":
        install_atc(tmp_path, monkeypatch)
    source = save(parse_model(case.model, opset=16), tmp_path)
    user = User(qtbot, api.inspect(source), verify=False, **case.start)

    def observe(folder):
        api.convert(source, folder, user.settings, compile="auto" if name == "offline" else "never")
        return case.observe(Bundle(Path(folder)))

    assert observe("before") != case.expected
    case.act(user, name)
    assert observe("after") == case.expected
