"""Reading what people type. A fault is a ValueError whose message is fit to show them."""

import math
import re
from collections.abc import Iterable

LARGEST_INTEGER = 2**31 - 1

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = str.maketrans("、。【】“”‘’〜−–—\u3000\u00a0", ",.[]\"\"''~---  ", "\u200b\ufeff")
_PLAIN = _FULL_WIDTH | _LOOKALIKES


def ascii_punctuation(text: str) -> str:
    """The text with ASCII in place of a Chinese keyboard's punctuation."""
    return text.translate(_PLAIN)


def plain(text: str) -> str:
    """The text with ASCII punctuation, and without outer blanks or quotes."""
    text = ascii_punctuation(text).strip()
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" and text[0] not in text[1:-1]
    return text[1:-1].strip() if quoted else text


def split(text: str, separators: str) -> list[str]:
    """The trimmed items between any of the separators; empty ones are dropped."""
    return [item.strip() for item in re.split(f"[{separators}]", text) if item.strip()]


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


def listing(names: Iterable[object], limit: int = 12) -> str:
    """For a message: 'a, b, c', cut short if there are many."""
    shown = [str(name) for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
