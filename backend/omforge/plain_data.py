"""Typed values from plain ones, such as JSON and TOML hold. Each function raises ValueError for a misfit."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def typed(value: object, kind: type[T], *, lenient: bool = False) -> T:
    """If `lenient`, text may stand for a number."""
    return msgspec.convert(value, kind, strict=not lenient, dec_hook=_path)


def read_json(data: bytes, kind: type[T]) -> T:
    try:
        return typed(json.loads(data), kind)  # unlike msgspec's own parser, this one reads NaN
    except RecursionError as error:
        raise ValueError("It is nested too deeply") from error


def _path(kind: type, value: Any) -> Path:
    return Path(value)
