"""Why a file cannot be read as a compiled model."""

COPY_AGAIN = "Copy it again in binary mode, or compile it again."


class UnreadableError(Exception):
    """`verdict` finishes a sentence that starts with the file's name."""

    def __init__(self, code: str, verdict: str, cause: str, fix: str) -> None:
        super().__init__(verdict)
        self.code, self.verdict, self.cause, self.fix = code, verdict, cause, fix


class TooLargeError(UnreadableError):
    """The limit is omforge's, and the file may be sound."""


def damaged(cause: str) -> UnreadableError:
    return UnreadableError("om.damaged", "is damaged", cause, COPY_AGAIN)


def too_large(cause: str) -> UnreadableError:
    fix = "On a machine with CANN, atc --mode=6 --om=FILE prints its main facts."
    return TooLargeError("om.too-large", "is too large to read", cause, fix)
