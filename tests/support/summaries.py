"""A model's inputs, without a model."""

from omforge.settings.model_summary import ModelSummary, Port


def summary_of(inputs, dtype="float32", **facts):
    """From text such as 'x:N,3,?,?;y:', where '?' has no name and a lone '*' is an unknown rank."""
    ports = []
    for entry in inputs.split(";"):
        name, _, sizes = entry.rpartition(":")
        shape = tuple(int(s) if s.isdecimal() else None if s == "?" else s for s in sizes.split(",") if s)
        ports.append(Port(name, dtype, None if sizes == "*" else shape))
    return ModelSummary(inputs=tuple(ports), outputs=(), **facts)
