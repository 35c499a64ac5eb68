import onnx_ir as ir
import pytest

from omforge.model.normalisation import double_normalisation
from omforge.settings.options import Settings
from tests.support.aipp import aipp_text

NORMALISING = "min_chn_0: 127.5"


@pytest.mark.parametrize(
    ("body", "aipp", "nodes"),
    [
        pytest.param(
            "[sub] t = Sub(x, mean) [div] y = Div(t, mean)", NORMALISING, ["sub", "div"], id="initializers"
        ),
        pytest.param(
            "k = Constant<value_float = 255.0>() [div] y = Div(x, k)", NORMALISING, ["div"], id="constant"
        ),
        pytest.param(
            "k = Cast<to = 1>(mean) t = Transpose(x) [mul] y = Mul(k, t)", NORMALISING, ["mul"], id="carried"
        ),
        pytest.param("y = Sub(x, mean)", "", [], id="aipp-does-not"),
        pytest.param("y = Sub(x, mean)", f"{NORMALISING}, related_input_rank: 1", [], id="other-input"),
        pytest.param("y = Sub(x, mean)", "crop: maybe", [], id="unreadable-file"),
        pytest.param("t = Relu(x) y = Sub(t, mean)", NORMALISING, [], id="later-in-the-graph"),
        pytest.param("y = Sub(x, z)", NORMALISING, [], id="two-images"),
        pytest.param("k = Constant<value_float = 1.0>() y = Mul(x, k)", NORMALISING, [], id="neutral"),
    ],
)
def test_double_normalisation(tmp_path, body, aipp, nodes):
    model = ir.from_onnx_text(
        '<ir_version: 8, opset_import: ["" : 18]> g (float[1,3,3,3] x, float[1,3,3,3] z) => (float[] y) '
        f"<float[3,1,1] mean = {{1, 2, 3}}> {{ {body} }}"
    )
    path = tmp_path / "aipp.cfg"
    path.write_text(aipp_text(aipp), encoding="utf-8")
    problems = double_normalisation(model, Settings().updated({"insert_op_config_file_path": path}))
    assert [list(problem.nodes) for problem in problems] == ([nodes] if nodes else [])
