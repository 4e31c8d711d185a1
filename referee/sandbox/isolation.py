"""How bots are to be confined, as plain data, and which of the host's files they may read."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import printable, quoted, suggestion
from referee.sandbox.layers import GAPS

# /etc is listed file by file, because a bot that root starts owns the secrets there.
_SYSTEM_FILES = """
    /bin /lib /lib32 /lib64 /sbin /usr /nix/store
    /etc/ld.so.cache /etc/ld-musl-*.path /etc/localtime /etc/timezone /etc/locale.alias /etc/os-release
    /etc/nsswitch.conf /etc/passwd /etc/group /etc/mime.types /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf
    /etc/crypto-policies /etc/java /etc/java-* /etc/python3*/sitecustomize.py
    /dev/random /dev/urandom /dev/zero /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage
"""


@dataclass(frozen=True)
class Isolation:
    """The organiser's choices. The defaults use all that the host offers, and accept no gap."""

    enabled: bool = True
    accepted_gaps: frozenset[str] = frozenset()  # promises that the host cannot keep, accepted by name
    cgroup: bool = True  # use one where it was delegated to the referee

    def check_gap_names(self) -> None:
        known = [gap.name for gap in GAPS]
        if unknown := sorted(self.accepted_gaps.difference(known)):
            raise InputError(f"There is no gap called {quoted(unknown[0])}. {suggestion(unknown[0], known)}")


@dataclass(frozen=True, kw_only=True)
class OlderKernel(Isolation):
    """Makes the launcher, which is another process, behave as on a kernel that the tests do not have."""

    landlock_cap: int  # it has no later version of Landlock; 0 is none


def system_files() -> list[Path]:
    """The files and folders of this host that every bot may read."""
    return [Path(found) for pattern in _SYSTEM_FILES.split() for found in sorted(glob.glob(pattern))]


def ensure_hidden(path: Path, readable: Iterable[Path] = ()) -> None:
    """Raise InputError if `path` lies beneath a folder that bots may read, where nothing can be hidden."""
    real = path.resolve()
    for folder in (*system_files(), *readable):
        if real.is_relative_to(folder.resolve()):
            raise InputError(
                f"Bots could read {printable(str(path))}, because it lies in {printable(str(folder))}, "
                "which they need in order to run. Move it to another folder."
            )
