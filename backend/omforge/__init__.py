"""Take ONNX models to Huawei Ascend NPUs."""

__version__ = "0.3.0"
