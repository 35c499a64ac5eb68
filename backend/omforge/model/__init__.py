"""Read, write, analyse and run ONNX models, with their weights left on disk."""

from omforge.model.light_import import import_onnx_ir

import_onnx_ir()
