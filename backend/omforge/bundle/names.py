"""What the files of a bundle are called. Every name is one that atc accepts."""

import re
from pathlib import Path

BUILD_SCRIPT = "build.sh"
REPORT_JSON = "report.json"
REPORT_HTML = "report.html"
PROJECT = "project.toml"
MSLITE_CONFIG = "mslite.cfg"
DUMP_CONFIG = "dump.json"
PROFILING_CONFIG = "profiling.json"
PREVIOUS = "previous"
ATC_OUTPUT = "atc-output"
# These make a folder look finished, so they are the first to go and the last to come.
FINISHING_FILES = (BUILD_SCRIPT, REPORT_HTML, REPORT_JSON)

_PREPARED = "_prepared"
_LONGEST_NAME = 64  # characters, of up to three bytes each
_TEXT_SUFFIXES = (".cfg", ".conf", ".config", ".ini", ".json", ".txt")


def safe_name(text: str) -> str:
    """atc puts the host's name before the first ".om" of a path, so that is replaced as well."""
    name = re.sub(r"[^A-Za-z0-9._\u4e00-\u9fa5-]+|\.(?=om)", "_", text)
    return name[:_LONGEST_NAME].strip("._-") or "model"


def model_stem(source: Path) -> str:
    """A bundle's own model, converted again, keeps its name."""
    return safe_name(source.stem.removesuffix(_PREPARED))


def model_file(stem: str) -> str:
    return f"{stem}{_PREPARED}.onnx"


def side_file(stem: str, flag: str, original: Path) -> str:
    """Named after the flag, so that it clashes with no other side file, nor with its original."""
    return f"{stem}.{flag}{original.suffix if original.suffix in _TEXT_SUFFIXES else '.cfg'}"
