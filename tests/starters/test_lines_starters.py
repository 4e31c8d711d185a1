"""The league builds each lines starter once, as `new-bot` wrote it but for a probe that prints its input."""

import json
import random
import re
import subprocess

import pytest

from referee.api import League, Venue, list_entries
from referee.base.limits import MIB, Limits
from referee.bots.record import source_digest_of
from referee.bots.starters import LINES_LANGUAGES
from referee.bots.submission.layout import lay_out
from referee.bots.transports import LinesTransport
from referee.durak import Rules
from referee.protocol.lines import request_line
from referee.scoring.clock import Clock
from referee.scoring.seeds import match_seeds
from referee.table.game import Game, requests_in
from referee.table.request import SeriesScore
from tests.command import referee_json
from tests.league.staging import make_league, replays_in
from tests.samples.strategies import strategy_of
from tests.starters.probes import add_probe

pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]

VARIANTS = (
    Rules(),
    Rules(beats="any-higher", ending="draw", attack_limit=3),
    Rules.preset("perevodnoy", players=3),
    Rules.preset("podkidnoy", teams=True),
    Rules.preset("perevodnoy", players=5, beats="any-card"),
)
CLOCK = Clock(move_time_us=3600 * 10**6, bank_us=24 * 3600 * 10**6, start_time_us=60 * 10**6)  # over 32 bits
LATER_FIELDS = {
    "later": {"seed": 1, "hand": ["6C", None, [{}], -1.5e-9, True], "table": '"}],\\', "a": "é\n\\"},
    "later_text": "]}",
    "later_number": -1.5,
    "later_null": None,
}


def requests_of_a_game(rules):
    game = Game.alone(rules, CLOCK, match_seeds(b"starters", 1, rules.players), SeriesScore(9, 2, 6, 7))
    chance = random.Random(1)
    while game.state.legal_moves():
        request = game.request()
        yield request._replace(events=tuple(request.events))
        game.play(chance.choice(request.legal_moves), 0)


@pytest.fixture(scope="module")
def requests():
    return [request for rules in VARIANTS for request in requests_of_a_game(rules)]


@pytest.fixture(scope="module")
def league(tmp_path_factory, requests):
    home = tmp_path_factory.mktemp("lines")
    make_league(home / "league", points=1)
    lines = [request_line(request).decode() for request in requests]
    example = next(line for line in lines if '"move":null' in line and '"defence":null' in line)
    for language in LINES_LANGUAGES:
        referee_json("new-bot", language, "--language", language, "--protocol", "lines", cwd=home)
        add_probe(home / language, language, example)
    referee_json("submit", *LINES_LANGUAGES, cwd=home)
    return League(home / "league")


def test_each_is_built_by_the_league_and_plays_its_cheapest_card(league):
    gauntlet = ("--set", "format=gauntlet", "--set", "challenger=c")
    referee_json("night", "--seed", "starters", *gauntlet, "--league", league.folder)

    replays, greedy = replays_in(league.night_folder()), strategy_of("greedy")
    was_built = {bot.name: bool(bot.source_digest) for replay in replays for bot in replay.header.bots}
    assert was_built == {language: language != "python" for language in LINES_LANGUAGES}
    for replay in replays:
        assert replay.result.reason == "played-out", (replay.header.names, replay.result)
        assert [line.played for line in replay.moves] == [
            greedy(request) for _, request in requests_in(replay)
        ]


@pytest.mark.parametrize("language", ["csharp", "java"])
def test_building_one_by_hand_adds_nothing_to_what_is_handed_in(tmp_path, language):
    referee_json("new-bot", "mine", "--language", language, "--protocol", "lines", cwd=tmp_path)
    lay_out(tmp_path / "mine", tmp_path / "before", tmp_path / "scratch", tmp_path)
    subprocess.run(["make"], cwd=tmp_path / "mine", check=True, capture_output=True)
    lay_out(tmp_path / "mine", tmp_path / "after", tmp_path / "scratch", tmp_path)
    assert source_digest_of(tmp_path / "after") == source_digest_of(tmp_path / "before")


def leaves(value, path=""):
    if isinstance(value, dict):
        return [leaf for name, each in value.items() for leaf in leaves(each, f"{path}.{name}")]
    return [leaf for each in value for leaf in leaves(each, path)] if type(value) is list else [(path, value)]


def test_the_requests_give_every_field_a_value_that_is_not_its_default(requests):
    found = leaves([json.loads(request_line(request)) for request in requests])
    assert {path for path, value in found if value} == {path for path, _ in found}
    assert max(request.seed for request in requests) >= 2**63


def from_a_later_referee(request):
    """With unknown fields at both ends of every object."""
    last = {f"{name}_too": value for name, value in LATER_FIELDS.items()}
    fields = json.loads(request_line(request), object_hook=lambda known: LATER_FIELDS | known | last)
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def read_probe(line):
    """C's probe leaves commas at the ends. For null Go has an empty text, and TypeScript keeps all fields."""

    def known(fields):
        return {name: None if each == "" else each for name, each in fields.items() if "later" not in name}

    return json.loads(re.sub(r",(?=[]}])", "", line), object_hook=known)


@pytest.mark.parametrize("language", LINES_LANGUAGES)
def test_each_reads_every_field_ignores_new_ones_and_knows_the_unseen_cards(
    league, requests, language, monkeypatch
):
    digest = next(entry.current.digest for entry in list_entries(league) if entry.name == language)
    later = requests[::10]
    with Venue().seated(league.store, [digest], Limits(output=16 * MIB)) as (bot,):
        bot.start(Rules(), CLOCK)
        for request in requests:
            assert bot.play(request, None).move in request.legal_moves
        encoding = LinesTransport.encoding._replace(request=from_a_later_referee)
        monkeypatch.setattr(LinesTransport, "encoding", encoding)
        for request in later:
            assert bot.play(request, None).move in request.legal_moves
        log = bot.end_game(None).output.decode()

    printed = [read_probe(line) for line in log.splitlines() if line.startswith("[{")]
    for request, (fields, unseen) in zip(requests + later, printed, strict=True):
        # As text, since True equals 1.
        assert json.dumps(fields, sort_keys=True) == json.dumps(
            json.loads(request_line(request)), sort_keys=True
        )
        assert unseen == [card.code for card in request.view.unseen()]
