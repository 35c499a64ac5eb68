import pytest

from omforge.model.example import write_example
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings
from omforge.toolchain.logs.source_map import SOURCE_MAP, SourceMap, read_source_map, source_map_of

NAMES = "Conv_5 Conv_52 Cast_10 Transpose_0 Transpose_1 Mul_9 /a/Add /a/Add_1 conv relu w if 1"
MAP = SourceMap({name: (name,) for name in NAMES.split()})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Conv_52", "Conv_52"),
        ("Conv_53", ""),
        ("Conv_5_ascend_mbatch_batch_12", "Conv_5"),
        ("PartitionedCall_Transpose_0_Transpose_1", "Transpose_0"),
        ("PartitionedCall_Conv_52_Conv2D_12Mul_9", "Conv_52 Mul_9"),
        ("trans_Cast_10", ""),
        ("trans_Cast_10PartitionedCall_Transpose_1_Transpose_15", "Transpose_1"),
        ("Conv_5Mul_9/SquarePartitionedCall_Transpose_0_Transpose_163", "Conv_5 Mul_9 Transpose_0"),
        ("/a/Add_1/a/Add", "/a/Add_1 /a/Add"),
        ("/a/Add_ascend_mbatch_batch_0/a/Add_1_ascend_mbatch_batch_0", "/a/Add /a/Add_1"),
        ("convrelu", "conv relu"),
        ("convolution", ""),
        ("Conv_5_BNInferenceD", "Conv_5"),
        ("if_0_then_branch/relu", "relu"),
        ("w_Initializer_3", ""),
        ("conv_0_aipp", ""),
        ("Conv_5, relu,", "Conv_5 relu"),
    ],
)
def test_atcs_names_lead_back(name, expected):
    assert MAP.prepared(name) == tuple(expected.split())


def test_a_plain_word_is_a_node_only_where_a_name_is_expected():
    assert MAP.mentioned("if 1 conv fails, see node:relu or Mul_9.") == ["relu", "Mul_9"]


def test_the_map_survives_in_a_bundle(tmp_path):
    source = read_source(write_example(tmp_path))
    prepared = prepare(source, Settings(soc_version="Ascend310P3", dynamic_batch_size=(1, 8)))
    (tmp_path / SOURCE_MAP).write_text(source_map_of(prepared).to_json(), encoding="utf-8")
    stored = read_source_map(tmp_path)
    merged = max(stored.nodes, key=lambda name: len(stored.nodes[name]))
    name = f"{merged}_ascend_mbatch_batch_1"
    assert len(stored.sources([name])) > 1
    assert set(stored.sources([name])) <= {node.name for node in source.model.graph}
    assert stored.gear(name) == "batch 8"


@pytest.mark.parametrize("text", [None, "", '{"nodes": 3}'])
def test_a_missing_or_broken_map_is_empty(tmp_path, text):
    if text is not None:
        (tmp_path / SOURCE_MAP).write_text(text, encoding="utf-8")
    assert read_source_map(tmp_path) == SourceMap()
