"""Follow a job's log: keep it, tell how far the build is, and judge each tool's run."""

import re
import time
from pathlib import Path

from omforge.diagnostics import Diagnostic
from omforge.toolchain.logs.atc_log import AtcLog
from omforge.toolchain.logs.source_map import SourceMap
from omforge.views.builds import BuildEvent
from omforge.views.progress import Progress, Stage

_OURS = "\x1e"
_LOG_LINE = re.compile(r"\[(DEBUG|INFO|EVENT|WARNING|TRACE)\]")
_AOE_JOBS = {"--job_type=1": "Tuning subgraphs", "--job_type=2": "Tuning operators"}


class Reporter:
    """The one source of a build's progress events."""

    def __init__(self, host: str, chip: str, progress: Progress) -> None:
        self._host, self._chip, self._progress = host, chip, progress
        self._activity, self._done, self._total = "", 0, 0
        self._settled = False
        self.began = self._heard = time.monotonic()
        self.earlier_seconds: float | None = None

    def begin(self, activity: str, done: int = 0, total: int = 0) -> None:
        if not self._settled:
            self._activity, self._done, self._total = activity, done, total
        self.hear()

    def settle(self, activity: str) -> None:
        """For a log that is only replayed, whose stages are not happening."""
        self.begin(activity)
        self._settled = True

    def finish(self, activity: str) -> None:
        self._activity = self._activity if self._settled else activity
        self.tick(finished=True)

    def hear(self, log: str = "", message: str = "") -> None:
        self._heard = time.monotonic()
        self.tick(log, message)

    def tick(
        self, log: str = "", message: str = "", *, finished: bool = False, warning: Diagnostic | None = None
    ) -> None:
        now = time.monotonic()
        left = (self.earlier_seconds or 0) - (now - self.began)
        event = BuildEvent(
            Stage.COMPILE,
            self._done,
            self._total,
            message,
            finished,
            activity=self._activity,
            host=self._host,
            chip=self._chip,
            log=log,
            seconds=now - self.began,
            silent_seconds=now - self._heard,
            seconds_left=left if left >= 1 and not finished else None,
            warning=warning,
        )
        self._progress(event)


class Watch:
    """`commands` are the job's, in order. Their logs are written to `folder`."""

    def __init__(
        self, commands: list[tuple[str, ...]], source_map: SourceMap, folder: Path, reporter: Reporter
    ) -> None:
        self.received = 0
        self.is_complete = False
        self.problems: list[Diagnostic] = []
        self._commands, self._source_map = iter(commands), source_map
        self._folder, self._reporter = folder, reporter
        self._command: tuple[str, ...] = ()
        self._log: AtcLog | None = None
        self._unfinished = b""
        self._lines: list[str] = []

    def feed(self, chunk: bytes) -> None:
        """The dots that atc prints while it works end no line, but do count as a sign of life."""
        self.received += len(chunk)
        whole, ended, self._unfinished = (self._unfinished + chunk).rpartition(b"\n")
        for line in whole.decode("utf-8", "replace").split("\n") if ended else ():
            if line.startswith(f"{_OURS}begin "):
                self._begin_step()
            elif line.startswith(f"{_OURS}status "):
                self._end_step(int(line.split()[1]))
            elif self._log and (text := line.lstrip(".").rstrip()):
                self._lines.append(text)
                before = self._log.position.step
                if self._log.add(text) and self._log.position.step is not before:
                    self._pass_on()
        self._pass_on()

    def announce(self) -> None:
        if self._log is None:
            self._reporter.begin("Starting")
        elif self._command[0] == "aoe":
            self._reporter.begin(next(filter(None, map(_AOE_JOBS.get, self._command)), "Tuning"))
        else:
            position = self._log.position
            self._reporter.begin(position.text, position.done, position.total)

    def _begin_step(self) -> None:
        self._command = next(self._commands)
        self._log = AtcLog(self._source_map, self._command, self._command[0])
        self.announce()

    def _end_step(self, status: int) -> None:
        self._pass_on()
        if self._log:
            self.problems += self._log.problems(status)
            self.is_complete = self._command[0] == "atc"

    def _pass_on(self) -> None:
        lines, self._lines = self._lines, []
        self.announce()
        if lines:
            text = "\n".join(lines) + "\n"
            with (self._folder / f"{self._command[0]}.log").open("a", encoding="utf-8", newline="\n") as file:
                file.write(text)
            self._reporter.hear(text, "\n".join(line for line in lines if not _LOG_LINE.match(line)))
