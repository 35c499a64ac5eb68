"""Which items belong together, so that they can be shown as one box. Nothing here knows of ONNX."""
