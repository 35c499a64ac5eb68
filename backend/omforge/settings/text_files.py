"""Reads a settings file as people save it."""

from pathlib import Path


def read_utf8(path: Path, most: int) -> str:
    """At most so many characters. Raises OSError, or UnicodeError for what is no UTF-8 text."""
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(most)
    if "\0" in text:
        raise UnicodeError
    return text
