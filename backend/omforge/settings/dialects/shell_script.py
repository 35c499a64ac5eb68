"""Finds the atc commands in a script or in pasted text, and rejoins those that the shell would cut short."""

import posixpath
import re
from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field, replace

from omforge.settings.dialects.atc import CUSTOM_OPERATORS_VARIABLE
from omforge.settings.dialects.limits import Allowance
from omforge.settings.dialects.shell_variables import Variable
from omforge.settings.dialects.shell_words import Scanner, Slip, Statement, Word
from omforge.settings.typed_text import with_home

_PROGRAM = re.compile(r"(?:^|[/$#%!])atc(?:\.bin)?$")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL | re.ASCII)
_ROOT_PROMPT = re.compile(r"^[^\S\n]*#[^\S\n]+(?=atc\s)", re.MULTILINE)
_INNER_COMMAND = re.compile(r"(?:^|[\s;&/])atc\s+--?\w")
_FLAG = re.compile(r"[-–—－]{1,2}[A-Za-z]")
_ATC_VARIABLE = re.compile(r"\$\{?atc(?:_(?:bin|cmd|path|tool))?\}?", re.IGNORECASE)
# Flags whose values hold the separator, with what follows it there.
_CUT_VALUES = {
    ";": re.compile(r"-+(?:input_(?:shape|hint|fp16)|dynamic_(?:dims|image)|out_node|output_t|optimization)"),
    "|": re.compile(r"-+aicore"),
}
_VALUE_TAIL = re.compile(r".+:.*|[\d,]+", re.DOTALL)
_OPENERS, _CLOSERS = {"if", "case"}, {"fi", "esac"}
_KEYWORDS = _OPENERS | _CLOSERS | {"then", "elif", "else", "do", "done", "while", "until", "!", "{", "}"}
_DECLARERS = {"export", "local", "readonly", "declare", "typeset"}
_ONLY_MENTION = {"echo", "printf", "which", "type", "grep", "pkill", "ls", "test", "[", "[[", "alias"}


@dataclass
class Command:
    """`rejoined` lists the separators, with their lines, at which the shell would have ended it too early."""

    line: int
    arguments: list[Word]
    custom_operators: Variable | None = None
    folder: str = "."
    slips: list[tuple[Slip, int]] = field(default_factory=list)
    rejoined: list[tuple[str, int]] = field(default_factory=list)


def find_commands(text: str) -> list[Command]:
    """Raises SettingsError for text that bash could not split into words."""
    # "# atc ..." is a comment in a script, but root's prompt where nothing else is a command.
    return _Script(Allowance()).read(text) or _Script(Allowance()).read(_ROOT_PROMPT.sub("", text))


class _Script:
    def __init__(self, allowance: Allowance, *, is_inner: bool = False) -> None:
        self._allowance, self._is_inner = allowance, is_inner
        self._variables: dict[str, Variable] = {}
        self._commands: list[Command] = []
        self._folder = "."
        self._branch_depth = 0

    def read(self, text: str, first_line: int = 1) -> list[Command]:
        previous, open_command = Statement(), None
        for statement in Scanner(text, self._variables, first_line, self._allowance).statements():
            if not (open_command and _rejoin(open_command, previous, statement)):
                open_command = self._follow(statement, conditional=previous.end in ("&&", "||"))
            previous = statement
        return self._commands

    def _follow(self, statement: Statement, *, conditional: bool) -> Command | None:
        words = statement.words
        start = next((at for at, word in enumerate(words) if word.text not in _KEYWORDS), len(words))
        for keyword in words[:start]:
            self._branch_depth += (keyword.text in _OPENERS) - (keyword.text in _CLOSERS)
        words = words[start:]
        first = words[0].text if words else ""
        if first in _DECLARERS or all(_ASSIGNMENT.fullmatch(word.text) for word in words):
            for word in words:
                self._assign(self._variables, word, conditional=conditional or self._branch_depth > 0)
        elif first == "for" and len(words) > 3:
            self._start_loop(words[1].text, words[3:])
        elif first == "cd" and len(words) == 2 and not words[1].unfilled and words[1].text != "-":
            self._folder = posixpath.join(self._folder, with_home(words[1].text))
            self._allowance.spend(characters=len(self._folder))
        elif first not in _ONLY_MENTION:
            return self._command(words, statement.slips)
        return None

    def _start_loop(self, name: str, items: list[Word]) -> None:
        uncertain = (name,) if len(items) > 1 else ()
        self._variables[name] = Variable((items[0].text,), tuple(items[0].unfilled), uncertain)

    def _command(self, words: list[Word], slips: list[tuple[Slip, int]]) -> Command | None:
        """Whatever stands before atc is a prompt, a wrapper such as sudo, or part of its environment."""
        for at, word in enumerate(words):
            is_atc = _PROGRAM.search(word.text) or _ATC_VARIABLE.fullmatch(word.text)
            following = words[at + 1 : at + 2]
            has_flags = bool(following and _FLAG.match(following[0].text))
            if is_atc and not _ASSIGNMENT.fullmatch(word.text) and (has_flags or at == 0):
                environment = ChainMap({}, self._variables)
                for prefix in words[:at]:
                    self._assign(environment, prefix, conditional=False)
                operators = environment.get(CUSTOM_OPERATORS_VARIABLE)
                self._commands.append(Command(word.line, words[at + 1 :], operators, self._folder, slips))
                return self._commands[-1]
            if word.quoted and not self._is_inner and _INNER_COMMAND.search(word.text):
                self._read_inner(word)
        return None

    def _read_inner(self, word: Word) -> None:
        """The script that is handed to `bash -c`, `ssh` or `eval`."""
        self._commands += _Script(self._allowance, is_inner=True).read(word.text, word.line)

    def _assign(self, variables: MutableMapping[str, Variable], word: Word, *, conditional: bool) -> None:
        assignment = _ASSIGNMENT.fullmatch(word.text)
        if assignment is None:
            return
        name, appends, text = assignment.groups()
        parts = [replace(word, text=text)] if word.array is None else word.array
        values = tuple(part.text for part in parts)
        unfilled = [reference for part in parts for reference in part.unfilled]
        uncertain = [other for part in parts for other in part.uncertain]
        earlier = variables.get(name)
        if earlier and appends:
            self._allowance.spend(characters=len(earlier.values) + sum(map(len, earlier.values)))
            values = earlier.values + values if word.array is not None else (" ".join(earlier.values) + text,)
            unfilled += earlier.unfilled
            uncertain += earlier.uncertain
        if earlier and conditional and earlier.values != values:
            uncertain.append(name)
        variables[name] = Variable(values, tuple(dict.fromkeys(unfilled)), tuple(dict.fromkeys(uncertain)))


def _rejoin(command: Command, previous: Statement, statement: Statement) -> bool:
    """No program is called `--log` or `mask:1,128`, so such a statement is the rest of the command."""
    first, *rest = statement.words
    if _FLAG.match(first.text):
        command.rejoined.append((previous.end, previous.words[-1].line))
        command.arguments += statement.words
    elif _continues_value(command.arguments, previous, first):
        command.rejoined.append((previous.end, first.line))
        last = command.arguments[-1]
        last.text += previous.end + first.text
        last.unfilled += first.unfilled
        last.uncertain += first.uncertain
        command.arguments += rest
    else:
        return False
    command.slips += statement.slips
    return True


def _continues_value(arguments: list[Word], previous: Statement, word: Word) -> bool:
    flag = next((argument.text for argument in reversed(arguments[-2:]) if _FLAG.match(argument.text)), "")
    cut_value = _CUT_VALUES.get(previous.end)
    if cut_value is None or not cut_value.match("-" + flag.lstrip("-").replace("-", "_")):
        return False
    if _VALUE_TAIL.fullmatch(word.text):
        return True
    lists_names = re.match(r"-+(?:out.node|input.fp16)", flag) is not None
    return lists_names and previous.tight and word.text not in _KEYWORDS | _ONLY_MENTION
