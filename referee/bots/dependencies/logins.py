"""The organiser's logins for package indexes: sent to their own index, and shown to nobody."""

import base64
import os
import re
from urllib.parse import unquote, urlsplit

from referee.bots.dependencies.terms import DependencyPolicy

_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "PIP_INDEX_URL")
_LOGIN = re.compile(r"(?<=://)\S*@")
_PATH = re.compile(r"(https?://[^\s/?#`)]*)[^\s`)]*", re.IGNORECASE)


def without_login(address: str) -> str:
    return _LOGIN.sub("", address)


def with_hosts_only(text: str) -> str:
    """Cut each address in the text down to its host, since some indexes take a token in the path."""
    return _PATH.sub(r"\1", without_login(text))


def authorization(url: str, policy: DependencyPolicy) -> str | None:
    """The HTTP header for a file on the host of an index whose address holds a login."""
    wanted = urlsplit(without_login(url))[:2]
    named = re.findall(r"https?://\S+", " ".join(os.environ.get(name, "") for name in _INDEX_VARIABLES))
    for address in (*policy.indexes, *named):
        index = urlsplit(address)
        if index.username is not None and urlsplit(without_login(address))[:2] == wanted:
            login = f"{unquote(index.username)}:{unquote(index.password or '')}"
            return f"Basic {base64.b64encode(login.encode()).decode()}"
    return None
