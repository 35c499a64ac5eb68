"""Take ONNX models to Huawei Ascend NPUs."""

__version__ = "0.2.0"
