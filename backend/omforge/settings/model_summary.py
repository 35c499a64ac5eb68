"""What settings need to know about a model, without loading it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Port:
    """A model input or output.

    `dtype` is NumPy's spelling. An open dimension is its name in the model, or None if it has no name.
    `shape` is None when even the rank is unknown.
    """

    name: str
    dtype: str
    shape: tuple[int | str | None, ...] | None


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    """`inputs` leaves out initializers, which atc takes as constants even when they are listed."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    opsets: dict[str, int] = field(default_factory=dict)
    operators: dict[str, int] = field(default_factory=dict)
    weight_bytes: int = 0
    producer: str = ""
    quantised: bool = False
