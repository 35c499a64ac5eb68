"""The command line in a process that has 1 GB of memory and a minute of processor time."""

import os
import subprocess
import sys

import pytest

_PROGRAM = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
{before}
from omforge.cli.app import run
run()
"""


def run_capped(*arguments, before=""):
    """`before` is Python that the process runs first."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's resource limits")
    command = [sys.executable, "-c", _PROGRAM.format(before=before), *arguments]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, check=False)
