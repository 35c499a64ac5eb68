"""The user's own samples, each matched to the shapes that it fits."""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from omforge.accuracy.samples.files import IMAGES, SampleFiles, bad_sample, find_samples, read_arrays
from omforge.accuracy.samples.ports import InputPort, Ports, Sample, Sizes, make_sample
from omforge.model.run import Arrays
from omforge.settings.input_shapes import InputShapes
from omforge.settings.options import Settings
from omforge.settings.shapes import Range, shape_text
from omforge.settings.typed_text import listing

if TYPE_CHECKING:
    from omforge.accuracy.samples.images import Photograph

Shapes = Mapping[str, Sizes]


def read_samples(
    path: Path, settings: Settings, ports: Ports, shapes: InputShapes, tick: Callable[[], None]
) -> tuple[list[Sample], int]:
    """The first few, and how many there are."""
    samples = []
    try:
        found = find_samples(path, ports)
        for files in found[: settings.sample_count]:
            tick()
            samples.append(_Reader(files, settings, ports, shapes).sample())
    except OSError as error:
        raise bad_sample(f"'{Path(error.filename or path).name}' cannot be read: {error.strerror}.") from None
    return samples, len(found)


class _Reader:
    """An array has a shape, raw data has only a length, and a photograph takes any shape."""

    def __init__(self, files: SampleFiles, settings: Settings, ports: Ports, shapes: InputShapes) -> None:
        self._ports, self._shapes = ports, shapes
        self._label = (files if isinstance(files, Path) else next(iter(files.values()))).name
        self._arrays: Arrays = {}
        self._raw: dict[str, Path] = {}
        self._photographs: dict[str, Photograph] = {}
        if isinstance(files, Path):
            arrays = read_arrays(files)
            if len(ports) == 1 and list(arrays) == ["arr_0"]:  # what numpy.savez calls an array with no name
                arrays = dict(zip(ports, arrays.values(), strict=True))
            self._arrays = {
                name: array for name, array in arrays.items() if name not in settings.input_values
            }
        else:
            for name, path in files.items():
                self._open(name, path, settings)

    def sample(self) -> Sample:
        self._require_names_and_types()
        shapes = self._choose_shapes()
        given = {name: photograph.as_input(shapes[name]) for name, photograph in self._photographs.items()}
        for name, path in self._raw.items():
            port = self._ports[name]
            given[name] = np.fromfile(path, port.sent_dtype).reshape(port.sent_shape(shapes[name]))
        for name, array in self._arrays.items():
            given[name] = array.reshape(self._ports[name].sent_shape(shapes[name]))
        return make_sample(self._label, given, self._ports, shapes)

    def _open(self, name: str, path: Path, settings: Settings) -> None:
        if path.suffix.lower() in IMAGES:
            from omforge.accuracy.samples.images import Photograph

            self._photographs[name] = Photograph(path, self._ports[name], settings)
        elif path.suffix.lower() == ".bin":
            self._raw[name] = path
        elif len(arrays := read_arrays(path)) == 1:
            (self._arrays[name],) = arrays.values()
        else:
            raise bad_sample(f"'{path.name}' holds {len(arrays)} arrays, where one is expected for '{name}'.")

    def _require_names_and_types(self) -> None:
        given = [*self._arrays, *self._raw, *self._photographs]
        if set(given) != set(self._ports):
            raise bad_sample(
                f"The sample '{self._label}' has {listing(given) or 'no arrays'}, "
                f"but the model takes {listing(self._ports) or 'no inputs'}.",
                "Give every input, under its own name.",
            )
        for name, array in self._arrays.items():
            port = self._ports[name]
            if array.dtype not in port.accepted_dtypes:
                wanted = " or ".join(map(str, port.accepted_dtypes))
                raise bad_sample(
                    f"In the sample '{self._label}', '{name}' is {array.dtype}, but must be {wanted}.",
                    "Convert it with astype before saving it.",
                    "With AIPP, a sample is the image as the application sends it." if port.aipp else "",
                )

    def _choose_shapes(self) -> Shapes:
        options = list(self._options())
        fitting = [
            shapes for shapes in options if all(self._fits(port, shapes) for port in self._ports.values())
        ]
        if not fitting:
            raise self._misfit(options)
        if self._photographs:
            return min(fitting, key=lambda s: sum(p.misfit(s[name]) for name, p in self._photographs.items()))
        if self._raw and self._shapes.geared and len(fitting) > 1:
            summary = f"The sample '{self._label}' has the length of {len(fitting)} different gears."
            raise bad_sample(summary, "Save it as .npy, which holds its shape.")
        return fitting[0]

    def _options(self) -> Iterator[Shapes]:
        for case in self._shapes.cases:
            own = {} if self._shapes.geared else {name: self._own_shape(name) for name in self._ports}
            yield {name: own.get(name) or case.shapes[name] for name in self._ports}

    def _own_shape(self, name: str) -> Sizes | None:
        """The shape that the sample has or its length implies, if the input's ranges allow it."""
        port, declared = self._ports[name], self._shapes.declared[name]
        fixed = [size for size in declared if isinstance(size, int) and size >= 0]
        shape = self._arrays[name].shape if name in self._arrays else None
        if name in self._raw and len(fixed) == len(declared) - 1:
            rest = self._raw[name].stat().st_size // (math.prod(fixed) * port.sent_dtype.itemsize or 1)
            shape = tuple(size if isinstance(size, int) and size >= 0 else rest for size in declared)
        if port.aipp or shape is None or len(shape) != len(declared):
            return None
        return shape if all(map(_allows, declared, shape)) else None

    def _fits(self, port: InputPort, shapes: Shapes) -> bool:
        if port.name in self._raw:
            return self._raw[port.name].stat().st_size == port.sent_bytes(shapes[port.name])
        if port.name not in self._arrays:
            return True
        own, wanted = self._arrays[port.name].shape, port.sent_shape(shapes[port.name])
        return own == wanted or (port.aipp is not None and (*own, 1) == wanted)

    def _misfit(self, options: list[Shapes]) -> Exception:
        for name, port in self._ports.items():
            if any(self._fits(port, shapes) for shapes in options):
                continue
            wanted = [f"[{shape_text(port.sent_shape(shapes[name]))}]" for shapes in options]
            if not self._shapes.geared and not port.aipp:
                wanted = [f"[{shape_text(self._shapes.declared[name])}]"]
            takes = f"the input '{name}' takes {' or '.join(list(dict.fromkeys(wanted))[:8])}"
            if name in self._arrays:
                own = shape_text(self._arrays[name].shape)
                return bad_sample(f"The sample '{self._label}' has shape [{own}], but {takes}.")
            sizes = sorted({port.sent_bytes(shapes[name]) for shapes in options})
            return bad_sample(
                f"'{self._raw[name].name}' has {self._raw[name].stat().st_size:,} bytes, but {takes} "
                f"of {port.sent_dtype}, such as {sizes[0]:,} bytes.",
                "Write it with tofile in that type, or save it as .npy, which holds its shape.",
            )
        return bad_sample(f"The inputs of the sample '{self._label}' belong to different gears.")


def _allows(declared: int | Range, size: int) -> bool:
    return declared.low <= size <= declared.high if isinstance(declared, Range) else declared in (-1, size)
