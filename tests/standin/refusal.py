"""The two ways in which atc says no."""


class SyntaxFault(Exception):  # noqa: N818
    """A fault in the command line itself, which goes to standard error."""


class Refusal(Exception):  # noqa: N818
    """A coded error. Only the first message carries the code; the rest follow as a traceback."""

    def __init__(self, code, *messages):
        super().__init__(f"{code}: {messages[0]}")
        self.further = messages[1:]


def invalid(flag, value, reason):
    return Refusal("E10001", f"Value {value} for parameter --{flag} is invalid. Reason: {reason}")
