"""Reads `league.toml`, and first takes out what must not stay in it: logins, and an old default."""

import codecs
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from referee.base.errors import InputError
from referee.base.files import leads_outside, make_folder, read_bytes, read_text, writing_atomically
from referee.base.tomlfile import MAX_TOML_SIZE, parse_toml
from referee.bots.dependencies.logins import has_login, keep_logins, without_login

LOGINS_FILE = Path("private", "index-logins")

# As `init` once wrote it. Its successor has another comment, so that a minute written there stands.
_OLD_NOTICE = 'notice = "1min"            # from an announcement to its night, unless a time is given'
_NOTICE = 'notice = "1h"              # between an announcement and its night, unless a time is given'
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_settings_file(path: Path) -> dict[str, Any]:
    """A file that cannot be rewritten means the same as if it had been."""
    text = read_text(path, MAX_TOML_SIZE)
    if (_with_new_notice(text) != text or _logins_in(text, path)) and _is_ours_to_change(path):
        with suppress(OSError, InputError):
            _rewrite(path)
            text = read_text(path, MAX_TOML_SIZE)
    return parse_toml(_with_new_notice(text), str(path))


def _rewrite(path: Path) -> None:
    """The logins are on the disk in their new home before they leave the old, so a kill loses none."""
    import fcntl  # Windows lacks it, and may read settings all the same

    from referee.league.locks import locked

    logins_file = path.parent / LOGINS_FILE
    make_folder(logins_file.parent, private=True)
    with locked(logins_file.with_name("settings.lock"), fcntl.LOCK_EX):
        before, status = read_bytes(path, MAX_TOML_SIZE), path.stat()
        encoding = _UTF16.get(before[:2], "utf-8")  # these keep a byte-order mark
        text = _with_new_notice(before.decode(encoding))
        if logins := _logins_in(text, path):
            keep_logins(logins, logins_file)
        for address in sorted(logins, key=len, reverse=True):
            for spelling in (address, json.dumps(address, ensure_ascii=False)[1:-1]):
                text = text.replace(spelling, without_login(address))
        if (after := text.encode(encoding)) != before:
            with writing_atomically(path.resolve()) as file:
                file.write(after)
                os.fchown(file.fileno(), -1, status.st_gid)
                os.fchmod(file.fileno(), status.st_mode & 0o777)


def _is_ours_to_change(path: Path) -> bool:
    """Root must not leave files in a user's league that the user cannot read."""
    league = path.parent
    return (
        os.name == "posix"
        and path.stat().st_uid == os.geteuid()
        and all(place.stat().st_mode & 0o200 for place in (league, path))
        and not any(leads_outside(league, place) for place in (path, league / LOGINS_FILE.parent))
    )


def _with_new_notice(text: str) -> str:
    return re.sub(rf"(?<![^\r\n]){re.escape(_OLD_NOTICE)}(?=[ \t]*(?:[\r\n]|\Z))", _NOTICE, text)


def _logins_in(text: str, path: Path) -> list[str]:
    if "@" not in text:
        return []
    document = parse_toml(re.sub("\r\n?", "\n", text.removeprefix("\ufeff")), str(path))
    tables = (table for table in document.values() if isinstance(table, dict))
    values = (value for table in tables for key, value in table.items() if key.casefold() == "indexes")
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [word for item in items for word in str(item).split() if has_login(word)]
