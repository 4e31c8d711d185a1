import os
import sys

import pytest

from referee.api import Isolation
from referee.sandbox.sandbox import Sandbox
from tests.faults.staging import Stage, pinned

if sys.platform != "linux":
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def core():
    cores = sorted(os.sched_getaffinity(0))
    return cores[os.getpid() % len(cores)]


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    return tmp_path_factory.mktemp("runtime")


@pytest.fixture(scope="session")
def stage_for(core, runtime):
    stages = {}

    def stage_for(isolation):
        if isolation not in stages:
            stages[isolation] = Stage(Sandbox(isolation, core), runtime)
        return stages[isolation]

    yield stage_for
    for stage in stages.values():
        stage.sandbox.close()


@pytest.fixture
def stage(stage_for, core):
    """As in a night: the best sandbox that the host offers, with the referee on the bots' core."""
    with pinned(core):
        yield stage_for(Isolation())
