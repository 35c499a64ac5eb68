"""The list of the samples in a bundle, which is all that checking the board needs."""

from dataclasses import dataclass

INDEX_FILE = "samples.json"


@dataclass(frozen=True)
class CarriedOutput:
    """`dtype` is what the compiled model is predicted to return. `floor` is as for `measure`."""

    name: str
    dtype: str
    floor: float


@dataclass(frozen=True)
class SampleIndex:
    tolerance: float
    inputs: tuple[str, ...]
    outputs: tuple[CarriedOutput, ...]
    samples: tuple[str, ...]


def input_file(sample: int, position: int) -> str:
    return f"sample-{sample}-input-{position}.bin"


def reference_file(sample: int, position: int) -> str:
    return f"sample-{sample}-reference-{position}.npy"
