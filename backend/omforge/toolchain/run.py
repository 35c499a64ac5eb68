"""Take a job through a host: send what it lacks, follow the build, and bring back what came of it."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, Severity, errors_in
from omforge.settings.hosts import Host, HostKind
from omforge.settings.pending_builds import PendingBuild
from omforge.toolchain.hosts.call import Caller, first
from omforge.toolchain.hosts.faults import ConnectionLost
from omforge.toolchain.job import Job, read_chunks
from omforge.toolchain.logs.remedies import flags_of
from omforge.toolchain.logs.source_map import read_source_map
from omforge.toolchain.om.read import read_om
from omforge.toolchain.products import WEIGHT_FOLDER, compiled_models
from omforge.toolchain.watch import Reporter, Watch
from omforge.views.builds import Detached

SECONDS_TO_RECONNECT = 600.0
_LONGEST_PAUSE_SECONDS = 15.0
_TICK_SECONDS = 0.04
_USELESS_AFTER_FAILURE = ("*.om", f"{WEIGHT_FOLDER}/*", "kernel_meta*")
_VANISHED = Diagnostic(
    code="compile.vanished",
    summary="The build ended without a result.",
    cause="It was cancelled from elsewhere, the host was restarted, or its processes were ended at logout.",
    fix="Compile again. Where systemd ends a user's processes at logout, run 'loginctl enable-linger'.",
)


@dataclass(frozen=True)
class Outcome:
    """After a failure there are no `models`."""

    models: list[Path]
    problems: list[Diagnostic]


def cancel_build(host: Host, pending: PendingBuild) -> None:
    """Ends its processes and removes its files. Nothing interrupts this, as it is itself the tidying up."""
    pending.forget()
    try:
        Caller(host, lambda: None).ask("discard", pending.key)
    except ConnectionLost as error:
        pending.remember()
        raise _left_running(error, "could not be cancelled", "--cancel ", pending) from error


class Run:
    """What the build leaves is put in `folder`, which must be empty."""

    def __init__(self, caller: Caller, job: Job, bundle: Path, folder: Path, reporter: Reporter) -> None:
        self._caller, self._job, self._folder, self._reporter = caller, job, folder, reporter
        self._pending = PendingBuild(str(bundle), caller.host.name, job.key)
        self._is_remote = caller.host.kind is not HostKind.LOCAL
        self._watch = Watch([*job.recipe.aoe, job.atc], read_source_map(bundle), folder, reporter)
        self._has_started = False

    def finish(self, *, rebuild: bool) -> Outcome:
        state = first(self._caller.ask("state", self._job.key), "state")
        if state == "kept" and rebuild:
            self._caller.ask("discard", self._job.key)
            state = "absent"
        if state == "absent":
            self._send_inputs()
        elif state == "kept":
            self._reporter.settle("Unchanged, so taken from the cache")
        try:
            return self._see_through()
        except BaseException as error:
            goes_on = self._is_remote and isinstance(error, Detached | OmforgeError | OSError)
            if state == "kept":
                self._pending.forget()
            elif self._has_started and not goes_on:
                cancel_build(self._caller.host, self._pending)
            raise

    def _see_through(self) -> Outcome:
        self._persist(self._follow)
        problems = self._watch.problems
        self._persist(lambda: self._collect(_USELESS_AFTER_FAILURE if errors_in(problems) else ()))
        models = [] if errors_in(problems) else compiled_models(self._folder / self._job.recipe.output)
        if not errors_in(problems):
            problems += _unreadable(models)
        if errors_in(problems):
            chip = flags_of(self._job.atc).get("soc_version", "")
            problems += self._job.installation.missing_package(chip, Severity.WARNING)
            models = []
        # The result is in hand, and what a lost connection leaves on the host now is pruned in time.
        with suppress(ConnectionLost):
            if models:
                self._caller.ask("keep", self._job.key, self._job.timing_key)
            if not (models and self._job.is_repeatable):
                self._caller.ask("discard", self._job.key)
        self._pending.forget()
        return Outcome(models, problems)

    def _send_inputs(self) -> None:
        by_digest = {file.digest: file for file in self._job.inputs.values()}
        wanted = [by_digest[digest] for digest in self._caller.ask("missing", *by_digest)["missing"]]
        if not wanted:
            return
        done, total = 0, sum(file.size for file in wanted)
        activity = "Sending the model" if self._is_remote else "Copying the model"
        with self._caller.call(
            "receive", *(str(part) for f in wanted for part in (f.digest, f.size))
        ) as reply:
            for file in wanted:
                left = file.size
                for chunk in read_chunks(file.path):
                    if reply.channel.broken or not left:
                        break
                    self._reporter.begin(activity, done, total)
                    reply.channel.send(chunk := chunk[:left])
                    done, left = done + len(chunk), left - len(chunk)
                if left and not reply.channel.broken:
                    raise OmforgeError(
                        Diagnostic(code="bundle.changed", summary=f"{file.path} changed while it was sent.")
                    )
            list(reply)

    def _follow(self) -> None:
        """Picks up where the log was left. Only the first call may start the job."""
        job, tied = self._job, "" if self._is_remote else "tied"
        script = "" if self._has_started else job.script()
        words = (self._caller.host.cann, job.key, job.timing_key, str(self._watch.received), tied, script)
        with self._caller.call("build", *words) as reply:
            for key, value in reply:
                if key == "ready":
                    if self._is_remote:
                        self._pending.remember()
                    self._has_started = True
                    reply.channel.send(b"go\n")
                elif key == "earlier":
                    self._reporter.earlier_seconds = float(value)
                elif key == "seconds":
                    self._reporter.began = time.monotonic() - float(value)
                    self._watch.announce()
                elif key == "bytes":
                    for chunk in reply.chunks(int(value)):
                        self._watch.feed(chunk)
                elif (key, value) == ("state", "absent"):
                    self._watch.problems.append(_VANISHED)

    def _collect(self, leave_out: tuple[str, ...]) -> None:
        self._reporter.earlier_seconds = None
        self._reporter.begin("Collecting the result")
        if _VANISHED not in self._watch.problems:
            self._caller.download(self._folder, "collect", self._job.key, *leave_out)

    def _persist(self, step: Callable[[], None]) -> None:
        """Once a job has started it goes on without us, so a lost connection is worth waiting out."""
        lost_at, received, pause = None, self._watch.received, 0.25
        while True:
            tried_at = time.monotonic()
            try:
                return step()
            except ConnectionLost as error:
                if not (self._has_started and self._is_remote):
                    raise
                now = time.monotonic()
                was_connected = self._watch.received > received or now - tried_at > SECONDS_TO_RECONNECT
                if lost_at is None or was_connected:
                    lost_at, received, pause = now, self._watch.received, 0.25
                if now - lost_at >= SECONDS_TO_RECONNECT:
                    raise _left_running(error, "is out of reach", "", self._pending) from error
            self._reporter.begin("The connection was lost. The build goes on, and omforge is trying again")
            while time.monotonic() < now + pause:
                self._reporter.tick()
                time.sleep(_TICK_SECONDS)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _unreadable(models: list[Path]) -> list[Diagnostic]:
    if not models:
        return [Diagnostic(code="compile.no-output", summary="atc reported success, but wrote no .om.")]
    try:
        read_om(models[0])
    except OmforgeError as error:
        summary = "atc reported success, but its .om cannot be read."
        cause = error.problems[0].cause or error.problems[0].summary
        fix = "Check that the host's disk is not full, and compile again."
        return [Diagnostic(code="compile.bad-output", summary=summary, cause=cause, fix=fix)]
    return []


def _left_running(error: ConnectionLost, what: str, flag: str, pending: PendingBuild) -> ConnectionLost:
    return ConnectionLost(
        replace(
            error.problems[0],
            code="compile.disconnected",
            summary=f"The build on {pending.host} {what}, and may still be running.",
            fix=f"Once the host is back, run 'omforge compile {flag}{pending.folder}', or use the window.",
        )
    )
