"""Tests and benchmarks load onnxruntime themselves, and it must not report on them to its maker."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
