"""A copy of the tables of a host's CANN, so that the plan can use them without reaching the host."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from omforge.chips.installed import table_patterns
from omforge.chips.socs import all_chips
from omforge.settings.hosts import Host, preferences_folder
from omforge.toolchain.hosts.call import Caller
from omforge.toolchain.installation import Installation

_IDENTITY = "identity"


def fetched_home(host: Host) -> Path | None:
    """Laid out as the installation is. None until the host has been checked."""
    return _folder(host) if (_folder(host) / _IDENTITY).is_file() else None


def fetch_tables(caller: Caller, installation: Installation) -> None:
    """Does nothing if the installation is as it was at the last fetch."""
    folder, identity = _folder(caller.host), installation.identity.encode()
    if fetched_home(caller.host) and (folder / _IDENTITY).read_bytes() == identity:
        return
    chips = [chip for chip in installation.chips if chip in all_chips()]
    patterns = sorted({pattern for chip in chips for pattern in table_patterns(chip)})
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        fresh = Path(scratch, "tables")
        caller.download(fresh, "tables", caller.host.cann, *patterns)
        shutil.rmtree(folder, ignore_errors=True)
        if fresh.exists():
            (fresh / _IDENTITY).write_bytes(identity)
            fresh.rename(folder)


def _folder(host: Host) -> Path:
    place = ascii((str(host.kind), host.address, host.options, host.cann))
    return preferences_folder() / "tables" / hashlib.sha256(place.encode()).hexdigest()[:16]
