import contextlib
import functools

import pytest

from referee.sandbox.sandbox import Sandbox
from tests.sandbox.running import CONFINED, HOSTS, NO_SANDBOX


@pytest.fixture(scope="session")
def sandbox_for():
    """Gives the one Sandbox of each Isolation, as starting one takes longer than most of these tests."""
    with contextlib.ExitStack() as cleanup:
        yield functools.cache(lambda isolation: cleanup.enter_context(Sandbox(isolation)))


@pytest.fixture(params=CONFINED)
def confined(request, sandbox_for):
    return sandbox_for(CONFINED[request.param])


@pytest.fixture(params=HOSTS)
def any_sandbox(request, sandbox_for):
    return sandbox_for(HOSTS[request.param])


@pytest.fixture
def unconfined(sandbox_for):
    return sandbox_for(NO_SANDBOX)
