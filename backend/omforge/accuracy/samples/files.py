"""Which files make up which sample, and how an array is read from one."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from tokenize import TokenError

import numpy as np

from omforge.accuracy.emulator.program import Array
from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.typed_text import listing

IMAGES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_SUFFIXES = IMAGES | {".bin", ".npy", ".npz"}
_MOST_BYTES = 2 << 30
_DAMAGED = (ValueError, EOFError, MemoryError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)
_SEVERAL_INPUTS = (
    "Save each sample with numpy.savez under the inputs' names, "
    "or put the files of each input in a folder named after it."
)

# An archive of all inputs, or a file for each.
SampleFiles = Path | dict[str, Path]


def bad_sample(summary: str, fix: str = "", cause: str = "") -> SettingsError:
    problem = Diagnostic(code="samples.unusable", summary=summary, cause=cause, fix=fix, option="samples")
    return SettingsError(problem)


def find_samples(path: Path, inputs: Collection[str]) -> list[SampleFiles]:
    if not path.is_dir():
        if not path.is_file():
            raise bad_sample(
                f"There is no file or folder '{path}'.", "Correct the path, or clear the option."
            )
        if path.suffix.lower() not in _SUFFIXES:
            raise bad_sample(
                f"'{path.name}' is no .npy, .npz, .bin or image file.", "Save it with numpy.save."
            )
        return _grouped([path], inputs)
    files, folders = files_in(path, _SUFFIXES), _in_order(p for p in path.iterdir() if p.is_dir())
    by_input = {name: folder for folder in folders for name in inputs if _plain(name) == _plain(folder.name)}
    if by_input:
        found = _paired({name: files_in(folder, _SUFFIXES) for name, folder in by_input.items()})
    elif files:
        found = _grouped(files, inputs)
    else:
        found = [sample for folder in folders for sample in _grouped(files_in(folder, _SUFFIXES), inputs)]
    if not found:
        raise bad_sample(f"The folder '{path.name}' holds no .npy, .npz, .bin or image file.")
    return found


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return _in_order(path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.is_file())


def read_arrays(path: Path) -> dict[str, Array]:
    """By name, which is "" for an .npy file. Nothing is ever unpickled."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".npy":
                _require_modest(path, path.stat().st_size)
                return {"": _native(np.lib.format.read_array(file, allow_pickle=False))}
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                assert archive.zip
                _require_modest(path, sum(member.file_size for member in archive.zip.infolist()))
                return {name: _native(archive[name]) for name in archive.files}
    except _DAMAGED as error:
        if "allow_pickle" in str(error):
            cause = "Those are stored as a pickle, and loading one can run any code."
            fix = "Save arrays of numbers, with numpy.savez if there are several."
            raise bad_sample(f"'{path.name}' holds Python objects.", fix, cause) from None
        summary = f"'{path.name}' is damaged, or was not written by NumPy."
        raise bad_sample(summary, "Save it again with numpy.save. Raw data must end in .bin.") from None


def _native(array: Array) -> Array:
    if not isinstance(array, np.ndarray):
        raise ValueError("an archive of other files")
    return np.asarray(array, np.dtype(array.dtype.newbyteorder("=").str), order="C")


def _require_modest(path: Path, size: int) -> None:
    if size > _MOST_BYTES:
        raise bad_sample(
            f"'{path.name}' holds more than {_MOST_BYTES >> 30} GiB.", "Save one sample to a file."
        )


def _grouped(files: list[Path], inputs: Collection[str]) -> list[SampleFiles]:
    archives: list[SampleFiles] = [path for path in files if path.suffix.lower() == ".npz"]
    by_input: dict[str, list[Path]] = {}
    for path in files:
        if path.suffix.lower() != ".npz":
            by_input.setdefault(_input_of(path, inputs), []).append(path)
    return archives + _paired(by_input)


def _input_of(path: Path, inputs: Collection[str]) -> str:
    named = [name for name in inputs if len(inputs) == 1 or f"_{_plain(name)}_" in f"_{_plain(path.stem)}_"]
    if not named:
        summary = f"'{path.name}' is not named after an input. The model takes {listing(inputs) or 'none'}."
        raise bad_sample(summary, _SEVERAL_INPUTS)
    return max(named, key=len)


def _paired(by_input: dict[str, list[Path]]) -> list[SampleFiles]:
    if len({len(files) for files in by_input.values()}) > 1:
        counts = ", ".join(f"{len(files)} for '{name}'" for name, files in by_input.items())
        raise bad_sample(f"The inputs have different numbers of sample files: {counts}.", _SEVERAL_INPUTS)
    return [dict(zip(by_input, files, strict=True)) for files in zip(*by_input.values(), strict=True)]


def _plain(name: str) -> str:
    """An input's name may hold characters that a file's cannot."""
    return re.sub(r"\W", "_", name)


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """2 comes before 10, and hidden files, such as those that macOS leaves, are passed over."""
    shown = (path for path in paths if not path.name.startswith("."))
    return sorted(shown, key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(20), path.name), path.name))
