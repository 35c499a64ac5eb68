"""A layered drawing of any directed graph. `arrange` tells the story; nothing here knows of ONNX."""
