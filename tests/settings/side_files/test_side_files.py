import json

import pytest

from omforge.diagnostics import SettingsError
from omforge.settings.options import Settings
from omforge.settings.side_files.checks import check_side_files
from omforge.settings.side_files.export import side_file_bytes
from omforge.settings.side_files.given import TABLE_OPTIONS
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge.settings.side_files.names import named_nodes
from omforge.settings.side_files.table import NODE, Row

FUSION, KEEP, MIX, DTYPES, MODES = TABLE_OPTIONS


def as_json(document):
    return json.dumps(document, indent=2) + "\n"


CLEAN = [
    (FUSION, "ConvBatchnormFusionPass:off\nMyPass:on\n"),
    (
        FUSION,
        as_json(
            {"Switch": {"GraphFusion": {"ALL": "off"}, "UBFusion": {"ALL": "on"}}, "Priority": {"a": [1]}}
        ),
    ),
    (KEEP, "/stem/Conv#1\nonnx::Add_3\n卷积\nOpType::Conv2D\n"),
    (MIX, as_json({"black-list": {"to-add": ["Exp", "Pow"]}, "white-list": {"to-remove": ["Exp"]}})),
    (DTYPES, "conv_1::InputDtype:float16,int8,OutputDtype:float\nOpType::Relu:OutputDtype:float16\n"),
    (MODES, "[ByOpType]\nGelu=high_performance\n[ByNodeName]\n/a/Softmax=high_precision\n"),
]
HABITS = {
    "clean": lambda text: text,
    "notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "tabs-and-blank-lines": lambda text: (
        "\n\t" + text.replace("\n", " \t\n\n\t").replace("=", "\t= ").replace(",", ", ")
    ),
    "comments": lambda text: "  # 说明：{关闭}\n// more\n" + text.replace("\n", '\u3000# 备注, "x\n'),
    "full-width": lambda text: text.translate(str.maketrans(':,=[]{}"', "：，＝【】｛｝”")),
    "fenced": lambda text: f"```text\n{text}```\n",
    "case": lambda text: text.replace("off", "OFF").replace("float16", "Float16").replace("OpType", "optype"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "side.cfg"
        path.write_bytes(text.encode())
        return path

    return save


def exported(option, path, rename=lambda name: (name,)):
    return side_file_bytes(option, path, rename).decode()


def problems_of(option, path):
    return check_side_files(Settings().updated({option: path}), None, None)


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("option", "clean"), CLEAN)
def test_files_as_people_save_them_reach_the_bundle_clean(saved, option, clean, habit):
    path = saved(HABITS[habit](clean))
    assert problems_of(option, path) == []
    assert exported(option, path) == clean


def test_every_kind_of_table_is_looked_for():
    assert tuple(SIDE_FILES) == TABLE_OPTIONS


@pytest.mark.parametrize("name", ["卷积（1）", "层一，输出。", "conv（1）", "a—b"])
@pytest.mark.parametrize(
    ("option", "typed", "clean"),
    [
        (KEEP, "“{}”", "{}\n"),
        (DTYPES, "{}：：InputDtype：int8", "{}::InputDtype:int8\n"),
        (MODES, "【ByNodeName】\n{} ＝ keep_fp16", "[ByNodeName]\n{}=keep_fp16\n"),
    ],
)
def test_a_node_keeps_the_marks_in_its_name(saved, option, typed, clean, name):
    assert exported(option, saved(typed.format(name))) == clean.format(name)


def test_a_pin_that_atc_would_misread_is_refused():
    with pytest.raises(SettingsError, match="cannot address 'onnx::Conv_1'"):
        side_file_bytes(DTYPES, None, lambda name: (name,), (Row(NODE, "onnx::Conv_1", ("float16", "")),))


@pytest.mark.parametrize(("option", "clean"), CLEAN)
def test_writing_for_the_user_keeps_every_comment(option, clean):
    kind = SIDE_FILES[option]
    text = HABITS["comments"](clean)
    written = kind.write(kind.read(text))
    assert (written.count("备注"), written.count("说明：")) == (text.count("备注"), 1)
    assert [row.cells for row in kind.read(written).rows] == [row.cells for row in kind.read(text).rows]


@pytest.mark.parametrize(
    ("option", "text", "expected"),
    [
        (MIX, '{"black-list": {"to-add": ["Exp",],},}', as_json({"black-list": {"to-add": ["Exp"]}})),
        (FUSION, "", as_json({"Switch": {"GraphFusion": {}, "UBFusion": {}}})),
        (MODES, 'Gelu="keep_fp16"', "[ByOpType]\nGelu=keep_fp16\n"),
        (FUSION, "APass:off\nAPass : off", "APass:off\n"),
        (DTYPES, "a::OutputDtype:int8,InputDtype:float", "a::InputDtype:float,OutputDtype:int8\n"),
        (MODES, "Gelu=keep_fp16\nGelu=norm_class", "[ByOpType]\nGelu=keep_fp16\n"),
    ],
)
def test_what_atc_would_trip_on_is_mended(saved, option, text, expected):
    assert exported(option, saved(text)) == expected


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        (FUSION, "A:on\nB:false", ["error", "line 2", "State", "off, on"]),
        (FUSION, "A off", ["error", "line 1", "PassName:off"]),
        (FUSION, "A:on\nA:off", ["error", "line 2", "line 1"]),
        (FUSION, '{"Switch": {"UBFusion": {\n"A": "on",\n"A": "off"}}}', ["error", "line 3", "line 2"]),
        (FUSION, '{"Switch": {"UBFusion": {\n"A": false}}}', ["error", "line 2", "off, on"]),
        (FUSION, '{"Switch": {\n"Graph": {}}}', ["error", "line 2", "GraphFusion, UBFusion"]),
        (FUSION, '{"Switch": {\n"UBFusion" {}}}', ["error", "line 2", "not JSON"]),
        (FUSION, "EinsumPass:off", ["warning", "cannot turn"]),
        (FUSION, "all:off", ["warning", "Write ALL"]),
        (FUSION, '{"Switch": {"GraphFusion": {"TbeEltwiseFusionPass": "off"}}}', ["warning", "to UBFusion"]),
        (KEEP, "a\nOpType::conv2d", ["error", "line 2", "Write Conv2D"]),
        (KEEP, "OpType::Softmax", ["warning", "SoftmaxV2"]),
        (KEEP, "# nothing", ["warning", "no entries"]),
        (MIX, '{\n"grey-list": {}}', ["error", "line 2", "gray-list"]),
        (MIX, '{"black-list": {\n"to-add": "Exp"}}', ["error", "line 2", "array"]),
        (MIX, '{"black-list": {"to-add": ["Exp"]},\n"white-list": {"to-add": ["Exp"]}}', ["error", "line 2"]),
        (MIX, "[]", ["error", "must be an object"]),
        pytest.param(MIX, "[" * 100_000, ["error", "nested"], id="deep"),
        (DTYPES, "\na::InputDtype:fp16", ["error", "line 2", "Input types", "float16"]),
        (DTYPES, "a::InputDtype:float,,int8", ["error", "Input types"]),
        (DTYPES, "a::float16", ["error", "InputDtype"]),
        (DTYPES, "a::InputDtype:", ["error", "no data type"]),
        (MODES, "Gelu=fast", ["error", "line 1", "Mode", "high_performance"]),
        (MODES, "[ByName]", ["error", "[ByNodeName]"]),
        (MODES, "=keep_fp16", ["error", "Name is empty"]),
        (MODES, "Gelu=keep_fp16\nGelu=norm_class", ["warning", "uses the first"]),
    ],
)
def test_a_fault_names_its_field_line_and_allowed_values(saved, option, text, words):
    (problem,) = problems_of(option, saved(text))
    assert problem.option == option
    assert [word for word in words if word not in f"{problem.severity} {problem}"] == []


@pytest.mark.parametrize(
    ("option", "line", "header"),
    [(KEEP, "{}\n", ""), (DTYPES, "{}::InputDtype:float\n", ""), (MODES, "{}=keep_fp16\n", "[ByNodeName]\n")],
)
def test_node_names_follow_the_rewrites(saved, option, line, header):
    became = {"gone": (), "onnx::Split_1": ("a", "b"), "fused": ("b",)}
    path = saved(header + "".join(map(line.format, became)))
    assert named_nodes(Settings().updated({option: path})) == {option: tuple(became)}
    assert exported(option, path, became.get) == header + line.format("a") + line.format("b")


def test_half_a_surrogate_pair_is_passed_on_as_json_spells_it(tmp_path):
    (tmp_path / "f.json").write_bytes(rb'{"Priority": "\ud800"}')
    written = side_file_bytes("fusion_switch_config_file_path", tmp_path / "f.json", lambda name: (name,))
    assert rb'"Priority": "\ud800"' in written


def test_types_are_not_renamed(saved):
    assert exported(KEEP, saved("Relu\nOpType::Relu"), lambda name: ("r",)) == "r\nOpType::Relu\n"


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        (DTYPES, "onnx::Conv_1::InputDtype:float", "cannot address"),
        (DTYPES, "n" * 1024 + "::InputDtype:float", "1024 bytes"),
        (MODES, "Gelu=fast", "Mode cannot be"),
        ("insert_op_config_file_path", "aipp_op {}", "aipp_mode"),
    ],
)
def test_a_file_that_atc_would_misread_is_not_exported(saved, option, text, message):
    with pytest.raises(SettingsError, match=message):
        exported(option, saved(text))


def test_other_files_are_copied_as_they_are(saved):
    assert exported("op_debug_config", saved("\ufeffa：b\r\n")) == "\ufeffa：b\r\n"


def test_a_missing_file_is_a_problem_and_names_no_nodes(tmp_path):
    (problem,) = problems_of(KEEP, tmp_path / "absent.cfg")
    assert "absent.cfg" in problem.summary
    assert named_nodes(Settings().updated({KEEP: tmp_path / "absent.cfg"})) == {}
