import os
import subprocess
import sys

from tests.support.models import parse_model, save


def test_onnxruntime_keeps_no_telemetry_on_a_conversion(tmp_path):
    """With telemetry on, it leaves a device id and a queue of events in the user's cache."""
    model = parse_model("g (float[4] x) => (float[4] y) { t = Erf(w) y = Add(x, t) }", w=(4,))
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    command = ["check", save(model, tmp_path), "--soc-version", "Ascend310P3"]
    subprocess.run(
        [sys.executable, "-m", "omforge.cli", *command], env={**environment, "HOME": str(home)}, check=True
    )
    assert not list(home.rglob("Microsoft"))
