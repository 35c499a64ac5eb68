import os
import subprocess
import sys

from tests.fuzz.targets import CHIP, onnx_seeds


def test_processes_with_other_hash_seeds_write_the_same_bytes(tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_seeds()[0])
    bundles = []
    for seed in "12":
        command = [
            sys.executable,
            "-m",
            "omforge.cli",
            "convert",
            "m.onnx",
            "--soc-version",
            CHIP,
            "-o",
            seed,
        ]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        bundles.append(
            {path.name: path.read_bytes() for path in (tmp_path / seed).iterdir() if path.is_file()}
        )
    assert "m_prepared.onnx" in bundles[0]
    assert bundles[0] == bundles[1]
