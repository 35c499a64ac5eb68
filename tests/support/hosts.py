"""Build hosts for tests: this computer, a real sshd on loopback, and a stand-in container engine."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from omforge.settings.hosts import THIS_COMPUTER, Host, load_hosts, make_host, save_hosts
from tests.support.atc import STAND_IN, complete_cann, hide_cann, stand_in, write_cann, write_tool

KINDS = ("local", "ssh", "docker")


class Sshd:
    """Hands each connection to an sshd of its own, so that a test can cut it. All keys are made here."""

    def __init__(self, folder, home):
        self.folder, self.accepting = folder, True
        self._program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not (self._program and shutil.which("ssh") and sys.platform == "linux"):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs OpenSSH's ssh and sshd")
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd insists on it, and only its service makes it
        folder.mkdir()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sessions = []
        self._configure(home)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def new_key(self, name):
        """Returns the public half."""
        (self.folder / name).unlink(missing_ok=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name], check=True)
        return (self.folder / f"{name}.pub").read_text(encoding="utf-8")

    def drop(self):
        """Cuts every connection. While `accepting` is false, new ones are cut too."""
        for connection, _ in list(self._sessions):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        self.drop()
        for connection, process in self._sessions:
            connection.close()
            process.kill()
            process.wait()

    def _configure(self, home):
        folder = self.folder
        files = {
            "known_hosts": f"test-host {self.new_key('host_key')}",
            "authorized_keys": self.new_key("user_key"),
            "sshd_config": f"""
                HostKey {folder}/host_key
                AuthorizedKeysFile {folder}/authorized_keys
                SetEnv "HOME={home}"
                StrictModes no
                UsePAM no
                PermitUserRC no
                PasswordAuthentication no
                KbdInteractiveAuthentication no
                """,
            "config": f"""
                Host behind-jump
                ProxyJump test-host
                Host *
                HostName 127.0.0.1
                Port {self._listener.getsockname()[1]}
                User {getpass.getuser()}
                HostKeyAlias test-host
                IdentityFile {folder}/user_key
                IdentitiesOnly yes
                IdentityAgent none
                UserKnownHostsFile {folder}/known_hosts
                GlobalKnownHostsFile /dev/null
                KexAlgorithms curve25519-sha256
                """,
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")

    def _serve(self):
        command = [self._program, "-i", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                if not self.accepting:
                    connection.close()
                    continue
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                process = subprocess.Popen(command, stdin=connection, stdout=connection)
                self._sessions.append((connection, process))


@dataclass
class Machine:
    """A host, with its user's `home` and the `store` where its builds are kept."""

    host: Host
    home: Path
    store_root: Path
    sshd: Sshd | None = None

    @property
    def cann(self):
        return self.home / "Ascend/ascend-toolkit"

    def install(self, script=STAND_IN, **details):
        """A CANN whose atc is this script, and counts its `runs`. `details` are complete_cann's."""
        counted = f'[ "$1" = --help ] || echo >>"$HOME/runs"\n{script}'
        complete_cann(write_cann(self.cann, counted), **details)

    @property
    def runs(self):
        return len((self.home / "runs").read_bytes()) if (self.home / "runs").exists() else 0

    def stored(self, kind):
        """The store's "files" or "jobs"."""
        return sorted(self.store_root.glob(f"**/omforge/builds/{kind}/*"))


@contextmanager
def build_host(kind, tmp_path, monkeypatch):
    """Yields a Machine that has the stand-in CANN, and is saved in the user's preferences as `kind`."""
    hide_cann(tmp_path, monkeypatch)
    if kind == "local":
        machine = Machine(THIS_COMPUTER, tmp_path / "home", Path(os.environ["XDG_CACHE_HOME"]))
    elif kind == "ssh":
        sshd = Sshd(tmp_path / "sshd", tmp_path / "far")
        host = make_host(
            name=kind, kind=kind, address="test-host", options=("-F", str(sshd.folder / "config"))
        )
        machine = Machine(host, tmp_path / "far", tmp_path / "far", sshd)
    else:
        engine = tmp_path / "engine"
        write_tool(engine, kind, f"STANDIN_ENGINE={engine} exec env {stand_in('engine')}")
        monkeypatch.setenv("PATH", str(engine / "bin"), prepend=os.pathsep)
        machine = Machine(
            make_host(name=kind, kind=kind, address="ascend/cann"), engine / "images/ascend_cann", engine
        )
    try:
        machine.install()
        save_hosts([*load_hosts().values(), machine.host])
        yield machine
    finally:
        for gate in tmp_path.glob("*.pids"):
            gate.with_suffix("").touch()  # a test that failed leaves no atc waiting
        if machine.sshd:
            machine.sshd.stop()


def only(*kinds):
    """Runs a test on these kinds of `machine`."""
    return pytest.mark.parametrize("machine", kinds, indirect=True)


def survivors(gate):
    """Which processes of an atc that was `replaying(gate=gate)` still run."""
    alive = []
    for pid in gate.with_suffix(".pids").read_text(encoding="utf-8").split():
        with suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes():
                alive.append(pid)
    return alive
