import json
import random
import struct
import subprocess
import sys
import tracemalloc

import pytest

from omforge.diagnostics import OmforgeError
from omforge.settings.model_summary import Port
from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.read import is_compiled, read_om
from omforge.toolchain.om.review import review
from omforge.toolchain.om.schema import attribute_type
from omforge.toolchain.om.summary import summarise
from omforge.views.progress import ignore_progress
from tests.support.om import (
    DEFINITION,
    DUMP,
    WEIGHTS,
    Encoded,
    Op,
    block,
    container,
    encode_graph,
    entries,
    om_bytes,
)

NETWORK = [
    Op("x", "Data", shape=(1, 3, 8, 8), dtype="float32", layout="NCHW"),
    Op("w", "Const"),
    Op("convrelu", "Conv2D", ("x:0", "w:0", ""), ("conv", "relu", "conv"), attributes={"mode": "same"}),
    Op("mod", "Mod", ("convrelu:0",), engine="aicpu_ascend_kernel", dtype="int64"),
    Op("out", "NetOutput", ("mod:0",)),
]
GOOD = om_bytes(NETWORK, weights=b"1234")


def patched(offset, layout, value, data=GOOD):
    changed = bytearray(data)
    struct.pack_into(layout, changed, offset, value)
    return bytes(changed)


def look_at_everything(path):
    diagram = review(path, SourceMap({"conv": ("conv",)}), None, ignore_progress).diagram
    names = {name for item in diagram.items for name in (item.id, *item.members)}
    return [diagram.page(name) for name in ("", *names)]


@pytest.mark.parametrize(
    ("name", "operators", "on_cpu", "chip", "streams"),
    [
        ("two_convs.om", 10, 0, None, 1),
        ("autoencoder.om", 46, 1, "Ascend310", 2),
        ("ddnet.om", 194, 0, None, 1),
        ("tdnn.om.json", 132, 1, "Ascend310", 2),
        ("nms.om.json", 19, 1, "Ascend310", 1),
    ],
)
def test_real_files(cases, name, operators, on_cpu, chip, streams):
    summary = summarise(read_om(cases / name))
    assert sum(summary.operators.values()) == operators
    assert (summary.kernels.get("aicpu", 0), summary.soc_version, summary.streams) == (on_cpu, chip, streams)
    assert "unknown" not in summary.kernels
    assert summary.memory_bytes > 0
    assert len(look_at_everything(cases / name)) == 1 + operators


def test_the_real_encrypted_file_is_refused(cases):
    with pytest.raises(OmforgeError, match="is encrypted"):
        read_om(cases / "two_convs_encrypted.om")


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("wide", [True, False])
def test_every_container_gives_the_same_model(opened, wide, compressed):
    names = {"attr_model_out_nodes_name": ["mod:0:scores:0"]}
    model = opened(NETWORK, wide=wide, compressed=compressed, weights=b"1234", attributes=names)
    summary, conv = summarise(model), model.graphs[0].operators[2]
    assert (summary.soc_version, summary.memory_bytes, summary.weight_bytes) == ("Ascend310P3", 4096, 4)
    assert (summary.kernels, summary.ai_cpu_operators) == ({"aicore": 1, "aicpu": 1}, {"Mod": 1})
    assert summary.inputs == (Port("x", "float32", (1, 3, 8, 8)),)
    assert summary.outputs == (Port("scores:0", "int64", (1,)),)
    assert f"{24 if wide else 12}-byte" in summary.container
    assert (conv.originals, conv.attributes()["mode"]) == (("conv", "relu"), "same")
    assert conv.inputs[0].origin_layout == "NCHW"
    assert ("Chip", "Ascend310P3") in summary.rows()


def test_compressed_keys_of_one_two_and_three_digits(opened):
    attributes = {f"key{index}": f"text{index}" if index % 2 else index for index in range(127**2 + 5)}
    (operator,) = opened([Op("x", "Data", attributes=attributes)]).operators()
    assert operator.attributes(*attributes) == attributes


@pytest.mark.parametrize(
    ("number", "name"),
    [
        (0, "float32"),
        (3, "int32"),
        (5, "type 5"),
        (12, "bool"),
        (27, "bfloat16"),
        (29, "int4"),
        (35, "float8_e5m2"),
    ],
)
def test_an_attribute_numbers_types_in_its_own_way(number, name):
    assert attribute_type(number) == name


def test_chained_models_count_each_graph_once_and_all_weights(opened):
    root = [Op("x", "Data", shape=(-1, 4)), Op("call", "PartitionedCall", ("x:0",), subgraphs=("a", "b"))]
    inner = {"a": [Op("r", "Relu")], "b": [Op("s", "Relu")]}
    host = {"host_env_os": "linux", "host_env_cpu": "aarch64"}
    summary = summarise(opened(root, subgraphs=inner, chained=True, weights=b"12", attributes=host))
    assert (summary.operators["Relu"], summary.graphs, summary.weight_bytes) == (2, 3, 6)
    assert summary.facts()["Loads only on"] == ["linux aarch64"]


def test_facts_that_the_first_of_a_chain_lacks_come_from_the_rest(tmp_path):
    graph = encode_graph("g", NETWORK, dict)
    facts = [
        {"atc_cmdline": "atc.bin --soc_version=Ascend910B3 --framework=5"},
        {"memory_size": 64, "atc_version": "7.6"},
        {"memory_size": 96},
    ]
    (tmp_path / "m.om").write_bytes(container(*([(DEFINITION, graph + entries(11, f))] for f in facts)))
    summary = summarise(read_om(tmp_path / "m.om"))
    assert (summary.soc_version, summary.memory_bytes, summary.atc_version) == ("Ascend910B3", 96, "7.6")


def test_gears_are_listed(opened):
    data = Op("x", "Data", shape=(8, 3), attributes={"_mbatch_origin_input_dims": [-1, 3]})
    summary = summarise(
        opened([data, Op("c", "Case", attributes={"_pred_value_0": [1], "_pred_value_1": [8]})])
    )
    assert (summary.gears, summary.inputs[0].shape, summary.dynamic) == (((1,), (8,)), (None, 3), False)


def test_weights_are_not_loaded_wherever_they_are(opened, tmp_path):
    inside = {"value": Encoded(block(12, block(2, bytes(8 << 20))))}
    opened([Op("w", "Const", attributes=inside)], weights=bytes(8 << 20))
    tracemalloc.start()
    read_om(tmp_path / "m.om")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


def test_reading_imports_no_onnx(tmp_path):
    (tmp_path / "m.om").write_bytes(GOOD)
    script = (
        "import pathlib, sys; from omforge.toolchain.om import read, summary;"
        "summary.summarise(read.read_om(pathlib.Path('m.om'))); print({'onnx', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_dump(tmp_path, encoding):
    (tmp_path / "m.json").write_text(json.dumps(DUMP), encoding=encoding)
    model = read_om(tmp_path / "m.json")
    assert summarise(model).inputs == (Port("x", "bfloat16", (None, 2)),)
    assert model.graphs[0].operators[1].attributes() == {
        "slope": 0.5,
        "escaped": '"卷"',
        "plain": "C:\\models",
    }


REFUSALS = {
    "empty": ("m.om", b"", "is empty"),
    "half a header": ("m.om", GOOD[:100], "cut short"),
    "one byte short": ("m.om", GOOD[:-1], "cut short"),
    "absurd length": ("m.om", patched(184, "<Q", 2**63), "cut short"),
    "absurd count": ("m.om", patched(256, "<I", 2**32 - 1), "table of contents"),
    "absurd partition": ("m.om", patched(304, "<Q", 2**62), "damaged"),
    "absurd chain": ("m.om", patched(156, "<I", 2**31), "damaged"),
    "flagged": ("m.om", patched(80, "B", 1), "is encrypted"),
    "scrambled": ("m.om", bytes(byte ^ 0x5A for byte in GOOD), "is encrypted"),
    "svp": ("m.om", b"PICO" + GOOD[4:], "SVP"),
    "zip": ("m.om2", b"PK\x03\x04", "ZIP"),
    "lfs": ("m.om", b"version https://git-lfs.example/spec/v1", "Git LFS"),
    "onnx": ("m.om", b"\x08\x08\x12\x07pytorch", "ONNX"),
    "no graph": ("m.om", container([(WEIGHTS, b"1")]), "holds no model"),
    "no protobuf": ("m.om", container([(DEFINITION, b"\xff" * 9)]), "cannot be decoded"),
    "too many": ("m.om", container([(DEFINITION, block(7, block(6) * 500_001))]), "too large"),
    "other json": ("m.json", b'{"op": []}', "no list named"),
    "cut json": ("m.json", json.dumps(DUMP).encode()[:-9], "breaks off"),
    "deep json": ("m.json", b"[" * 200_000, "not a dump"),
    "utf-16": ("m.json", json.dumps(DUMP).encode("utf-16"), "not UTF-8"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_say_why(tmp_path, case):
    name, data, words = REFUSALS[case]
    (tmp_path / name).write_bytes(data)
    assert is_compiled(tmp_path / name)
    with pytest.raises(OmforgeError, match=words):
        read_om(tmp_path / name)


@pytest.mark.parametrize(("name", "words"), [("absent.om", "cannot be read"), ("", "is not a file")])
def test_what_is_no_file(tmp_path, name, words):
    with pytest.raises(OmforgeError, match=words):
        read_om(tmp_path / name)


def damaged_bytes(chance):
    inner = {"g": [Op("in", "Data", attributes={"_parent_node_index": 0}), Op("end", "NetOutput", ("in:0",))]}
    operators = [*NETWORK, Op("if", "If", ("x:0",), subgraphs=("g", "model"))]
    data = bytearray(om_bytes(operators, subgraphs=inner, chained=True, wide=chance.random() < 0.5))
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(400 if chance.random() < 0.3 else len(data))
        change = chance.choice([chance.randbytes(1), chance.randbytes(1), b"\0", b"\xff" * 8])
        data[place : place + len(change)] = change
    return data


def damaged_dump(chance):
    parts = [json.loads(json.dumps(DUMP))]
    for part in parts:
        members = part.values() if isinstance(part, dict) else part
        parts += [member for member in members if member and isinstance(member, dict | list)]
    part = chance.choice(parts)
    key = chance.choice(list(part) if isinstance(part, dict) else range(len(part)))
    part[key] = chance.choice(
        [None, "", "\ud800", "x:²", -1, 2**70, float("inf"), True, [], [[]], {}, {"g": {}}]
    )
    return json.dumps(parts[0]).encode()


@pytest.mark.parametrize(("name", "damage"), [("m.om", damaged_bytes), ("m.json", damaged_dump)])
def test_a_damaged_file_opens_or_is_refused_in_little_memory(tmp_path, name, damage):
    outcomes = set()
    tracemalloc.start()
    try:
        for seed in range(400):
            (tmp_path / name).write_bytes(damage(random.Random(seed)))
            try:
                outcomes.add(bool(look_at_everything(tmp_path / name)))
            except OmforgeError:
                outcomes.add(False)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    assert outcomes == {True, False}
