"""Reading what people type. A fault is a ValueError whose message is fit to show them."""

import math
import os
import re
from collections.abc import Iterable

LARGEST_INTEGER = 2**31 - 1

DOUBLE_QUOTES, SINGLE_QUOTES = '"“”＂', "'‘’＇"

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# One character for one, so that a place in the plain text is a place in the typed one.
_LOOKALIKES = _FULL_WIDTH | str.maketrans("、。【】“”‘’〜−–—\u3000\u00a0", ",.[]\"\"''~---  ")
_INVISIBLE = str.maketrans("", "", "\u200b\ufeff")
_MARKS_IN_NAMES = frozenset("（）【】〜–—")


def ascii_punctuation(text: str) -> str:
    """Undoes what a Chinese keyboard or a word processor does to punctuation."""
    return visible(text).translate(_LOOKALIKES)


def visible(text: str) -> str:
    return text.translate(_INVISIBLE)


def unfenced(text: str) -> str:
    """Without the Markdown fence that is copied along with an example. Lines keep their numbers."""
    return re.sub(r"(?m)^[^\S\n]*+(?:```|~~~).*$", "", text)


def unquoted(text: str) -> str:
    """The text without outer blanks or quotes, and otherwise as it was typed."""
    text = visible(text).strip()
    seen = text.translate(_LOOKALIKES)
    quoted = len(seen) > 1 and seen[0] == seen[-1] and seen[0] in "\"'" and seen[0] not in seen[1:-1]
    return text[1:-1].strip() if quoted else text


def plain(text: str) -> str:
    """The text with ASCII punctuation, and without outer blanks or quotes."""
    return ascii_punctuation(unquoted(text))


def model_name(text: str) -> str:
    """A model's own name may hold full-width marks: beside Chinese letters, or as brackets and dashes.

    Such a name stays as it is. In any other they are a slip of the keyboard.
    """
    name, narrow = text.strip(), ascii_punctuation(text).strip()
    return narrow if narrow.isascii() and _MARKS_IN_NAMES.isdisjoint(name) else name


def split(text: str, separators: str) -> list[str]:
    """The trimmed items between any of the separators or their lookalikes; empty ones are dropped."""
    items = re.finditer(f"[^{separators}]+", text.translate(_LOOKALIKES))
    return [item for found in items if (item := text[found.start() : found.end()].strip())]


def partition(text: str, mark: str, *, last: bool = False) -> tuple[str, str, str]:
    """As `str.partition`, or `rpartition`, but a lookalike of the mark counts too."""
    before, found, _ = (str.rpartition if last else str.partition)(text.translate(_LOOKALIKES), mark)
    return text[: len(before)], found, text[len(before) + len(found) :]


def with_home(path: str) -> str:
    """With a leading ~ written out. Path.expanduser would raise for a name such as '~draft.cfg'."""
    return os.path.expanduser(path)  # noqa: PTH111


def quote(text: object) -> str:
    """For a message: in quotes, and cut short if it is long."""
    shown = str(text)
    return f"'{shown if len(shown) <= 120 else shown[:117] + '...'}'"


def parse_integer(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,20}", text.strip()):
        raise ValueError(f"{quote(text.strip())} is not a whole number.")
    return int(text)


def parse_number(text: str) -> int | float:
    if re.fullmatch(r"[-+]?[0-9]{1,20}", text):
        return int(text)
    try:
        return check_finite(float(text))
    except ValueError:
        raise ValueError(f"{quote(text)} is not a finite number.") from None


def check_finite(number: float) -> float:
    if isinstance(number, int) and not -(2**63) <= number < 2**64:
        raise ValueError(f"{quote(number)} does not fit in 64 bits.")
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a finite number.")
    return number


def near_matches(word: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The known words that `word` may be a slip for, likeliest first."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower()[:200], by_lower_case, n=count, cutoff=0.7)
    if matches and matches[0] == word.lower():
        del matches[1:]
    return [by_lower_case[match] for match in matches]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    matches = near_matches(word, known)
    return f"Did you mean {' or '.join(map(quote, matches))}?" if matches else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Iterable[object], limit: int = 12) -> str:
    """For a message: 'a, b, c', cut short if there are many."""
    shown = [str(name) for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
