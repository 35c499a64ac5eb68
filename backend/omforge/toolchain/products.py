"""The names that atc gives to what it builds."""

import os
from pathlib import Path

WEIGHT_FOLDER = "weight"

# A model with dynamic shapes is named after the system that can load it. `save_original_model` adds the last.
_ENDINGS = (
    ".om",
    *(
        f"_{system}_{cpu}.om"
        for system in ("linux", "minios")
        for cpu in ("x86_64", "aarch64", "arm64", "arm")
    ),
    "_original.om",
)


def compiled_models(output: Path) -> list[Path]:
    """The files that exist for `--output`, the model proper first."""
    candidates = (output.with_name(output.name + ending) for ending in _ENDINGS)
    return list(filter(os.path.isfile, candidates))
