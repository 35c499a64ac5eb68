"""Why a host cannot be reached, in words that lead to the fix."""

import re
import shlex

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.settings.hosts import Host, HostKind

_QUOTED_LINES = 6

# What the client says, our code, and the fix. {login} is the command that the user can try by hand.
_SSH_FAULTS = (
    (
        r"IDENTIFICATION HAS CHANGED|[Hh]ost key for .* has changed",
        "key-changed",
        "Its key is not the one that it had. Ask its owner why, and only then remove the old key with "
        "'ssh-keygen -R'.",
    ),
    (
        r"Host key verification failed",
        "key-unknown",
        "Run '{login}' once in a terminal, compare the fingerprint with the host's own, and accept it.",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        "login-refused",
        "omforge logs in with a key, and never with a password. Install yours with ssh-copy-id, and load it "
        "with ssh-add if it has a passphrase.",
    ),
    (r"Could not resolve hostname", "unknown-name", "Check the address, and your SSH config."),
    (r"bash.*not (found|recognized)", "no-bash", "A build host must be a Linux machine that has bash."),
    (r"", "unreachable", "Check that it is switched on, and that '{login}' logs in without a question."),
)
_CONTAINER_FAULTS = (
    (r"permission denied.*(sock|daemon)", "engine-refused", "Have your account added to the group 'docker'."),
    (r"[Cc]annot connect to|error during connect", "engine-stopped", "Start {kind}, and try again."),
    (r"not running|only .* running containers", "container-stopped", "Run '{kind} start {address}'."),
    (
        r"pull access denied|manifest unknown|not found",
        "no-image",
        "Check that '{kind} pull {address}' works.",
    ),
    (r"", "unreachable", "Check the image's name and the options, and that {kind} works in a terminal."),
)
_LOCAL_FAULTS = ((r"", "unreachable", "Check that bash works, and that memory is not running out."),)


class ConnectionLost(OmforgeError):  # noqa: N818
    """The host gave no whole answer. Whatever it was doing may still be going on."""


def connection_fault(host: Host, said: str) -> Diagnostic:
    faults = {HostKind.LOCAL: _LOCAL_FAULTS, HostKind.SSH: _SSH_FAULTS}.get(host.kind, _CONTAINER_FAULTS)
    code, fix = next((code, fix) for pattern, code, fix in faults if re.search(pattern, said))
    login = shlex.join(["ssh", *host.options, host.address])
    return Diagnostic(
        code=f"host.{code}",
        summary=f"{host.title} cannot be reached.",
        cause="\n".join(said.splitlines()[-_QUOTED_LINES:]) or "The connection ended without a word.",
        fix=fix.format(login=login, kind=host.kind, address=host.address),
    )


def missing_client(host: Host, error: OSError) -> Diagnostic:
    program = "bash" if host.kind is HostKind.LOCAL else host.kind
    return Diagnostic(
        code="host.no-client",
        summary=f"{host.title} cannot be used, because {program} cannot be run.",
        cause=f"{error.strerror}.",
        fix="Install the OpenSSH client. On Windows it is under Settings, Optional features."
        if host.kind is HostKind.SSH
        else f"Install {program}, and put it on PATH.",
    )


def no_atc(host: Host) -> Diagnostic:
    looked = "on PATH, in ASCEND_HOME_PATH, or under ~/Ascend or /usr/local/Ascend"
    return Diagnostic(
        code="compile.no-atc",
        summary=f"atc was not found on {host.place}.",
        cause=f"{host.cann} does not lead to it." if host.cann else f"It is not {looked}.",
        fix="Install CANN's toolkit on a Linux machine (its runtime packages have no atc), and name its "
        "set_env.sh in the build host's set-up. Or run the bundle's build.sh on a machine that has it.",
    )
