"""Each parser as a function of bytes and a scratch folder, with valid inputs to start from."""

import json
import re
from pathlib import Path

from omforge.diagnostics import OmforgeError
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.passes.surprises import UNEXPECTED
from omforge.settings.aipp.fields import AIPP_OPTION, FIELDS
from omforge.settings.aipp.write import spelled
from omforge.settings.checks import check_settings
from omforge.settings.dialects.files import read_settings_file, read_settings_text
from omforge.settings.dialects.mslite_reader import read_mslite
from omforge.settings.dialects.translate import translate
from omforge.settings.input_shapes import resolve_shapes
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.side_files.export import side_file_bytes
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge.toolchain.logs.atc_log import AtcLog
from omforge.toolchain.logs.known_faults import FAULTS
from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.review import review
from omforge.views.progress import ignore_progress
from tests.support.models import parse_model
from tests.support.om import DUMP, Op, om_bytes
from tests.support.summaries import summary_of

CHIP = "Ascend310P3"
SUMMARY = summary_of("x:N,3,?,?;y:N,?")
MAP = SourceMap({"fused": ("conv", "norm"), "/a/Mod": ("mod",)}, ("batch 1", "batch 8"))
SHAPE_OPTIONS = ("input_shape", "dynamic_batch_size", "dynamic_image_size", "dynamic_dims", "input_ranges")


def onnx_file(data, folder):
    (folder / "m.onnx").write_bytes(data)
    prepare(read_source(folder / "m.onnx"), Settings(soc_version=CHIP))


def onnx_seeds():
    graphs = [
        """g (float[1,4,8,8] x) => (float[1,32,4,4] y) {
            c = Conv <pads = [1,1,1,1]> (x, w)
            n = BatchNormalization (c, b, b, b, b)
            y = MaxPool <kernel_shape = [2,2], strides = [2,2]> (n) }""",
        """g (float[2,6] x) => (float[4,3] y) <int64[2] s = {-1, 3}, int64[1] i = {0}> {
            h = Shape (x)  k = Gather (h, i)  r = Reshape (x, s)  t = Transpose <perm = [0,1]> (r)
            f = Cast <to = 1> (k)  m = Mul (t, f)  y = Softmax <axis = -1> (m) }""",
        """g (float[2] x, bool c) => (float[2] y) { y = If (c) <
            then_branch = t () => (float[2] a) { a = local.F (x) },
            else_branch = e () => (float[2] z) { z = Constant <value = float[2] {1, 2}> () }> }
        <domain: "local", opset_import: ["": 17]> F (p) => (q) { q = Neg (p) }""",
    ]
    weights = [{"w": (32, 4, 3, 3), "b": (32,)}, {}, {}]
    models = (parse_model(g, domains={"local": 1}, **w) for g, w in zip(graphs, weights, strict=True))
    return [model.SerializeToString() for model in models]


def om_file(data, folder):
    (folder / "m.om").write_bytes(data)
    review(folder / "m.om", MAP, None, ignore_progress)


def om_seeds():
    case = Op("fused", "Case", ("x:0",), ("fused",), attributes={"a": [1, 2], "b": "c"}, subgraphs=("s",))
    operators = [Op("x", "Data"), case, Op("out", "NetOutput", ("fused:0",))]
    inner = {"s": [Op("r_ascend_mbatch_batch_0", "Relu")]}
    return [om_bytes(operators, subgraphs=inner, wide=x, compressed=x, chained=x) for x in (True, False)]


def om_dump(data, folder):
    (folder / "m.json").write_bytes(data)
    review(folder / "m.json", MAP, None, ignore_progress)


def dump_seeds():
    return [json.dumps(DUMP).encode()]


def lite_config(data, folder):
    check_settings(read_mslite(data.decode(errors="replace"), folder).settings, SUMMARY)


def lite_seeds():
    keys = "".join(f"{option.atc.ge_key}=1\n" for option in OPTIONS.values() if option.atc)
    return [
        b"[ascend_context]\ninput_shape=x:[-1,3,8,8];y:[-1,4]\ndynamic_dims=[1~4],[8]",
        b'[acl_build_options]\ninput_format="ND"\ninput_shape="x:-1,3,8,8;y:1,-1"\nge.dynamicDims="1,2;3,4"',
        ("[acl_option_cfg_param]\n" + "".join(f"{name}=1\n" for name in list(OPTIONS)[:40])).encode(),
        f"[acl_init_options]\n{keys}".encode(),
    ]


def atc_command(data, folder):
    check_settings(read_settings_text(data.decode(errors="replace"), folder).settings, SUMMARY)


def atc_seeds():
    return [
        b'atc --model=m --framework 5 --input_shape="x:-1,3,8,8;y:-1,4" \\\n --dynamic_batch_size=1,4 # a',
        b"B=${1:-2}\nfor s in 1 2; do\n atc --output=$(pwd)/m_$s --input_shape='x:'${B},3 > log 2>&1\ndone",
        *(f"atc --framework=5 --{option.atc.flag}=1".encode() for option in OPTIONS.values() if option.atc),
    ]


def project_file(data, folder):
    (folder / "p.toml").write_bytes(data)
    project = read_settings_file(folder / "p.toml")
    check_settings(project.settings, SUMMARY)
    for dialect in ("project", "mslite", "atc"):
        translate(project, dialect)


def project_seeds():
    return [
        (Path(__file__).parents[1] / "released/0.1.0/project.toml").read_bytes(),
        b'model = "m.onnx"\ndynamic_batch_size = [1, 4]\n[input_shape]\nx = [-1, 3, 8, 8]\ny = [-1, 4]',
        'soc_version ＝ “310P3” # a\ninput_shape = "x:1~4,3,8,8;y:1,4"\nverify = false'.encode(),
    ]


def side_file(option, data, folder):
    """It is checked against a model, and then written as for a bundle."""
    (folder / "side.cfg").write_bytes(data)
    given = {"soc_version": CHIP, "input_shape": "x:1,3,32,32;y:1,4", option: folder / "side.cfg"}
    check_settings(Settings(**given), SUMMARY)
    side_file_bytes(option, folder / "side.cfg", lambda name: (name,))


def aipp_config(data, folder):
    side_file(AIPP_OPTION, data, folder)


def aipp_seeds():
    start = "aipp_op { # a\naipp_mode: static input_format: YUV420SP_U8\n"
    start += "src_image_size_w: 64 src_image_size_h: 64\n"
    others = (spec for spec in FIELDS.values() if f"{spec.name}:" not in start and not spec.choices)
    blocks = [
        f"{start}crop: true crop_size_w: 32 crop_size_h: 32 csc_switch: true var_reci_chn_0: 0.5 }}",
        start + "".join(f"{spec.name}: {spelled(spec.name, spec.default)}\n" for spec in others) + "}",
        "aipp_op { aipp_mode: dynamic related_input_name: 'x' max_src_image_size: 9000 }",
    ]
    return [block.encode() for block in blocks]


def table_file(data, folder):
    """The first byte chooses the kind."""
    side_file(list(SIDE_FILES)[sum(data[:1]) % len(SIDE_FILES)], data[1:], folder)


def table_seeds():
    texts = [
        ("fusion_switch_config_file_path", "ALL:off # a\nConvBatchnormFusionPass:on"),
        ("fusion_switch_config_file_path", '{"Switch": {"GraphFusion": {"ALL": "off",}, "UBFusion": {}}}'),
        ("keep_dtype", "; a\nconv\nOpType::Conv2D"),
        ("modify_mixlist", '{"black-list": {"to-add": ["Exp"], // a\n"to-remove": ["Relu"]}}'),
        ("customize_dtypes", "a::InputDtype:float16,float,OutputDtype:float\nOpType::Relu:InputDtype:float"),
        ("op_precision_mode", "[ByOpType]\nGelu=high_performance\n[ByNodeName]\nconv=high_precision"),
    ]
    return [bytes([list(SIDE_FILES).index(option)]) + text.encode() for option, text in texts]


def shapes(data, folder):
    texts = dict(zip(SHAPE_OPTIONS, data.decode(errors="replace").split("|"), strict=False))
    settings = Settings(soc_version=CHIP).updated(texts)
    check_settings(settings, SUMMARY)
    resolve_shapes(settings, SUMMARY).apply(settings)


def shape_seeds():
    return [
        b"x:-1,3,8,8;y:-1,4|1,4,8",
        b"x:1,3,-1,-1;y:[1, 4]||8,8;16,16",
        b"x:-1,3,8,8;y:1,-1|||1,2;3,4|x:0~1",
        b"x:1~4,3,8~64,-1;y:1x4",
    ]


def compiler_log(data, folder):
    log = AtcLog(MAP, ["--input_shape=x:1"])
    for line in data.decode(errors="replace").split("\n"):
        log.add(line)
    assert log.position.text
    assert log.problems(255)


def log_seeds():
    start = (
        "[INFO] GE(3,atc.bin):2025-12-09 Start parse node which name is fused, type is Conv\nATC run failed\n"
    )
    said = (f"{(f.codes or 'E19999').split()[0]}: {text}" for f in FAULTS for text in f.wordings)
    return [f"{start}{re.sub('{.*?}', 'fused', text)}\n  Solution: a".encode() for text in said]


TARGETS = {
    "onnx": (onnx_file, onnx_seeds),
    "om": (om_file, om_seeds),
    "dump": (om_dump, dump_seeds),
    "lite": (lite_config, lite_seeds),
    "atc": (atc_command, atc_seeds),
    "project": (project_file, project_seeds),
    "aipp": (aipp_config, aipp_seeds),
    "tables": (table_file, table_seeds),
    "shapes": (shapes, shape_seeds),
    "log": (compiler_log, log_seeds),
}


def feed(name, data, folder):
    """Whether the input was accepted. Any exception that escapes is a fault."""
    try:
        TARGETS[name][0](data, folder)
    except OmforgeError as error:
        if error.__cause__ and error.problems[0].code == UNEXPECTED:
            raise error.__cause__ from None
        return False
    return True
