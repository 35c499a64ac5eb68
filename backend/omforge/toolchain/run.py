"""Take a job through a host: send what it lacks, follow the build, and bring back what came of it."""

import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, Severity, errors_in
from omforge.settings.hosts import Host, HostKind, find_host
from omforge.settings.pending_builds import PendingBuild, pending_build
from omforge.settings.remedies import SHELL_ADVICE
from omforge.toolchain.commands import flags_of
from omforge.toolchain.hosts.call import Caller, first
from omforge.toolchain.hosts.faults import ConnectionLost
from omforge.toolchain.inputs import read_chunks
from omforge.toolchain.job import Job
from omforge.toolchain.logs.source_map import read_source_map
from omforge.toolchain.om.read import check_om
from omforge.toolchain.products import EXEOM, WEIGHT_FOLDER, compiled_models
from omforge.toolchain.watch import Reporter, Watch
from omforge.views.builds import Detached
from omforge.views.progress import TICK_SECONDS

SECONDS_TO_RECONNECT = 600.0
_LONGEST_PAUSE_SECONDS = 15.0
_USELESS_AFTER_FAILURE = ("*.om", f"*{EXEOM}", f"{WEIGHT_FOLDER}/*", "kernel_meta*")
_VANISHED = Diagnostic(
    code="compile.vanished",
    summary="The build ended without a result.",
    cause="It was cancelled from elsewhere, the host was restarted, or its processes were ended at logout.",
    fix="Compile again. Where systemd ends a user's processes at logout, run 'loginctl enable-linger'.",
)
_LOG_CUT_SHORT = Diagnostic(
    code="compile.log-cut-short",
    summary="The build's log does not say how atc ended.",
    fix="Check that the host's disk is not full, and compile again.",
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
        raise _left_running(error, "could not be cancelled", pending, "--cancel") from error


class Run:
    """What the build leaves is put in `folder`, which must be empty."""

    def __init__(self, caller: Caller, job: Job, bundle: Path, folder: Path, reporter: Reporter) -> None:
        self._caller, self._job, self._folder, self._reporter = caller, job, folder, reporter
        self._pending = PendingBuild(str(bundle), caller.host.name, job.name_for(bundle))
        self._is_remote = caller.host.kind is not HostKind.LOCAL
        self._watch = Watch([*job.recipe.aoe, job.atc], read_source_map(bundle), folder, reporter)
        self._has_started = self._was_seen = False

    def finish(self, *, rebuild: bool) -> Outcome:
        state = self._find_job(rebuild=rebuild)
        if state == "absent" and self._is_remote:
            self._persist(self._send_inputs)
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

    def _find_job(self, *, rebuild: bool) -> str:
        """Takes over the same work if it was left running for this bundle, or is in the cache."""
        job, host, names = self._job, self._caller.host, [self._pending.key]
        if left := pending_build(Path(self._pending.folder)):
            if left.host == host.name and left.key.startswith(job.key):
                names.insert(0, left.key)
            else:  # it is for other files, and could never be collected
                with suppress(OmforgeError):
                    cancel_build(find_host(left.host), left)
                left.forget()
        found = self._caller.ask("find_job", host.cann, job.cache_key, *names)
        state, name = first(found, "state"), first(found, "job")
        # On this computer, one that finished unattended is what a kill has left.
        if (rebuild and state in ("kept", "finished")) or (state == "finished" and not self._is_remote):
            self._caller.ask("discard", name)
        elif state:
            self._pending = replace(self._pending, key=name)
            return state
        return "absent"

    def _see_through(self) -> Outcome:
        self._persist(self._follow)
        problems = self._watch.problems
        if not errors_in(problems) and not self._watch.is_complete:
            problems.append(_LOG_CUT_SHORT)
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
                repeatable = "repeatable" if self._job.is_repeatable else ""
                self._caller.ask("conclude", self._pending.key, self._job.timing_key, repeatable)
            else:
                self._caller.ask("discard", self._pending.key)
        self._pending.forget()
        return Outcome(models, problems)

    def _send_inputs(self) -> None:
        by_digest = {file.digest: file for file in self._job.inputs.values()}
        wanted = [by_digest[digest] for digest in self._caller.ask("missing", *by_digest)["missing"]]
        if not wanted:
            return
        done, total = 0, sum(file.size for file in wanted)
        with self._caller.call(
            "receive", *(str(part) for f in wanted for part in (f.digest, f.size))
        ) as reply:
            for file in wanted:
                left = file.size
                for chunk in read_chunks(file.path):
                    if reply.channel.broken or not left:
                        break
                    self._reporter.begin("Sending the model", done, total)
                    reply.channel.send(chunk := chunk[:left])
                    done, left = done + len(chunk), left - len(chunk)
                if left and not reply.channel.broken:
                    raise OmforgeError(
                        Diagnostic(code="bundle.changed", summary=f"{file.path} changed while it was sent.")
                    )
            list(reply)

    def _follow(self) -> None:
        """Picks up where the log was left. A job that was once seen is never started again."""
        job, tied = self._job, "" if self._is_remote else "tied"
        script = "" if self._was_seen else job.script(sent=self._is_remote)
        words = (self._pending.key, job.timing_key, str(self._watch.received), tied, script)
        with self._caller.call("build", self._caller.host.cann, *words) as reply:
            for key, value in reply:
                self._was_seen |= key != "ready"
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
            self._caller.download(self._folder, "collect", self._pending.key, *leave_out)

    def _persist(self, step: Callable[[], None]) -> None:
        """The host has answered before, so a lost connection is worth waiting out."""
        lost_at, received, pause = None, self._watch.received, 0.25
        while True:
            tried_at = time.monotonic()
            try:
                return step()
            except ConnectionLost as error:
                if not self._is_remote:
                    raise
                now = time.monotonic()
                was_connected = self._watch.received > received or now - tried_at > SECONDS_TO_RECONNECT
                if lost_at is None or was_connected:
                    lost_at, received, pause = now, self._watch.received, 0.25
                if now - lost_at >= SECONDS_TO_RECONNECT:
                    if not self._has_started:
                        raise
                    raise _left_running(error, "is out of reach", self._pending) from error
            meanwhile = "The build goes on, and omforge" if self._has_started else "omforge"
            self._reporter.begin(f"The connection was lost. {meanwhile} is trying again")
            while time.monotonic() < now + pause:
                self._reporter.tick()
                time.sleep(TICK_SECONDS)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _unreadable(models: list[Path]) -> list[Diagnostic]:
    if not models:
        return [Diagnostic(code="compile.no-output", summary="atc reported success, but wrote no .om.")]
    if models[0].suffix == EXEOM and models[0].stat().st_size:
        return []  # its format is not published
    try:
        check_om(models[0])
    except OmforgeError as error:
        summary = "atc reported success, but its .om cannot be read."
        cause = error.problems[0].cause or error.problems[0].summary
        fix = "Check that the host's disk is not full, and compile again."
        return [Diagnostic(code="compile.bad-output", summary=summary, cause=cause, fix=fix)]
    return []


def _left_running(error: ConnectionLost, what: str, pending: PendingBuild, *flags: str) -> ConnectionLost:
    command = shlex.join(["omforge", "compile", *flags, pending.folder])
    return ConnectionLost(
        replace(
            error.problems[0],
            code="compile.disconnected",
            summary=f"The build on {pending.host} {what}, and may still be running.",
            fix=f"Try again once the host is back. {SHELL_ADVICE} Run: {command}",
        )
    )
