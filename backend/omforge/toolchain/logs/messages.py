"""Split the block that ends atc's output into messages, whichever release laid it out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

_CODE = r"[EW][0-9A-Z]\d{4}"
_STAMP = r"(?:\[PID: ?\d+\] *)?(?:\d{4}-\d\d-\d\d-[\d:.]+ *)?"
_HEADLINE = re.compile(
    rf"{_STAMP}(?:[\w-]+\(({_CODE})\)|({_CODE})(?![\w.]))(?:\[PID: ?\d+\])?:? *{_STAMP}(.*)"
)
_ADVICE = re.compile(r"(?:Possible Cause|Solution):")
_TRACEBACK = "TraceBack (most recent call last)"
_PLACE = re.compile(r"\[FUNC:[^\]]*\]\[FILE:[^\]]*\]\[LINE: ?\d+\]")
_EMPTY_HEADLINE = re.compile(r"(?:Inner|Internal) error!?", re.IGNORECASE)
_LONGEST_MESSAGE = 4000


@dataclass
class Message:
    """Only a headline has a `code`. `advice` is atc's own, where it gives any."""

    code: str
    text: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.code}: {self.text}" if self.code else self.text


def split_messages(lines: Iterable[str]) -> list[Message]:
    """A line at the margin continues a headline; an indented one is a message of its own."""
    messages: list[Message] = []
    advising = continuing = False
    for line in lines:
        text = _PLACE.sub("", line).strip()
        if headline := _HEADLINE.match(text):
            messages.append(Message(headline[1] or headline[2], headline[3]))
            advising, continuing = False, not _PLACE.search(line)
        elif text.startswith(_TRACEBACK):
            advising = continuing = False
        elif messages and (_ADVICE.match(text) or (advising and not line[:1].isspace())):
            messages[-1].advice = f"{messages[-1].advice} {text}".strip()[:_LONGEST_MESSAGE]
            advising = True
        elif continuing and not line[:1].isspace() and not messages[-1].text.endswith((".", "!")):
            messages[-1].text = f"{messages[-1].text}\n{text}"[:_LONGEST_MESSAGE]
        elif text:
            messages.append(Message("", text))
            advising = continuing = False
    for message, following in pairwise(messages):
        if _EMPTY_HEADLINE.fullmatch(message.text):
            following.code, message.text = following.code or message.code, ""
    return [message for message in messages if message.text]
