"""Under fuel, a rerun repeats a game exactly, and so shows up a forgery that was sealed again."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from referee.api import Venue, read_replay
from referee.bots.store import Store
from referee.records.transcript import explain
from referee.runner.rerun import rerun_stored
from referee.table.game import requests_in
from referee.verify.game import check_game
from tests.bots.wasm.modules import THINKER, on_move, write_bot
from tests.command import referee, referee_json
from tests.records.forging import file_of

SAMPLE = Path(__file__).parents[2] / "release/format-2/fuel"
FUEL = ["--set", "meter=fuel", "--set", "move_time=5ms", "--set", "bank=1ms"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuel")
    write_bot(folder / "thinker.wasm", THINKER)
    write_bot(folder / "late.wasm", THINKER + on_move(4, "(call $think (i64.const 7000000))"))
    return folder


@pytest.fixture(scope="module")
def store(folder):
    store = Store(folder / "store")
    for bot in folder.glob("*.wasm"):
        store.add(bot)
    return store


@pytest.fixture(scope="module")
def game(folder):
    """The second of a match at a table of three, so its bots have played before. One of them is late."""
    bots = ["thinker.wasm", "late.wasm", "thinker.wasm"]
    referee_json("match", *bots, "--games", "3", "--jobs", "1", "--out", "games", *FUEL, cwd=folder)
    return read_replay(sorted(folder.glob("games/*/*.jsonl"))[1])


def rerun(replay, store, seat=None):
    return rerun_stored(replay, store, store.root / "private", Venue(), seat)


def with_line(game, index, **changes):
    moves = list(game.moves)
    moves[index] = replace(moves[index], **changes)
    return replace(game, moves=tuple(moves))


def test_every_seat_repeats_itself_exactly_and_the_timeout_too(game, store):
    reruns = rerun(game, store)
    assert [each.first_difference for each in reruns] == [None] * 3
    steps = [step for each in reruns for step in each.steps]
    assert all(step.old == step.new and step.new.charged_us for step in steps)
    assert len(steps) == 3 + sum(not line.by_referee for line in game.moves) + 1
    assert "ends in timeout again" in reruns[game.seat_of("late")].summary()


def test_a_timeout_is_explained_as_fuel(game):
    assert (game.header.format, game.header.clock.fuel_per_second) == (2, 10**9)
    assert "it had 6,000,000 units" in explain(game)
    assert "Wall time" not in explain(game)


def test_a_time_that_was_forged_and_sealed_again_verifies_but_is_caught(game, folder, tmp_path):
    seat = game.seat_of("thinker")
    index = next(index for index, line in enumerate(game.moves) if line.seat == seat)
    less = game.moves[index].charged_us - 1
    forged = with_line(game, index, charged_us=less, wall_us=less, cpu_us=less)
    (tmp_path / "forged.jsonl").write_bytes(file_of(forged, key=None))
    assert referee("verify", "forged.jsonl", cwd=tmp_path).returncode == 0
    done = referee("rerun", "forged.jsonl", "--bot", folder / "thinker.wasm", "--seat", seat, cwd=tmp_path)
    assert done.returncode == 1
    assert "the replay is not what this bot played" in " ".join(done.stdout.split())


def test_a_forged_note_reply_or_start_is_caught(game, store):
    index, request = next((n, sent) for n, (_, sent) in enumerate(requests_in(game)) if sent.legal_moves[1:])
    seat, other = game.moves[index].seat, request.legal_moves[1]
    another_move = with_line(game, index, move=other.kind, card=other.card)
    usage = tuple(replace(each, start_us=each.start_us + 1) for each in game.result.usage)
    for forged, number in [
        (with_line(game, index, note="resigns"), index + 1),
        (replace(another_move, moves=another_move.moves[: index + 1]), index + 1),
        (replace(game, result=replace(game.result, usage=usage)), 0),
    ]:
        assert rerun(forged, store, seat)[0].first_difference.number == number


def test_a_time_of_the_host_has_no_place_in_a_replay(game):
    assert not check_game(game)
    assert check_game(with_line(game, 0, wall_us=game.moves[0].wall_us + 5, host_us=5))


def test_another_wasmtime_is_named(game, store):
    host = replace(game.header.host, versions={"wasmtime": "1.2.3"})
    older = replace(with_line(game, 0, note="other"), header=replace(game.header, host=host))
    summary = rerun(older, store, game.moves[0].seat)[0].summary()
    assert "1.2.3" in summary
    assert "not what this bot played" not in summary


def test_the_stored_sample_opens():
    [path] = SAMPLE.glob("*.jsonl")
    assert referee("verify", path).returncode == 0
    assert read_replay(path).header.clock.is_fuel
