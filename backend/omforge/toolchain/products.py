"""The names that atc gives to what it builds."""

import os
from pathlib import Path

WEIGHT_FOLDER = "weight"
EXEOM = ".exeom"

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
    in_mode_30 = (EXEOM, ".dbg") if os.path.isfile(f"{output}{EXEOM}") else ()  # noqa: PTH113
    candidates = (output.with_name(output.name + ending) for ending in (*_ENDINGS, *in_mode_30))
    return list(filter(os.path.isfile, candidates))  # unlike Path's, it does not raise for a long name
