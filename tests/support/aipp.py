"""AIPP text and models to hold it against."""

from omforge.settings.model_summary import ModelSummary, Port


def aipp_text(fields="", *, base="aipp_mode: static, input_format: RGB888_U8"):
    """A block from comma-separated fields. With the usual base, the first of them is on line 4."""
    lines = [field for field in f"{base}, {fields}".split(", ") if field]
    return "aipp_op {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def model_with(*shapes, dtype="float32"):
    inputs = tuple(Port(name, dtype, shape) for name, shape in zip("xyz", shapes, strict=False))
    return ModelSummary(inputs=inputs, outputs=(Port("out", "float32", (1,)),))
