"""Notices a bot that was edited and not built again."""

from contextlib import suppress
from pathlib import Path

from referee.base.errors import InputError, RefusalError
from referee.base.text import quoted
from referee.bots.submission.command import SOURCE_SUFFIXES, own_file
from referee.bots.submission.manifest import find_manifest, read_manifest

_SECONDS_OF_GRACE = 2  # copying or unpacking a folder writes its files in any order


def stale_build(path: Path) -> str | None:
    """A warning, if the folder's source is newer than what it runs. The store names any other trouble."""
    with suppress(OSError, InputError, RefusalError):
        manifest = find_manifest(path)
        said = read_manifest(manifest) if manifest else None
        words = said.run if said and not said.build else ()
        built = next(filter(None, (own_file(word, path) for word in words)), None)
        if built is None or built.endswith((".py", ".sh")):
            return None
        built_at = (path / built).stat().st_mtime
        for source in (*path.glob("*"), *path.glob("src/**/*")):
            if source.suffix in SOURCE_SUFFIXES and source.stat().st_mtime - built_at > _SECONDS_OF_GRACE:
                return f"{quoted(source.name)} is newer than {path / built}. Build it again."
    return None
