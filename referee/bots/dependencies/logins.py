"""The organiser's logins for package indexes: sent to their own index, and shown to nobody.

A league keeps them as Git's credential store does, one address with its login to a line. A netrc file
knows only hosts, so it could tell neither https from http nor two indexes on one host apart.
"""

import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from referee.base.errors import InputError, PackageIndexError
from referee.base.files import read_text, write_atomically
from referee.base.limits import KIB
from referee.base.network import is_loopback
from referee.base.text import quoted
from referee.bots.policy import DependencyPolicy

_MAX_FILE_SIZE = 64 * KIB
_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_IN_A_MESSAGE = re.compile(r"https?://[^\s`]+", re.IGNORECASE)
# A path may hold an @ too. So a login has a slash only in its password, where no port could stand.
_LOGIN = re.compile(r"\A(https?://)([^\s/]*|[^\s/:\[]*:(?![0-9]+/)\S*)@", re.IGNORECASE)


def has_login(address: str) -> bool:
    return _LOGIN.match(address) is not None


def without_login(address: str) -> str:
    return _LOGIN.sub(r"\1", address)


def with_hosts_only(text: str) -> str:
    """Cut each address in the text down to its host, since some indexes take a token in the path."""
    return _IN_A_MESSAGE.sub(lambda found: re.sub("(?<![:/])[/?#][^)]*", "", without_login(found[0])), text)


def keep_logins(addresses: Sequence[str], file: Path) -> None:
    """Each takes the place of an earlier one for the same index. The file's other lines stay."""
    renewed = set(map(_index_of, addresses))
    lines = [*(line for line in _lines(file) if _index_of(line) not in renewed), *map(_escaped, addresses)]
    write_atomically(file, "".join(f"{line}\n" for line in lines).encode(), private=True)


def index_variables(policy: DependencyPolicy) -> dict[str, str]:
    """The indexes with their logins, for uv's environment. Unlike a command line, that is its owner's."""
    variables = {name: os.environ[name] for name in _INDEX_VARIABLES if name in os.environ}
    if mirror := os.environ.get("PIP_INDEX_URL"):
        variables.setdefault("UV_DEFAULT_INDEX", mirror)
    if policy.indexes:
        variables["UV_INDEX"] = " ".join(policy.indexes)
    logins = _read_logins(policy.logins_file) if policy.logins_file else []
    return {
        name: _ADDRESS.sub(lambda found: _with_login(found[0], logins), value)
        for name, value in variables.items()
    }


def authorization(url: str, policy: DependencyPolicy) -> str | None:
    """The HTTP header for a file with an index's scheme, host and port. Of several, the nearest counts."""
    indexes = filter(has_login, _ADDRESS.findall(" ".join(index_variables(policy).values())))
    own = [index for index in indexes if urlsplit(_index_of(index))[:2] == urlsplit(_index_of(url))[:2]]
    if not own:
        return None
    return _header(max(own, key=lambda index: len(os.path.commonpath([_index_of(index), url]))))


def registry_authorization(address: str, policy: DependencyPolicy) -> str | None:
    """The HTTP header for the registry of another language."""
    address = _with_login(address, _read_logins(policy.logins_file) if policy.logins_file else [])
    return _header(address) if has_login(address) else None


def _header(address: str) -> str:
    place = urlsplit(address)
    login = f"{unquote(place.username or '')}:{unquote(place.password or '')}"
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def _with_login(address: str, logins: Sequence[str]) -> str:
    if not has_login(address):
        fitting = [line for line in logins if _index_of(address).startswith(_index_of(line))]
        if not fitting:
            return address
        line = max(reversed(fitting), key=lambda line: len(_index_of(line)))
        address = address.replace("://", f"://{urlsplit(line).netloc.rpartition('@')[0]}@", 1)
    if not _is_a_login(address):
        raise PackageIndexError(
            "A package index has a login, but no sound host. The organiser must correct it."
        )
    place = urlsplit(address := _escaped(address))
    if place.scheme == "http" and not is_loopback(place.hostname):
        raise PackageIndexError(
            f"The package index {quoted(with_hosts_only(address), 100)} is not encrypted, so its login is "
            "not sent. The organiser must name it with https://."
        )
    return address


def _read_logins(file: Path) -> list[str]:
    """A fault here is the host's, so no bot is refused for it."""
    try:
        lines = _lines(file)
    except InputError as error:
        raise PackageIndexError(str(error)) from error
    for number, line in enumerate(lines, start=1):
        if line and not line.startswith("#") and not _is_a_login(line):
            raise PackageIndexError(
                f"{file}, line {number}: write a login as https://NAME:PASSWORD@HOST/PATH, one to a line."
            )
    return [_escaped(line) for line in lines if has_login(line)]


def _is_a_login(line: str) -> bool:
    try:
        return bool(has_login(line) and _ADDRESS.fullmatch(line) and urlsplit(_escaped(line)).hostname)
    except ValueError:
        return False


def _lines(file: Path) -> list[str]:
    text = read_text(file, _MAX_FILE_SIZE) if os.path.lexists(file) else ""
    return [line.strip() for line in text.splitlines()]


def _index_of(address: str) -> str:
    """In one spelling, whatever its login, the case of its host and its last slash."""
    return re.sub("^[^/]*//[^/]*", lambda found: found[0].lower(), without_login(address)).rstrip("/") + "/"


def _escaped(address: str) -> str:
    """People paste a password as it is."""
    return _LOGIN.sub(lambda found: f"{found[1]}{quote(found[2], safe=':%')}@", address)
