import onnx
import pytest

from omforge import api
from omforge.settings.options import Settings

RELU = "y = Relu(x)"
NON_ZERO = "found = NonZero(x) y = Cast<to = 1>(found)"


@pytest.mark.parametrize(
    ("body", "options", "asked"),
    [
        (RELU, {"input_shape": "x:1,4"}, False),
        (RELU, {"input_shape": "x:-1,4", "dynamic_batch_size": "1,2"}, False),
        (RELU, {"input_shape": "x:1~8,4"}, True),
        (RELU, {"input_shape": "x:1~8,4", "host_env_os": "linux", "host_env_cpu": "aarch64"}, False),
        (NON_ZERO, {"input_shape": "x:1,4"}, True),
        (NON_ZERO, {"input_shape": "x:-1,4", "dynamic_batch_size": "1,2"}, True),
    ],
)
def test_the_board_is_asked_for_when_the_compiled_graph_is_dynamic(tmp_path, body, options, asked):
    graph = f'<ir_version: 8, opset_import: ["": 13]> g (float[N,4] x) => (float[A,B] y) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "m.onnx")
    report = api.check(tmp_path / "m.onnx", Settings(soc_version="Ascend310P3", verify=False, **options))
    assert [p.option for p in report.problems if p.code == "board.unknown"] == ["host_env_cpu"] * asked
