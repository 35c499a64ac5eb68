"""Run a vendor tool so that it can be watched, and so that none of its workers outlives it or us."""

import os
import selectors
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

_HEARTBEAT_SECONDS = 0.04
_READ_BYTES = 1 << 16
# Leads the tool's process group, and kills all of it once our end of its input closes: when the tool has
# ended, on a cancel, or when omforge itself is killed.
_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")


def run_tool(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], listen: Callable[[str], None]
) -> int:
    """Returns the exit status. `listen` gets each line of output, and "" while there is none.

    An exception from `listen` ends the tool.
    """
    with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard:
        tool = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=guard.pid,
        )
        with tool:
            try:
                _watch(tool, listen)
            finally:
                guard.communicate()
    return tool.returncode


def _watch(tool: subprocess.Popen[bytes], listen: Callable[[str], None]) -> None:
    assert tool.stdout is not None
    unfinished = b""
    with selectors.DefaultSelector() as selector:
        selector.register(tool.stdout, selectors.EVENT_READ)
        while True:
            # A stray worker can hold the pipe open, so the end is the tool's exit and not the pipe's.
            ended = tool.poll() is not None
            if not selector.select(_HEARTBEAT_SECONDS):
                if ended:
                    break
            elif chunk := os.read(tool.stdout.fileno(), _READ_BYTES):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    listen(_text(line))
            else:
                selector.unregister(tool.stdout)
            listen("")
    listen(_text(unfinished))


def _text(line: bytes) -> str:
    # atc shows that it is alive by printing dots with no line break, so they run into its next line.
    return line.decode("utf-8", "replace").lstrip(".").rstrip()
