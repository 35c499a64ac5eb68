"""Sizes that are known only as formulas: integer polynomials over named atoms, each with bounds.

Equal formulas compare equal, and `low` and `high` hold for every run. SymPy does more, but takes milliseconds
for each operation and knows no bounds.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

MAX_SIZE = 2**31 - 1  # no axis is taken to be longer
_MAX_NAME = 60
_MAX_TERMS = 16


class Atom(NamedTuple):
    """`kind` is "size", "value" (read from data), or the operation that made it from `parts`.

    `fraction` is the formula and the number whose quotient it is, rounded down.
    """

    name: str
    low: int
    high: int
    kind: str = "size"
    parts: "frozenset[Dim]" = frozenset()
    fraction: "tuple[Dim, int] | None" = None


_Monomial: TypeAlias = tuple[Atom, ...]


class Sym:
    __slots__ = ("high", "low", "terms", "text")

    def __init__(self, terms: dict[_Monomial, int]) -> None:
        self.terms = terms
        ordered = sorted(terms.items(), key=lambda term: (-len(term[0]), [atom.name for atom in term[0]]))
        self.text = "+".join(_term_text(*term) for term in ordered).replace("+-", "-")
        bounds = [_term_bounds(*term) for term in ordered]
        self.low = sum(bound[0] for bound in bounds)
        self.high = sum(bound[1] for bound in bounds)

    def __repr__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sym) and self.text == other.text

    def __add__(self, other: "Dim") -> "Dim":
        terms = dict(self.terms)
        for monomial, factor in _terms(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _polynomial(terms)

    def __mul__(self, other: "Dim") -> "Dim":
        terms: dict[_Monomial, int] = {}
        for left, left_factor in self.terms.items():
            for right, right_factor in _terms(other).items():
                monomial = tuple(sorted(left + right, key=lambda atom: atom.name))
                terms[monomial] = terms.get(monomial, 0) + left_factor * right_factor
        return _polynomial(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Dim":
        return self * -1

    def __sub__(self, other: "Dim") -> "Dim":
        return self + -other

    def __rsub__(self, other: "Dim") -> "Dim":
        return -self + other

    @property
    def atom(self) -> Atom | None:
        """The atom, if the formula is nothing else."""
        (monomial, factor), *rest = self.terms.items()
        return monomial[0] if len(monomial) == 1 and factor == 1 and not rest else None

    @property
    def from_data(self) -> bool:
        return any(atom.kind == "value" for monomial in self.terms for atom in monomial)


Dim: TypeAlias = int | Sym
Shape: TypeAlias = tuple[Dim, ...]


def symbol(
    name: str,
    low: int = 0,
    high: int = MAX_SIZE,
    kind: str = "size",
    parts: Iterable[Dim] = (),
    fraction: tuple[Dim, int] | None = None,
) -> Dim:
    """Equal names must mean equal numbers."""
    if low == high:
        return low
    if len(name) > _MAX_NAME:
        name = "?" + hashlib.blake2b(name.encode(), digest_size=8).hexdigest()
    return Sym({(Atom(name, low, high, kind, frozenset(parts), fraction),): 1})


def low(dim: Dim) -> int:
    return dim if isinstance(dim, int) else dim.low


def high(dim: Dim) -> int:
    return dim if isinstance(dim, int) else dim.high


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def at_most(small: Dim, large: Dim) -> bool:
    """Whether `small <= large` is proved."""
    if high(small) <= low(large) or low(large - small) >= 0:
        return True
    return any(at_most(part, large) for part in _parts(small, "min")) or any(
        at_most(small, part) for part in _parts(large, "max")
    )


def minimum(a: Dim, b: Dim) -> Dim:
    if at_most(a, b) or at_most(b, a):
        return a if at_most(a, b) else b
    return _combined("min", a, b, min(low(a), low(b)), min(high(a), high(b)))


def maximum(a: Dim, b: Dim) -> Dim:
    if at_most(a, b) or at_most(b, a):
        return b if at_most(a, b) else a
    return _combined("max", a, b, max(low(a), low(b)), max(high(a), high(b)))


def floor_divide(a: Dim, b: Dim) -> Dim:
    """`b` must be positive."""
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    if a == b:
        return 1
    whole: Dim = 0
    if len(_terms(b)) == 1:
        whole = _divisible_part(a, *next(iter(_terms(b).items())))
        a = a - whole * b
    shift = _terms(a).get((), 0)
    inner = rest.atom if isinstance(rest := a - shift, Sym) else None
    if isinstance(b, int) and inner and inner.fraction:  # one division for a whole run of strided layers
        top, bottom = inner.fraction
        return whole + floor_divide(top + shift * bottom, bottom * b)
    ends = [top // max(bottom, 1) for top in (low(a), high(a)) for bottom in (low(b), high(b))]
    fraction = (a, b) if isinstance(b, int) else None
    return whole + symbol(f"({a})//({b})", min(ends), max(ends), _origin(a, b), fraction=fraction)


def ceil_divide(a: Dim, b: int) -> Dim:
    return floor_divide(a + (b - 1), b)


def broadcast(a: Dim, b: Dim) -> Dim:
    """The size that two axes broadcast to, given that the model runs."""
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    for one, other in sorted(((a, b), (b, a)), key=lambda pair: isinstance(pair[0], Sym)):
        if isinstance(one, int) or one.low > 1 or (low(other) >= 1 and at_most(other, one)):
            return one
    return _combined("broadcast", a, b, min(low(a), low(b)), max(high(a), high(b)))


def broadcast_shapes(*shapes: Shape) -> Shape:
    result: list[Dim] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            result[axis] = broadcast(result[axis], shape[axis])
    return tuple(result)


def _parts(dim: Dim, kind: str) -> frozenset[Dim]:
    atom = dim.atom if isinstance(dim, Sym) else None
    return atom.parts if atom and atom.kind == kind else frozenset()


def _combined(kind: str, a: Dim, b: Dim, least: int, most: int) -> Dim:
    parts = (_parts(a, kind) or {a}) | (_parts(b, kind) or {b})
    name = f"{kind}({','.join(sorted(map(str, parts)))})"
    if len(parts) > _MAX_TERMS or _origin(a, b) == "value":
        return symbol(name, least, most, _origin(a, b))
    return symbol(name, least, most, kind, parts)


def _origin(*dims: Dim) -> str:
    return "value" if any(isinstance(dim, Sym) and dim.from_data for dim in dims) else "size"


def _divisible_part(a: Dim, divisor: _Monomial, divisor_factor: int) -> Dim:
    terms: dict[_Monomial, int] = {}
    for monomial, factor in _terms(a).items():
        # A constant gives up its whole part too, so that (x+3)//2 and (x+1)//2+1 come out alike.
        if not Counter(divisor) - Counter(monomial) and (factor % divisor_factor == 0 or not monomial):
            terms[tuple((Counter(monomial) - Counter(divisor)).elements())] = factor // divisor_factor
    return _polynomial(terms)


def _terms(dim: Dim) -> dict[_Monomial, int]:
    return dim.terms if isinstance(dim, Sym) else {(): dim}


def _polynomial(terms: dict[_Monomial, int]) -> Dim:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    if not any(terms):
        return terms.get((), 0)
    result = Sym(terms)
    if len(terms) > _MAX_TERMS or max(map(len, terms)) > _MAX_TERMS:
        return symbol(f"({result})", max(result.low, -(2**64)), min(result.high, 2**64), _origin(result))
    return result


def _term_text(monomial: _Monomial, factor: int) -> str:
    names = "*".join(atom.name for atom in monomial)
    return names if factor == 1 and names else f"{factor}*{names}".rstrip("*")


def _term_bounds(monomial: _Monomial, factor: int) -> tuple[int, int]:
    least = most = factor
    for atom in monomial:
        ends = [
            math.prod(pair) for bound in (least, most) for pair in ((bound, atom.low), (bound, atom.high))
        ]
        least, most = min(ends), max(ends)
    return least, most
