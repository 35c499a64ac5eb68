"""One request to omforge's script on a host. All that varies goes through standard input, quoted."""

import io
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.settings.hosts import Host
from omforge.toolchain.hosts.channel import Channel
from omforge.toolchain.hosts.clients import start_bash
from omforge.toolchain.hosts.faults import ConnectionLost, connection_fault, missing_client
from omforge.toolchain.inputs import CHUNK_BYTES
from omforge.toolchain.scripts import host_script

Facts = defaultdict[str, list[str]]


class Reply:
    def __init__(self, host: Host, channel: Channel) -> None:
        self.channel = channel
        self._host = host
        self._reader = io.BufferedReader(channel, CHUNK_BYTES)
        self._begun = False

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Keys and values. After the key "bytes", `chunks` must be read."""
        while not self._begun:
            self._begun = self._line() == "omforge answers"
        while True:
            key, _, value = self._line().partition(" ")
            if key == "end":
                return
            if key == "fail":
                summary = f"{self._host.title} cannot go on."
                raise OmforgeError(Diagnostic(code="host.failed", summary=summary, cause=value))
            yield key, value.strip() if key != "file" else value

    def chunks(self, count: int) -> Iterator[bytes]:
        while count:
            chunk = self._reader.read1(min(count, CHUNK_BYTES))
            if not chunk:
                raise EOFError
            count -= len(chunk)
            yield chunk

    def _line(self) -> str:
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return line[:-1].decode("utf-8", "replace")


@dataclass(frozen=True)
class Caller:
    """`tick` is called while waiting, and may raise to stop."""

    host: Host
    tick: Callable[[], None]

    @contextmanager
    def call(self, *words: str) -> Iterator[Reply]:
        try:
            channel = start_bash(self.host, self.tick)
        except OSError as error:
            raise OmforgeError(missing_client(self.host, error)) from error
        # In braces, bash runs none of it before all of it has arrived, and leaves what follows unread.
        script = f"{{\n{host_script()}answer {shlex.join(words)}\nexit\n}}\n"
        try:
            channel.send(script.encode("utf-8", "surrogateescape"))
            yield Reply(self.host, channel)
        except EOFError:
            raise ConnectionLost(connection_fault(self.host, channel.end())) from None
        except BaseException:
            channel.end()
            raise
        channel.end()

    def ask(self, *words: str) -> Facts:
        facts: Facts = defaultdict(list)
        with self.call(*words) as reply:
            for key, value in reply:
                facts[key].append(value)
        return facts

    def download(self, folder: Path, *words: str) -> None:
        with self.call(*words) as reply:
            for key, value in reply:
                if key == "file":
                    path = folder / value if is_plain_path(value) else Path(os.devnull)
                    path.parent.mkdir(parents=True, exist_ok=True)
                elif key == "bytes":
                    with path.open("wb") as file:
                        file.writelines(reply.chunks(int(value)))


def is_plain_path(name: str) -> bool:
    """Whether a name that came from elsewhere stays inside the folder that it is put in, on any system."""
    readings = (PurePosixPath(name), PureWindowsPath(name))
    return name.isprintable() and all(
        path.parts and not path.anchor and ".." not in path.parts for path in readings
    )


def first(facts: Facts, key: str) -> str:
    return next(iter(facts[key]), "")
