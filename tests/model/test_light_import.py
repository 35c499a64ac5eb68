import subprocess
import sys


def test_sympy_is_left_out_until_something_uses_it():
    script = (
        "import sys, omforge.api, onnx_ir; print('sympy' in sys.modules);"
        "print(onnx_ir.SymbolicDim('max(n, 2) + 1').evaluate({'n': 5}))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "6"]
