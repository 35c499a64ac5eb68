"""Follow a vendor tool's output, and judge the run by it."""

import re
import signal
from collections import deque
from dataclasses import dataclass

from omforge.diagnostics import Diagnostic, Severity

_QUOTED_LINES = 40
_OUT_OF_MEMORY_SIGNAL = 9


@dataclass(frozen=True)
class Tool:
    """`closing` is found in the line that ends a run, and `success` in that line if the run went well."""

    name: str
    closing: str
    success: str


ATC = Tool("atc", "ATC run ", "ATC run success")
AOE = Tool("aoe", "Aoe process finished", "Aoe process finished")


class Transcript:
    """Keeps the few lines around the closing one, where errors and warnings stand, however long the log."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._closing = ""
        self._before: deque[str] = deque(maxlen=_QUOTED_LINES)
        self._after: list[str] = []

    def add(self, line: str) -> None:
        if self._tool.closing in line:
            self._closing = line
        elif not self._closing:
            self._before.append(line)
        elif len(self._after) < _QUOTED_LINES:
            self._after.append(line)

    def failure(self, status: int) -> Diagnostic | None:
        """atc has been seen to crash after its success line, so both that and the status must agree."""
        name, succeeded = self._tool.name, self._tool.success in self._closing
        if succeeded and status == 0:
            return None
        # The atc script reports the signal that ended its program as 128 + N.
        killer = -status if status < 0 else status - 128
        if killer in signal.valid_signals():
            summary = f"{name} was ended by signal {killer} ({signal.strsignal(killer)})."
        elif status:
            summary = f"{name} failed with exit status {status}."
        else:
            summary = f"{name} ended without reporting success."
        return Diagnostic(
            code="compile.failed",
            summary=summary,
            cause="\n".join(self._after or self._before),
            fix="That usually means that memory ran out. Set TE_PARALLEL_COMPILER=1 in the environment."
            if killer == _OUT_OF_MEMORY_SIGNAL
            else "",
        )

    def warnings(self) -> list[Diagnostic]:
        said = "\n".join(self._after)
        if not re.search(r"\bW[0-9A-Z]\d{4}\b", said):
            return []
        summary = f"{self._tool.name} succeeded, with warnings."
        return [Diagnostic(severity=Severity.WARNING, code="compile.warning", summary=summary, cause=said)]
