"""The tables of a host's CANN, where the plan can read them without reaching the host."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from omforge.chips.socs import all_chips
from omforge.scratch import scratch_folder
from omforge.settings.hosts import Host, HostKind, preferences_folder
from omforge.settings.typed_text import with_home

if TYPE_CHECKING:
    from omforge.toolchain.hosts.call import Caller
    from omforge.toolchain.installation import Installation

_IDENTITY = "identity"
_TOOLKITS = ("cann", "ascend-toolkit/latest")


def fetched_home(host: Host) -> Path | None:
    """The installation itself if it is at hand, else the copy that the last check made. Starts no process."""
    at_hand = _own_homes(host) if host.kind is HostKind.LOCAL else []
    # os.path.isdir does not raise for a folder that may not be entered.
    homes = (Path(home) for home in at_hand if home and os.path.isdir(f"{home}/opp"))  # noqa: PTH112
    return next(homes, _folder(host) if (_folder(host) / _IDENTITY).is_file() else None)


def fetch_tables(caller: "Caller", installation: "Installation") -> None:
    """Does nothing if the installation is as it was at the last fetch."""
    from omforge.chips.installed import table_patterns

    folder, identity = _folder(caller.host), installation.identity.encode()
    if (folder / _IDENTITY).is_file() and (folder / _IDENTITY).read_bytes() == identity:
        return
    chips = [chip for chip in installation.chips if chip in all_chips()]
    patterns = sorted({pattern for chip in chips for pattern in table_patterns(chip)})
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder("fetching-", folder.parent) as scratch:
        fresh = scratch / "tables"
        caller.download(fresh, "tables", caller.host.cann, *patterns)
        shutil.rmtree(folder, ignore_errors=True)
        if fresh.exists():
            (fresh / _IDENTITY).write_bytes(identity)
            fresh.rename(folder)


def _own_homes(host: Host) -> list[str]:
    """In the order in which cann.sh looks for atc."""
    if host.cann:
        named = host.cann.removesuffix("/set_env.sh")
        places = [named, f"{named}/latest"]
    else:
        places = [
            os.environ.get("ASCEND_HOME_PATH", ""),
            os.environ.get("ASCEND_OPP_PATH", "").rstrip("/").removesuffix("/opp"),
            *(f"{prefix}/Ascend/{name}" for prefix in ("~", "/usr/local") for name in _TOOLKITS),
        ]
    return list(map(with_home, places))


def _folder(host: Host) -> Path:
    place = ascii((str(host.kind), host.address, host.options, host.cann))
    return preferences_folder() / "tables" / hashlib.sha256(place.encode()).hexdigest()[:16]
