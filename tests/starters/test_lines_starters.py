import subprocess

import pytest

from referee.api import League
from referee.bots.starters import LINES_LANGUAGES
from referee.table.game import requests_in
from tests.command import referee_json
from tests.league.staging import replays_in
from tests.samples.strategies import strategy_of

pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]


def test_each_is_submitted_as_new_bot_wrote_it_and_plays_its_cheapest_card(tmp_path):
    league = League.create(tmp_path / "league")
    for language in LINES_LANGUAGES:
        referee_json("new-bot", language, "--language", language, "--protocol", "lines", cwd=tmp_path)
    subprocess.run(["make", "-C", tmp_path / "typescript"], check=True)
    referee_json("submit", *LINES_LANGUAGES, cwd=tmp_path)
    gauntlet = ("--set", "format=gauntlet", "--set", "challenger=c", "--set", "points=1")
    referee_json("night", "--seed", "starters", *gauntlet, cwd=tmp_path)

    replays, greedy = replays_in(league.night_folder()), strategy_of("greedy")
    was_built = {bot.name: bool(bot.source_digest) for replay in replays for bot in replay.header.bots}
    assert was_built == {language: language not in ("python", "typescript") for language in LINES_LANGUAGES}
    for replay in replays:
        assert replay.result.reason == "played-out", (replay.header.names, replay.result)
        assert [line.played for line in replay.moves] == [
            greedy(request) for _, request in requests_in(replay)
        ]
