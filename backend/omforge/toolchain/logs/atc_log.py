"""Follow a run of atc or aoe line by line, and judge it at the end."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from omforge.diagnostics import Diagnostic, Severity, errors_in
from omforge.toolchain.commands import SUCCESS_LINES, flags_of
from omforge.toolchain.logs.explain import explain, quoted
from omforge.toolchain.logs.known_faults import HOW_TO_CHECK
from omforge.toolchain.logs.messages import Message, split_messages
from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.logs.stages import Stages
from omforge.views.atc_steps import AtcStep, Position

_FAILURE = "ATC run failed"
_GREETING = "ATC start working"
_LOGGED = ("[INFO]", "[DEBUG]", "[WARNING]", "[EVENT]", "[TRACE]", "[ERROR]")
_LOG_PREFIX = re.compile(r"\[ERROR\] \w+\([^)]*\):[\d:.-]+ ?")
_LINES_BEFORE = 200
_LINES_AFTER = 20_000
_LOGGED_ERRORS = 20
_LAST_WORDS = 6
_LONGEST_LINE = 4000
# By Linux's numbers, whatever system reads the log.
_SIGNALS = {2: "an interrupt", 4: "an illegal instruction", 6: "an abort", 7: "a bus error", 9: "a kill"}
_SIGNALS |= {11: "a segmentation fault", 15: "a request to stop"}
_KILL = 9
_LAST_SIGNAL = 64


class AtcLog:
    """Keeps only the lines that can explain the outcome, however long the log. `arguments` are the tool's."""

    def __init__(
        self, source_map: SourceMap | None = None, arguments: Sequence[str] = (), tool: str = "atc"
    ) -> None:
        self._map, self._flags, self._tool = source_map or SourceMap(), flags_of(arguments), tool
        self._stages = Stages(self._map)
        self._succeeded = False
        self._before: deque[str] = deque(maxlen=_LINES_BEFORE)
        self._after: list[str] = []
        self._logged_errors: list[Message] = []

    @property
    def position(self) -> Position:
        return self._stages.position

    def add(self, line: str) -> bool:
        """Whether the position changed."""
        # atc shows that it is alive by printing dots with no line break, so they run into its next line.
        line = line[:_LONGEST_LINE].lstrip(".")
        if not line.startswith(_LOGGED):
            return self._add_plain(line.rstrip())
        if line.startswith("[ERROR]") and len(self._logged_errors) < _LOGGED_ERRORS:
            self._logged_errors.append(Message("", _LOG_PREFIX.sub("", line).strip()))
        return self._stages.add(line)

    def problems(self, status: int) -> list[Diagnostic]:
        """atc has been seen to crash after its success line, so both that and the status must agree."""
        messages = split_messages(self._before) + split_messages(self._after)
        found = explain(messages, self._map, self._flags, self._tool)
        warnings = [problem for problem in found if problem.severity is Severity.WARNING]
        if self._succeeded and status == 0:
            return warnings
        # The atc script reports the signal that ended its program as 128 + N.
        signal = -status if status < 0 else status - 128
        errors = errors_in(found)
        if 0 < signal <= _LAST_SIGNAL:
            errors.append(self._ended_by(signal))
        return [*(errors or [self._unexplained(status)]), *warnings]

    def _add_plain(self, line: str) -> bool:
        if SUCCESS_LINES[self._tool] in line or _FAILURE in line:
            self._succeeded = _FAILURE not in line
            return self._stages.reach(AtcStep.ENDED)
        if self.position.step is AtcStep.ENDED:
            if line and len(self._after) < _LINES_AFTER:
                self._after.append(line)
        elif line and not line.startswith(_GREETING):
            self._before.append(line)
        return self._stages.add(line)

    def _ended_by(self, signal: int) -> Diagnostic:
        what = f" ({_SIGNALS[signal]})" if signal in _SIGNALS else ""
        step = self.position.step
        when = f" while {step.label.lower()}" if AtcStep.START < step < AtcStep.ENDED else ""
        problem = Diagnostic(
            code="compile.crashed",
            summary=f"{self._tool} was ended by signal {signal}{what}{when}.",
            cause=self._last_words(),
            fix=f"Build again. If it recurs, check the host or try another CANN release. {HOW_TO_CHECK}",
        )
        if signal == _KILL:
            fix = (
                "Let fewer kernels compile at once (TE_PARALLEL_COMPILER=1), or use a host with more memory."
            )
            cause = f"That usually means that memory ran out.\n{problem.cause}".strip()
            return replace(problem, code="compile.out-of-memory", cause=cause, fix=fix)
        if self._succeeded:
            cause = f"It had reported success, but what it wrote cannot be trusted.\n{problem.cause}".strip()
            return replace(problem, cause=cause)
        return problem

    def _unexplained(self, status: int) -> Diagnostic:
        ending = f"failed with exit status {status}" if status else "ended without reporting success"
        said = [*self._after, *(message.text for message in self._logged_errors)]
        return Diagnostic(
            code="compile.failed",
            summary=f"{self._tool} {ending}.",
            cause=self._last_words(),
            fix="The end of the log may say more.",
            nodes=self._map.sources(name for line in said for name in self._map.mentioned(line)),
        )

    def _last_words(self) -> str:
        lines = self._after or ([] if self._logged_errors else list(self._before)[-_LAST_WORDS:])
        return quoted([Message("", line.strip()) for line in lines] or self._logged_errors, self._tool)
