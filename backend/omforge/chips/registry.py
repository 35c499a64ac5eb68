"""What a table says of one vendor operator: the types and layouts in which its AI Core kernel exists."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

ND, NC1HWC0, NDC1HWC0, FRACTAL_NZ = "ND", "NC1HWC0", "NDC1HWC0", "FRACTAL_NZ"
FRACTAL_Z, FRACTAL_Z_3D = "FRACTAL_Z", "FRACTAL_Z_3D"
FORMATS = (ND, "NCHW", "NHWC", "NCDHW", "NDHWC", NC1HWC0, NDC1HWC0, FRACTAL_NZ, FRACTAL_Z, FRACTAL_Z_3D)

DTYPES = {
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "bf16": "bfloat16",
    "bool": "bool",
    "i4": "int4",
    **{f"{sign[0]}{bits}": f"{sign}{bits}" for sign in ("int", "uint") for bits in (8, 16, 32, 64)},
}
_OTHER_SPELLINGS = {"float": "float32", "double": "float64", "fp16": "float16", "fp32": "float32"}

# These take a size or an axis before their data, which ONNX's operator has elsewhere or not at all.
_DATA_COMES_SECOND = ("Concat", "Conv2DTranspose", "Conv3DTranspose", "Conv3DTransposeV2", "Fill", "Split")


class Basis(Enum):
    """Where an entry comes from."""

    PROJECT = auto()
    INSTALLATION = auto()
    VENDOR = auto()
    OLD = auto()
    INFERRED = auto()


class Layouts(NamedTuple):
    inputs: tuple[str, ...]
    output: str


class Signature(NamedTuple):
    """The types of the first inputs and the first output. With no `layouts`, the entry's pattern decides."""

    inputs: tuple[str, ...]
    output: str
    layouts: tuple[Layouts, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """`pattern` is fixed, dynamic (the shapes decide), agnostic, broadcast or reduce.

    A `heavy` operator's layout spreads to its neighbours. `mix` is its list in the mixed precision modes.
    `seen` has the types in which real compiles show it. With `on_cpu`, the types are the AI CPU's.
    """

    op: str
    signatures: tuple[Signature, ...]
    basis: Basis
    pattern: str = "fixed"
    heavy: bool = False
    mix: str = "gray"
    seen: tuple[str, ...] = ()
    on_cpu: bool = False


def plain_dtype(word: str) -> str:
    """A type's name as NumPy spells it, from any of the vendor's spellings."""
    word = word.strip().lower().removeprefix("dt_")
    return DTYPES.get(word) or _OTHER_SPELLINGS.get(word, word)


def signature(op: str, dtypes: Iterable[str], layouts: Iterable[Iterable[str]]) -> Signature:
    """From lists that end with the output's type or format."""
    *inputs, output = map(plain_dtype, dtypes)
    first = int(op in _DATA_COMES_SECOND and len(inputs) > 1)
    rows = [[ND if name in ("NCHW", "NCDHW") else name for name in row] for row in layouts]
    return Signature(
        tuple(inputs[first:]), output, tuple(Layouts(tuple(row[first:-1]), row[-1]) for row in rows)
    )


def ports(text: str) -> list[str]:
    """The words of "a,b>c"."""
    return [word for word in re.split(r"[\s,，>]+", text) if word]


# Class of support -> pattern, and the formats that all ports then share.
_CLASSES = {
    "element-wise": ("broadcast", ()),
    "4-D": ("fixed", (ND,)),
    "5-D": ("fixed", (NC1HWC0,)),
    "output as input": ("fixed", (ND, NC1HWC0, FRACTAL_NZ)),
    "fixed": ("fixed", ()),
}
# An entry's keys, each with its choices if it is not free text.
ENTRY_FIELDS: dict[str, tuple[str, ...]] = {
    "op": (),
    "engine": ("aicore", "aicpu"),
    "class": tuple(_CLASSES),
    "dtypes": (),
    "formats": (),
}


def read_entry(name: str, fields: Mapping[str, str]) -> Entry:
    """A project's own entry. Raises ValueError with a sentence for the user."""
    for key in fields:
        _one_of(key, ENTRY_FIELDS, "key")
    op = fields.get("op", "").strip() or name
    engine = _one_of(fields.get("engine", "aicore"), ENTRY_FIELDS["engine"], "engine")
    kind = _one_of(fields.get("class", "fixed" if "formats" in fields else "4-D"), _CLASSES, "class")
    dtypes = [
        _one_of(plain_dtype(word), DTYPES.values(), "type")
        for word in ports(fields.get("dtypes", "")) or ("float16", "float32")
    ]
    pattern, shared = _CLASSES[kind]
    layouts = [[format_] * 2 for format_ in shared]
    if (kind == "fixed") != ("formats" in fields):
        raise ValueError(
            "The class 'fixed' needs formats, such as NC1HWC0,ND>NC1HWC0, and no other takes any."
        )
    if kind == "fixed":
        layouts = [[_one_of(word, FORMATS, "format") for word in ports(fields["formats"])]]
        if fields["formats"].count(">") != 1 or len(layouts[0]) < 2:
            raise ValueError("Write the formats as inputs>output, such as NC1HWC0,ND>NC1HWC0.")
    return Entry(
        op=op,
        signatures=tuple(signature("", (dtype, dtype), layouts) for dtype in dtypes),
        basis=Basis.PROJECT,
        pattern=pattern,
        heavy=kind in ("5-D", "fixed"),
        on_cpu=engine == "aicpu",
    )


def _one_of(word: str, choices: Iterable[str], what: str) -> str:
    spellings = {re.sub(r"[\W_]", "", choice.lower()): choice for choice in choices}
    if (found := spellings.get(re.sub(r"[\W_]", "", word.lower()))) is None:
        raise ValueError(f"There is no {what} '{word}'. Use one of: {', '.join(spellings.values())}.")
    return found
