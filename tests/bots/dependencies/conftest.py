import os

import pytest

from tests.bots.dependencies.index import Index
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
