"""Splits shell text into statements and words as bash would, without running any of it.

`shlex` will not do: it has no lines or variables, and it cannot say that a backslash or a quote was mistyped.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.dialects.limits import Allowance
from omforge.settings.dialects.shell_variables import REFERENCE, Variable, expand
from omforge.settings.typed_text import DOUBLE_QUOTES, SINGLE_QUOTES

_BLANKS = re.compile(r"[^\S\n]+")
_COMMENT = re.compile(r"#[^\n]*")
# A terminal puts "> " before a continued line, and people copy it with the rest.
_CONTINUATION = re.compile(r"\\\n(?:>(?=[^\S\n]*-))?")
_SPACED_CONTINUATION = re.compile(r"\\[^\S\n]+(?:(?:#[^\n]*)?(?:\n|\Z)|(?=--))")
_SEPARATOR = re.compile(r"&&|\|\||;;|\|&|[;|&()\n]")
_HERE_DOCUMENT = re.compile(r"<<-?[^\S\n]*['\"\\]?(\w+)['\"]?")
_REDIRECTION = re.compile(r"(?:&>>?|\d?(?:<<<|>>|[<>]&?))[^\S\n]*")
_PLACEHOLDER = re.compile(r"<[^\W\d][\w -]{0,40}(?<! )>|\{[^\W\d]\w*\}")
_TUPLE = re.compile(r"(?<=:)\([\d,~ -]*\)")
_PLAIN = re.compile(r"[\w.,:/=+@%~-]+|[^\s;|&()<>]")
_QUOTED_RUN = re.compile(rf".[^{DOUBLE_QUOTES}{SINGLE_QUOTES}$`\\]*+", re.DOTALL)
# As in the prose around a pasted command.
_APOSTROPHE = re.compile(r"(?<=[A-Za-z])'(?=(?:s|t|d|m|ll|re|ve) )")
_ARRAY_START = re.compile(r"\w+\+?=")


class Slip(Enum):
    """A typing mistake that was read as it was meant, where bash would read something else."""

    SPACE_AFTER_BACKSLASH = auto()
    SMART_QUOTES = auto()
    WIDE_SPACE = auto()


@dataclass
class Word:
    """`unfilled` and `uncertain` list the variables in it that have no value, or more than one."""

    line: int
    text: str = ""
    quoted: bool = False
    unfilled: list[str] = field(default_factory=list)
    uncertain: list[str] = field(default_factory=list)
    array: list["Word"] | None = None


@dataclass
class Statement:
    """`tight` means that no blank stands on either side of the separator in `end`."""

    words: list[Word] = field(default_factory=list)
    slips: list[tuple[Slip, int]] = field(default_factory=list)
    end: str = ""
    tight: bool = False


class Scanner:
    """Reads one statement at a time, so that each sees the variables that the earlier ones set."""

    def __init__(
        self, text: str, variables: Mapping[str, Variable], first_line: int, allowance: Allowance
    ) -> None:
        self._text, self._variables, self._allowance = text, variables, allowance
        self._at, self._line = 0, first_line
        self._here_documents: list[str] = []
        self._statement = Statement()
        self._word: Word | None = None
        self._array: tuple[Word, int] | None = None

    def statements(self) -> Iterator[Statement]:
        while self._at < len(self._text):
            self._statement = Statement()
            while self._at < len(self._text) and not self._statement.end:
                self._step()
            self._word = None
            if self._statement.words:
                yield self._statement

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._advance(match.end())
        return match

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _current(self) -> Word:
        self._allowance.spend(pieces=1)
        if self._word is None:
            self._word = Word(self._line)
            self._statement.words.append(self._word)
        return self._word

    def _step(self) -> None:
        line = self._line
        if self._take(_CONTINUATION):
            return
        if self._take(_SPACED_CONTINUATION):
            self._statement.slips.append((Slip.SPACE_AFTER_BACKSLASH, line))
            self._word = None
        elif blanks := self._take(_BLANKS):
            if not blanks[0].isascii():
                self._statement.slips.append((Slip.WIDE_SPACE, line))
            self._word = None
        elif self._word is None and self._take(_COMMENT):
            return
        elif placeholder := self._take(_PLACEHOLDER):
            self._current().text += placeholder[0]
            self._current().unfilled.append(placeholder[0])
        elif shape := self._take(_TUPLE):
            self._current().text += shape[0]
        elif not (self._redirection() or self._separator()):
            self._word_part()

    def _redirection(self) -> bool:
        # In "Ascend310P3>log" the digit belongs to the word, not to the redirection.
        if self._word is not None and self._text[self._at].isdigit():
            return False
        if here_document := self._take(_HERE_DOCUMENT):
            self._here_documents.append(here_document[1])
        elif self._take(_REDIRECTION):
            kept, self._word = len(self._statement.words), None
            while self._at < len(self._text) and _PLAIN.match(self._text, self._at):
                self._word_part()
            del self._statement.words[kept:]
        else:
            return False
        self._word = None
        return True

    def _separator(self) -> bool:
        separator = self._take(_SEPARATOR)
        if separator is None:
            return False
        word, self._word, words = self._word, None, self._statement.words
        if separator[0] == "(" and word and _ARRAY_START.fullmatch(word.text):
            self._array = word, len(words)
        elif self._array and separator[0] == ")":
            (name, start), self._array = self._array, None
            name.array = words[start:]
            del words[start:]
        elif not self._array:
            self._statement.end = separator[0]
            self._statement.tight = word is not None and bool(self._text[self._at : self._at + 1].strip())
            if separator[0] == "\n":
                self._skip_here_documents()
        return True

    def _skip_here_documents(self) -> None:
        for delimiter in self._here_documents:
            end = re.compile(rf"^[^\S\n]*+{delimiter}$|\Z", re.MULTILINE).search(self._text, self._at)
            self._advance(end.end() if end else self._at)
        self._here_documents.clear()

    def _word_part(self) -> None:
        character = self._text[self._at]
        opens_value = self._word is None or self._word.text.endswith(("=", "＝"))
        if apostrophe := self._take(_APOSTROPHE):
            self._current().text += apostrophe[0]
        elif character in "\"'" or (opens_value and character in DOUBLE_QUOTES + SINGLE_QUOTES):
            self._quoted(DOUBLE_QUOTES if character in DOUBLE_QUOTES else SINGLE_QUOTES)
        elif reference := self._take(REFERENCE):
            self._substitute(reference[0], quoted=False)
        elif self._take(_CONTINUATION):
            return
        elif character == "\\":
            self._current().text += self._text[self._at + 1 : self._at + 2]
            self._advance(self._at + 2)
        elif plain := self._take(_PLAIN):
            self._current().text += plain[0]

    def _quoted(self, quotes: str) -> None:
        line, opener = self._line, self._text[self._at]
        self._current().quoted = True
        self._at += 1
        while self._at < len(self._text):
            character = self._text[self._at]
            if character in quotes and self._closes(opener, character):
                self._at += 1
                if not (opener + character).isascii():
                    self._statement.slips.append((Slip.SMART_QUOTES, line))
                return
            is_literal = quotes == SINGLE_QUOTES or not self._double_quoted_special()
            if is_literal and (run := self._take(_QUOTED_RUN)):
                self._current().text += run[0]
        raise SettingsError(
            Diagnostic(
                code="atc.unclosed-quote",
                summary=f"Line {line}: the quote {opener} is never closed.",
                fix="Close it at the end of the value.",
            )
        )

    def _closes(self, opener: str, character: str) -> bool:
        if character.isascii() or not opener.isascii():
            return True
        # After a straight quote a curly one is text, unless it stands where a flag's value ends.
        ends_word = not self._text[self._at + 1 : self._at + 2].strip()
        return opener == '"' and ends_word and self._current().text.startswith("-")

    def _double_quoted_special(self) -> bool:
        line = self._line
        if reference := self._take(REFERENCE):
            self._substitute(reference[0], quoted=True)
        elif self._take(_SPACED_CONTINUATION):
            self._statement.slips.append((Slip.SPACE_AFTER_BACKSLASH, line))
        elif self._text.startswith(("\\$", "\\`", '\\"', "\\\\"), self._at):
            self._current().text += self._text[self._at + 1]
            self._at += 2
        else:
            return self._take(_CONTINUATION) is not None
        return True

    def _substitute(self, reference: str, *, quoted: bool) -> None:
        variable = expand(reference, self._variables, self._allowance)
        self._allowance.spend(characters=len(variable.values) + sum(map(len, variable.values)))
        words = self._statement.words
        assigning = bool(words) and self._word is words[-1] and _ARRAY_START.match(words[-1].text)
        whole = quoted or assigning or variable.unfilled
        fields = variable.values if whole else re.split(r"\s+", " ".join(variable.values))
        self._allowance.spend(characters=len(fields) * (len(variable.unfilled) + len(variable.uncertain)))
        for index, text in enumerate(fields):
            if index:
                self._word = None
            if text or quoted:
                word = self._current()
                word.text += text
                word.unfilled += [name for name in variable.unfilled if len(fields) == 1 or name in text]
                word.uncertain += variable.uncertain
