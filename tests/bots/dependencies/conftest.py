import os

import pytest

from tests.bots.dependencies.index import Index, serving
from tests.bots.submitting import sandbox, store  # noqa: F401


@pytest.fixture
def index(tmp_path, monkeypatch):
    """Stands in for PyPI, so that no test asks the real one."""
    index = Index(tmp_path / "index")
    index.publish("cards", "1.0")
    for variable in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    return index


@pytest.fixture
def server(index, monkeypatch):
    """The same behind a login."""
    with serving(index) as server:
        monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield server
