"""What is common to every run of atc or aoe."""

from collections.abc import Sequence

SUCCESS_LINES = {"atc": "ATC run success", "aoe": "Aoe process finished"}


def flags_of(arguments: Sequence[str]) -> dict[str, str]:
    return {flag.lstrip("-"): value for flag, _, value in (text.partition("=") for text in arguments)}
