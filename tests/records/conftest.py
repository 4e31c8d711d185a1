import shutil

import pytest

from referee.api import HostError, League
from referee.durak import STOP
from tests.records.staging import Scripted, league_of, play


@pytest.fixture(scope="session")
def first_league(tmp_path_factory):
    league = league_of(tmp_path_factory.mktemp("first"))
    play(league, players={"cat": Scripted({1: HostError("the power failed"), 2: STOP})})
    return league.folder


@pytest.fixture
def league(first_league, tmp_path):
    """After one round robin of ann, bob and cat, in which cat has a void game and a forfeit."""
    return League(shutil.copytree(first_league, tmp_path / "league", symlinks=True))


@pytest.fixture
def night(league):
    return league.night_folder()


@pytest.fixture
def key(league):
    return league.vault.key()


@pytest.fixture
def dishonest_referee(monkeypatch):
    """One that plays from a secret which it did not promise."""
    monkeypatch.setattr("referee.league.nights.plan.require_unused_secret", lambda league: None)
    monkeypatch.setattr("referee.league.nights.chain.Chain.promised", None)
