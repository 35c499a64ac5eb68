"""The values of op_attrs_map."""

from omforge.settings.fusions import read_parameter
from omforge.settings.options import Settings


def parameter_of(settings: Settings, fusion: str, name: str) -> str | None:
    text = settings.op_attrs_map.get(fusion, {}).get(name)
    return None if text is None else read_parameter(fusion, name, text)
