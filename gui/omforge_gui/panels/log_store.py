"""The lines of a log, packed so that millions of them take little memory and can still be searched."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from omforge.diagnostics import Severity

_BLOCK_LINES = 1024
_LONGEST_LINE = 4000
_ERROR = r"\[ERROR\]|ERROR:|ATC run failed|Traceback|E[0-9A-Z]\d{4}\b|\[PID:.*?\(E[0-9A-Z]\d{4}\)"
_WARNING = r"\[WARNING\]|W[0-9A-Z]\d{4}\b|\[PID:.*?\(W[0-9A-Z]\d{4}\)"
_TROUBLE = re.compile(rf"\.*+(?:({_ERROR})|{_WARNING})")
_STAMP = re.compile(r"^\.*(\[[A-Z]+\] \w+)\(\d+,[^)]*\):[\d-]{11}([\d:]{8})[\d.]* (?:\[[^\]]*\] ?\d* ?)?")


def abridged(line: str) -> str:
    """CANN's process, date and source file would fill the panel before the message began."""
    return _STAMP.sub(r"\1 \2 ", line)


def severity_of(line: str) -> Severity | None:
    found = _TROUBLE.match(line)
    return found and (Severity.ERROR if found[1] else Severity.WARNING)


@dataclass(frozen=True)
class Query:
    """Lines that hold `text`, which is in lower case."""

    text: str = ""
    trouble_only: bool = False

    def __bool__(self) -> bool:
        return bool(self.text or self.trouble_only)


class LogStore:
    """Full blocks of lines are compressed. The last of the open block's lines is always unfinished."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._open = [""]
        self.widest = 0

    def __len__(self) -> int:
        return self.finished + bool(self._open[-1])

    @property
    def finished(self) -> int:
        return len(self._blocks) * _BLOCK_LINES + len(self._open) - 1

    def add(self, text: str) -> None:
        lines = (self._open.pop() + text.replace("\r", "").expandtabs(4)).split("\n")
        widest = max(map(len, lines))
        if widest > _LONGEST_LINE:
            cuts = ((line, start) for line in lines for start in range(0, len(line) or 1, _LONGEST_LINE))
            lines = [line[start : start + _LONGEST_LINE] for line, start in cuts]
        self.widest = max(self.widest, min(widest, _LONGEST_LINE))
        lines = self._open + lines
        full = (len(lines) - 1) // _BLOCK_LINES * _BLOCK_LINES
        for start in range(0, full, _BLOCK_LINES):
            block = "\n".join(lines[start : start + _BLOCK_LINES])
            self._blocks.append(zlib.compress(block.encode(errors="replace"), 1))
        self._open = lines[full:]

    def line(self, number: int) -> str:
        block, offset = divmod(number, _BLOCK_LINES)
        return (_lines(self._blocks[block]) if block < len(self._blocks) else self._open)[offset]

    def pieces(self) -> Iterator[str]:
        """The whole text, a block at a time."""
        yield from (_text(block) + "\n" for block in self._blocks)
        yield "\n".join(self._open)

    def search(self, query: Query, start: int) -> tuple[list[int], int]:
        """The matching lines from `start` to the end of its block, and where to go on from."""
        block, offset = divmod(start, _BLOCK_LINES)
        text = _text(self._blocks[block]) if block < len(self._blocks) else "\n".join(self._open)
        following = min((block + 1) * _BLOCK_LINES, self.finished)
        lower = text.lower()
        if query.text not in lower:
            return [], following
        lines = zip(text.split("\n")[offset:], lower.split("\n")[offset:], strict=True)
        return [
            number
            for number, (line, lowered) in enumerate(lines, start)
            if query.text in lowered and (not query.trouble_only or _TROUBLE.match(line))
        ], following


def _text(block: bytes) -> str:
    return zlib.decompress(block).decode()


# A filtered view can show a line from a different block in each row.
@lru_cache(maxsize=64)
def _lines(block: bytes) -> list[str]:
    return _text(block).split("\n")
