"""What to run, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

SCRATCH = "{scratch}"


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
