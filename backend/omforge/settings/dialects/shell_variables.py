"""What a `$name` stands for, as far as the text of the script alone can say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from omforge.settings.dialects.limits import Allowance

_INSIDE_PARENTHESES = r"(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+"
REFERENCE = re.compile(
    rf"\$\((?:{_INSIDE_PARENTHESES})\)|`[^`]*+`|\$\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*+\}}|\$(?:[A-Za-z_]\w*|[\d@*#?$!])",
    re.ASCII,
)
_PARAMETER = re.compile(r"\$\{?(\w+)(?:\[[@*]\])?(?:(:?[-=?]|%%?|##?)(.*?))?\}?", re.DOTALL)
# Relative paths are taken from the script's folder, which is what these usually name.
_THIS_FOLDER = re.compile(r"\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`|(?:\$\(|`)dirname \"?\$0\"?[)`]")
_LONGEST_PATH = 4096
_COST_OF_A_MATCH = 16  # in characters


@dataclass(frozen=True)
class Variable:
    """Only an array has several `values`. What cannot be known stays in them as it was written."""

    values: tuple[str, ...]
    unfilled: tuple[str, ...] = ()
    uncertain: tuple[str, ...] = ()


def expand(reference: str, variables: Mapping[str, Variable], allowance: Allowance) -> Variable:
    """The environment is never consulted: the script may be meant for another machine."""
    unknown = Variable((reference,), unfilled=(reference,))
    if _THIS_FOLDER.fullmatch(reference):
        return Variable((".",))
    parameter = _PARAMETER.fullmatch(reference)
    if parameter is None:
        return unknown
    name, operator, operand = parameter.groups()
    variable = variables.get(name)
    if operator is None or operator[-1] == "?":
        return variable or unknown
    if REFERENCE.fullmatch(operand := operand.strip("\"'")) and operand.count("$") == 1:
        argument = expand(operand, variables, allowance)
    elif "$" in operand or "`" in operand:
        argument = unknown
    else:
        argument = Variable((operand,))
    if operator[-1] in "-=":
        return variable if variable and any(variable.values) and not variable.unfilled else argument
    if variable is None or variable.unfilled or argument.unfilled:
        return unknown
    pattern = " ".join(argument.values)
    trimmed = (_trim(value, operator, pattern, allowance) for value in variable.values)
    return replace(variable, values=tuple(trimmed))


def _trim(value: str, operator: str, pattern: str, allowance: Allowance) -> str:
    """`${name%suffix}` and `${name#prefix}`; the doubled operator removes the longest match."""
    lengths = range(min(len(value), _LONGEST_PATH) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(value) - length
        allowance.spend(characters=_COST_OF_A_MATCH + len(pattern))
        if fnmatchcase(value[:cut] if operator[0] == "#" else value[cut:], pattern):
            return value[cut:] if operator[0] == "#" else value[:cut]
    return value
