"""What a sandbox is to run and how it is to confine it, as plain data.

With that go the host's files that a bot may read, and where its scratch folder may lie.
"""

import contextlib
import glob
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from referee.base.errors import InputError
from referee.base.text import printable, quoted, suggestion
from referee.sandbox.layers import GAPS

SCRATCH = "{scratch}"

# /etc is listed file by file, because a bot that root starts owns the secrets there.
_SYSTEM_FILES = """
    /bin /lib /lib32 /lib64 /sbin /usr /nix/store
    /etc/ld.so.cache /etc/ld-musl-*.path /etc/localtime /etc/timezone /etc/locale.alias /etc/os-release
    /etc/nsswitch.conf /etc/passwd /etc/group /etc/mime.types /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf
    /etc/crypto-policies /etc/java /etc/java-* /etc/python3*/sitecustomize.py
    /dev/random /dev/urandom /dev/zero /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage
"""

_LONGEST_TEMPORARY_FOLDER = 50  # bytes; a socket's whole path has 103 at most on macOS


@dataclass(frozen=True)
class Program:
    """A command and the files that it may read.

    The sandbox adds the system's own files, and sets HOME, TMPDIR, LANG and PATH unless `env` does.
    `{scratch}` in `argv` and in the values of `env` stands for the program's scratch folder.
    """

    argv: tuple[str, ...]
    folder: Path  # the working directory; read-only
    readable: tuple[Path, ...] = ()  # the runtime's further files and folders
    env: Mapping[str, str] = field(default_factory=dict)
    has_partners: bool = False  # others at its table might help it, so locks and access times tell nothing
    port: int | None = None  # it may connect to this one. Only for the host's own tools, never for a bot

    def command(self, scratch: str) -> list[str]:
        return [argument.replace(SCRATCH, scratch) for argument in self.argv]

    def environment(self, scratch: str) -> dict[str, str]:
        """The whole environment: nothing of the referee's own is passed on."""
        defaults = {
            "HOME": SCRATCH,
            "TMPDIR": SCRATCH,
            "LANG": "C.UTF-8",
            "PATH": "/usr/local/bin:/usr/bin:/bin",
        }
        return {name: value.replace(SCRATCH, scratch) for name, value in {**defaults, **self.env}.items()}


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


def temporary_folder() -> str:
    """The usual place, unless its path is too long or bots can read it."""
    usual = Path(tempfile.gettempdir()).resolve()
    with contextlib.suppress(InputError):
        ensure_hidden(usual)
        if len(bytes(usual)) <= _LONGEST_TEMPORARY_FOLDER:
            return str(usual)
    return "/tmp"


def allows_programs(folder: Path) -> bool:
    """False on a file system that is mounted noexec."""
    return not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
