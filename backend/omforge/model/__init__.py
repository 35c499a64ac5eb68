"""Read, write, analyse and run ONNX models, with their weights left on disk."""
