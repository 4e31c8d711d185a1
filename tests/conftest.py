import os
import signal
import sys

import pytest

pytest_plugins = ["tests.quick"]

# A developer's own league and token must not leak into the tests.
for variable in ("REFEREE_LEAGUE", "REFEREE_TOKEN"):
    os.environ.pop(variable, None)

# Many containers set this. Every command that the tests run would then compile its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# numpy's threads spin while they wait, on cores that other tests could use.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# Under `&` or nohup these are ignored, and so they would be by the commands that the tests interrupt.
for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, handler)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    """Matches keep their bots in the user's cache."""
    monkeypatch.setenv("REFEREE_CACHE", str(tmp_path_factory.getbasetemp() / "caches" / os.urandom(6).hex()))
