"""Outputs brought back from the board, against the references in the bundle."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from omforge.accuracy.emulator.measure import measure_output
from omforge.accuracy.emulator.program import Array
from omforge.accuracy.limits import Limits
from omforge.accuracy.samples.files import files_in, read_arrays
from omforge.accuracy.samples.index import INDEX_FILE, CarriedOutput, SampleIndex, reference_file
from omforge.diagnostics import Diagnostic, SettingsError
from omforge.plain_data import read_json
from omforge.views.forecast import OutputAccuracy

_NAMING = "Name each file after its sample and end it with the output's number, as in sample-0_1.bin."


@dataclass(frozen=True)
class BoardOutput:
    sample: int
    file: str
    accuracy: OutputAccuracy


def compare_with_board(
    bundle: Path, paths: Sequence[Path], tolerance: float | None = None
) -> list[BoardOutput]:
    """`paths` are .bin or .npy files, or folders of them. Every output of a sample that is there must be."""
    try:
        index = _read_index(bundle)
        limits = Limits(tolerance or index.tolerance)
        compared = []
        for sample, files in sorted(_by_sample(paths, index).items()):
            for at, (path, output) in enumerate(zip(files, index.outputs, strict=True)):
                reference = read_arrays(bundle / reference_file(sample, at))[""]
                found = measure_output(reference, _read_output(path, output, reference), output.floor)
                compared.append(BoardOutput(sample, path.name, limits.judge(output.name, found)))
    except OSError as error:
        raise _unusable(f"'{error.filename}' cannot be read: {error.strerror}.") from None
    except SettingsError as error:
        raise SettingsError(
            *(replace(p, code="compare.unusable", option=None) for p in error.problems)
        ) from None
    return compared


def _unusable(summary: str, fix: str = "") -> SettingsError:
    return SettingsError(Diagnostic(code="compare.unusable", summary=summary, fix=fix))


def _read_index(bundle: Path) -> SampleIndex:
    again = "Convert the model with --bundle-samples true."
    if not (bundle / INDEX_FILE).is_file():
        raise _unusable(f"'{bundle}' is no bundle with samples: it has no {INDEX_FILE}.", again)
    try:
        index = read_json((bundle / INDEX_FILE).read_bytes(), SampleIndex)
    except ValueError:
        index = None
    if index is None or not index.outputs or not 0 < index.tolerance < 1:
        raise _unusable(f"The bundle's {INDEX_FILE} is damaged.", again)
    return index


def _by_sample(paths: Sequence[Path], index: SampleIndex) -> dict[int, list[Path]]:
    """ais_bench names an output after the sample's first input, and adds the output's number."""
    files = [
        file for path in paths for file in (files_in(path, {".bin", ".npy"}) if path.is_dir() else [path])
    ]
    files = [file for file in files if not re.fullmatch(r"sample-\d+-(input|reference)-\d+", file.stem)]
    if not files:
        raise _unusable("There is no .bin or .npy file of outputs there.", "Name the folder that holds them.")
    found = defaultdict(list)
    for path in files:
        named = re.search(r"sample-([0-9]{1,9})", path.name)
        if (int(named[1]) >= len(index.samples)) if named else len(index.samples) > 1:
            raise _unusable(
                f"'{path.name}' names none of the bundle's {len(index.samples)} samples.", _NAMING
            )
        found[int(named[1]) if named else 0].append(path)
    for sample, own in found.items():
        if len(own) != len(index.outputs):
            summary = f"Sample {sample} has {len(own)} files, but the model has {len(index.outputs)} outputs."
            raise _unusable(summary, _NAMING)
        own.sort(
            key=lambda path: int(number[1]) if (number := re.search(r"_([0-9]{1,9})$", path.stem)) else 0
        )
    return found


def _read_output(path: Path, output: CarriedOutput, reference: Array) -> Array:
    if path.suffix.lower() == ".npy":
        array = read_arrays(path)[""]
        if (
            array.squeeze().shape not in (reference.squeeze().shape, (reference.size,))
            or array.dtype.kind not in "biuf"
        ):
            raise _unusable(
                f"'{path.name}' is {array.dtype} {list(array.shape)}, "
                f"but '{output.name}' is {output.dtype} {list(reference.shape)}."
            )
    else:
        size = path.stat().st_size
        floats = (np.float32, np.float16) if reference.dtype.kind == "f" else ()
        planned = [dtype for dtype in map(np.dtype, np.typecodes["All"]) if dtype.name == output.dtype]
        types = [np.dtype(dtype) for dtype in (*planned[:1], reference.dtype, *floats)]
        if not (fitting := [dtype for dtype in types if dtype.itemsize * reference.size == size]):
            raise _unusable(
                f"'{path.name}' has {size:,} bytes, but '{output.name}' is {types[0]} "
                f"{list(reference.shape)}: {types[0].itemsize * reference.size:,} bytes."
            )
        array = np.fromfile(path, fitting[0])
    return array.reshape(reference.shape).astype(np.result_type(reference, array))
