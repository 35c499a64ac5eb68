"""The tables that ship with omforge, as text."""

from pathlib import Path

import omforge_resources


def table_lines(name: str) -> list[str]:
    return Path(omforge_resources.__file__).parent.joinpath(name).read_text(encoding="utf-8").splitlines()
